-- Carroll's endogenous grid method: consumption with each income and assets, for a saver who cannot
-- borrow.
open Prelude.Tensors

fn consumption(assets: Tensor[N], income: Tensor[Z], p: Tensor[Z, Z], θ ≔ {β ≔ 0.96, R ≔ 1.02, γ ≔ 1.5}) ↦
  let cash ≔ [θ.R · a + y for y in income, a in assets] in
  fixedPoint(c ↦
    let today ≔ (θ.β · θ.R · (p @ c^−θ.γ))^(−1 / θ.γ) in
    [cash[z] − interpolated(today[z] + assets, assets, cash[z]) for z < Z], cash, tol ≔ 1e-8)
