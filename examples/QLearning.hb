-- Q-learning on the cliff (Sutton and Barto, example 6.6), with ε = 0.1 and a step size of 0.5.
open Prelude.Trajectories

def start ≔ 36

-- Learn for one step a row of draws. Returns the table, the total reward and the count of finished
-- episodes.
fn qLearning(next: Tensor[S, A], r: Tensor[S, A], ends: Tensor[S, A], draws: Tensor[T, 2],
             q: Tensor[S, A]) ↦
  let (q, s, paid, ended) ≔
    loop q ≔ q, s ≔ start, paid ≔ 0, ended ≔ 0 for t < T do
      let best ≔ argmax(q[s]) in
      let drawn ≔ drawnFrom([0.025 + 0.9 · (a = best) for a < A], draws[t, 0]) in
      let a ≔ if q[s, drawn] = −inf then best else drawn in   -- a value of −inf forbids an action
      let target ≔ r[s, a] + (1 − ends[s, a]) · most(q[next[s, a]]) in
      let q[s, a] += 0.5 · (target − q[s, a]) in
      (q, if ends[s, a] then start else next[s, a], paid + r[s, a], ended + ends[s, a])
  in (q, paid, ended)
