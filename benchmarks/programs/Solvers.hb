open Prelude.Outcomes

fn byValues(p, r, gamma, tol) ↦ valueIterated(p, r, gamma, tol)

fn byPolicies(p, r, gamma) ↦ policyIterated(p, r, gamma)

fn byOutcomes(chance, successor, reward, ends, gamma, tol) ↦
  solvedOutcomes(chance, successor, reward, ends, gamma, tol)
