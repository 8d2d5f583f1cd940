open Prelude.Decisions

-- The chance of reaching the goal from each capital, one best stake, and all that tie with it.
fn solved(p, r) ↦
  let (v, stakes) ≔ policyIterated(p, r, 1) in (v, stakes, bestActions(actionValues(p, r, v, 1)))
