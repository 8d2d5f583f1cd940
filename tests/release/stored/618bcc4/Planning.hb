open Prelude.Worlds

def queue(arrives) ≔ worldOf(5, 2, 2, (s, serves, comes) ↦
  (if comes then arrives else 1 − arrives, min(max(s − serves, 0) + comes, 4), −s − 1.7 · serves, 0))

def evenly ≔ [0.5 for s < 5, a < 2]

fn solved(arrives: Scalar) ↦
  let (v, actions, bound) ≔ optimum(queue(arrives), 0.9, 1e-11) in (v, actions, ∂ v[0] / ∂ arrives)

fn judged(arrives: Scalar) ↦
  (worthOf(queue(arrives), evenly, 0.9, 1e-11), longRunOf(queue(arrives), evenly, 1e-11))

fn planned(arrives: Scalar) ↦ horizonOptimum(t ↦ queue(arrives), 1, 3, [0 for s < 5])

fn played(seed: Scalar) ↦
  scan s ≔ 0 for t < 8 do
    let (next, reward, ends) ≔ stepOf(queue(0.7), s, s > 1, subseed(seed, t)) in (next, reward)

fn learned(seed: Scalar) ↦
  qLearnedOn(queue(0.7), [0 for s < 5, a < 2], [1, 0, 0, 0, 0], 12, seed, 0.9, t ↦ 0.5, t ↦ 0.3)
