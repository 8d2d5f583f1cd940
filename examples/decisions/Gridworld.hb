open Prelude.Decisions

-- The values of moving at random.
fn wandering(p, r: Tensor[S, A], gamma) ↦ evaluated(p, r, ones(r) / A, gamma)

-- The optimal values, and every action that earns them.
fn solved(p, r, gamma) ↦
  let (v, actions) ≔ policyIterated(p, r, gamma) in (v, bestActions(actionValues(p, r, v, gamma)))
