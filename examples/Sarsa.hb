-- SARSA(λ) with replacing traces (Sutton and Barto, section 12.7), in a deterministic world.
open Prelude.Trajectories

-- An ε-greedy action, from one state's action values and a uniform draw. A value of −inf forbids an
-- action, and the best is taken in its place.
def chosen(values: Tensor[A], ε, u) ≔
  let best ≔ argmax(values) in
  let drawn ≔ drawnFrom([ε / A + (1 − ε) · (a = best) for a < A], u) in
  if values[drawn] = −inf then best else drawn

-- The table and the total reward after T steps. Each draw chooses one action, the last of which is
-- never taken.
fn sarsa(next: Tensor[S, A], r: Tensor[S, A], ends: Tensor[S, A], start: Scalar,
         draws: Tensor[T + 1], q: Tensor[S, A], α ≔ 0.1, γ ≔ 0.99, λ ≔ 0.8, ε ≔ 0.1) ↦
  let (q, traces, s, a, paid) ≔
    loop q ≔ q, traces ≔ zeros(q), s ≔ start, a ≔ chosen(q[start], ε, draws[0]), paid ≔ 0
    for t < T do
      let s' ≔ if ends[s, a] then start else next[s, a] in
      let a' ≔ chosen(q[s'], ε, draws[t + 1]) in
      let discount ≔ γ · (1 − ends[s, a]) in
      let δ ≔ r[s, a] + discount · q[s', a'] − q[s, a] in
      let traces[s, a] ≔ 1 in
      (q + α · δ · traces, discount · λ · traces, s', a', paid + r[s, a])
  in (q, paid)
