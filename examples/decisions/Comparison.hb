open Prelude.Outcomes

-- The best policy for a discount.
fn policyFor(chance: Tensor[S, A, K], successor, reward, ends, gamma) ↦
  let (v, actions, bound) ≔ solvedOutcomes(chance, successor, reward, ends, gamma, 1e-9) in
  [a = actions[s] for s < S, a < A]

-- One episode's total reward, from state 0.
fn played(chance, successor, reward, ends, pol, draws) ↦
  returnFrom(chance, successor, reward, ends, pol, draws, 0, 1)

-- The mean of `played` over endless draws.
fn expected(chance, successor, reward, ends, pol) ↦
  evaluatedOutcomes(chance, successor, reward, ends, pol, 1, 1e-10)[0]
