-- SARSA(λ) with replacing traces (Sutton and Barto, section 12.7), in a deterministic world.
open Prelude.Trajectories

def α ≔ 0.1
def γ ≔ 0.99
def λ ≔ 0.8
def ε ≔ 0.1

-- An ε-greedy action, from one state's action values and a uniform draw. A value of −inf forbids an
-- action, and the best is taken in its place.
def chosen(values, u) ≔
  let drawn ≔ drawnFrom(ε / rows(values) + (1 − ε) · (positions(values) = argmax(values)), u) in
  if values[drawn] = −inf then argmax(values) else drawn

-- The table and the total reward after k more steps, of which the first takes action a in state s.
def learnt(0, next, r, ends, start, draws, q, trace, s, a, paid) ≔ (q, paid)
def learnt(k, next, r, ends, start, draws, q, trace, s, a, paid) ≔
  let s2 ≔ if ends[s, a] then start else next[s, a] in
  let a2 ≔ chosen(q[s2], draws[rows(draws) − k]) in
  let discount ≔ γ · (1 − ends[s, a]) in
  let δ ≔ r[s, a] + discount · q[s2, a2] − q[s, a] in
  let visited ≔ cellPut(trace, s, a, 1 − trace[s, a]) in
  learnt(k − 1, next, r, ends, start, draws,
         q + α · δ · visited, discount · λ · visited, s2, a2, paid + r[s, a])

-- Learn for T steps. Each draw chooses one action, the last of which is never taken.
fn sarsa(next: Tensor[S, A], r: Tensor[S, A], ends: Tensor[S, A], start: Scalar,
         draws: Tensor[T + 1], q: Tensor[S, A]) ↦
  learnt(rows(draws) − 1, next, r, ends, start, draws, q, zeros(q),
         start, chosen(q[start], draws[0]), 0)
