open Prelude.Calculus
open Prelude.Tensors

def loss(w, x: Tensor[N], y: Tensor[N]) ≔ sum((w[0] + w[1] · x[n] − y[n])² for n < N)

fn descended(x: Tensor[N], y: Tensor[N]) ↦
  loop w ≔ [0, 0] for t < 20 do w − 0.02 · ∂ loss(w, x, y) / ∂ w

fn solved(a: Scalar) ↦
  let root ≔ rootOf(x ↦ x³ − a, 1, 1e-12) in
  let settled ≔ fixedPoint(x ↦ cos(x) / a, 0, 1e-13) in
  (root, ∂ root / ∂ a, settled, ∂ settled / ∂ a)

fn filtered(x: Tensor[T], rate: Scalar) ↦
  let (last, path) ≔ scan level ≔ 0 for u in x do (level + rate · (u − level), level) in
  (path, ∂ sum(path²) / ∂ x, ∂ last / ∂ rate)

fn tallied(ids: Index[T], x: Tensor[T]) ↦
  let totals ≔ [0 for k < 3] in
  let totals[ids] += x in
  (totals, [sum(x[k] for k < t) for t < T], [(t > 0) · x[t − 1] for t < T])

fn shaped(x: Tensor[N]) ↦
  (softmax(x), logSumExp(x), lnGamma(x), normalBelow(x), clipped(reversed(x), 1, 2), argsort(x),
   interpolated(spaced(0, 4, N), x, 1.3), joined(x, flattened(identity(2))))
