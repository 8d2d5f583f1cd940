-- Rust's nested fixed point: the log likelihood of replacing bus engines, and its gradient.
open Prelude.Tensors

fn scored(θ: {replacement: Scalar, upkeep: Scalar}, wear: Tensor[J], mileage: Index[T],
          replaced: Index[T], states, β ≔ 0.99) ↦
  let worths(later, x) ≔ [β · later[x] − θ.upkeep · x, β · later[0] − θ.replacement] in
  let later ≔ fixedPoint(later ↦
    let v ≔ [logSumExp(worths(later, x)) for x < states] in
    [sum(wear[j] · v[min(x + j, states − 1)] for j < J) for x < states],
    [0 for x < states], tol ≔ 1e-10) in
  let lnChance ≔ [logSoftmax(worths(later, x)) for x < states] in
  let total ≔ sum(lnChance[mileage, replaced]) in
  (total, flattened(∂ total / ∂ θ))
