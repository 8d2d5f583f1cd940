-- Q-learning on the cliff (Sutton and Barto, example 6.6), with ε = 0.1 and a step size of 0.5.
open Prelude.Trajectories

-- The table, the total reward and the count of finished episodes after k more steps from state s.
def learnt(0, next, r, ends, draws, q, s, paid, ended) ≔ (q, paid, ended)
def learnt(k, next, r, ends, draws, q, s, paid, ended) ≔
  let best ≔ argmax(q[s]) in
  let drawn ≔ drawnFrom(0.025 + 0.9 · (positions(q[s]) = best), draws[rows(draws) − k, 0]) in
  let a ≔ if q[s, drawn] = −inf then best else drawn in   -- a value of −inf forbids an action
  let target ≔ r[s, a] + (1 − ends[s, a]) · most(q[next[s, a]]) in
  learnt(k − 1, next, r, ends, draws, cellPut(q, s, a, 0.5 · (target − q[s, a])),
         if ends[s, a] then 36 else next[s, a], paid + r[s, a], ended + ends[s, a])

-- Learn for one step a row of draws. Every episode starts in state 36.
fn qLearning(next: Tensor[S, A], r: Tensor[S, A], ends: Tensor[S, A], draws: Tensor[T, 2], q: Tensor[S, A]) ↦
  learnt(rows(draws), next, r, ends, draws, q, 36, 0, 0)
