-- Aiyagari's (1994) economy: households save against bad years, and firms rent what they save.
open Prelude.Calculus
open Savings

def usual ≔ {α ≔ 0.33, δ ≔ 0.05}

-- The capital that firms want at the interest rate r.
fn demand(r, firm ≔ usual) ↦ (firm.α / (r + firm.δ))^(1 / (1 − firm.α))

-- The mean wealth of households whose labour z moves by the chain p.
fn supply(w: Tensor[N], z: Tensor[Z], p, r: Scalar, firm ≔ usual) ↦
  let (kept, shares) ≔ solved(w, (1 − firm.α) · demand(r, firm)^firm.α · z, p, r) in
  sum(sum(shares · kept))

fn equilibrium(w, z, p, firm ≔ usual) ↦
  rootBetween(r ↦ supply(w, z, p, r, firm) − demand(r, firm), 0.005, 0.04, 1e-6)
