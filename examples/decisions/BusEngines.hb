-- Rust's (1987) model of when to replace a bus engine. Each month the engine is kept, at a cost
-- that grows with its mileage, or replaced, which sets the mileage back to 0. Choices are logit.
open Prelude.Tensors

def discount ≔ 0.9999
-- The chances that mileage rises by 0, 1 or 2 bins.
def rises ≔ [1682, 2555, 55] / 4292

-- What keeping and replacing are worth in each bin, if v is the worth of starting a month there.
def options(v: Tensor[S], replacement, upkeep) ≔
  let driven(s) ≔ −0.001 · upkeep · s + discount · sum(rises[k] · v[min(s + k, S − 1)] for k < 3) in
  [[driven(s), driven(0) − replacement] for s < S]

-- The logarithm of each choice's chance. Only differences of v matter, and measuring it from bin 0
-- lets it settle in thousands of sweeps, where the discount alone would need 100 times as many.
fn lnChances(costs: Tensor[2], bins) ↦
  let worth(v) ≔ options(v, costs[0], costs[1]) in
  let swept(v) ≔ let next ≔ logSumExp(worth(v)) in next − next[0] in
  logSoftmax(worth(fixedPoint(swept, [0 for s < bins], 1e-12)))

-- The negative log-likelihood of the counts of (kept, replaced) in each bin, and its gradient.
fn surprise(costs: Tensor[2], counts: Tensor[S, 2]) ↦
  let total ≔ −sum(sum(counts · lnChances(costs, S))) in (total, ∂ total / ∂ costs)
