-- A household with wealth w[i] and income y[j] chooses its next wealth w[k], and spends the rest.
-- Income moves by the chain p.
open Prelude.Worlds

def household(w: Tensor[N], y: Tensor[Y], p: Tensor[Y, Y], interest) ≔
  worldOf({i ≔ N, j ≔ Y}, N, Y, ({i, j}, k, j') ↦
    let spent ≔ (1 + interest) · w[i] + y[j] − w[k] in
    (p[j, j'], {i ≔ k, j ≔ j'}, if spent > 0 then ln(spent) else −inf, 0))

-- The wealth that each state chooses, and the share of households in it in the long run.
fn solved(w, y, p, interest: Scalar) ↦
  let world ≔ household(w, y, p, interest) in
  let (v, choices, bound) ≔ optimum(world, 0.96, 1e-9) in
  (w[choices], longRunOf(chainOf(world, choices), tol ≔ 1e-9))
