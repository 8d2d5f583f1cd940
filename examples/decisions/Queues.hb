-- One server and two queues of fewer than M. Outcomes 0 and 1 are arrivals, and 2 ends a service.
open Prelude.Worlds

fn solved(M) ↦ averageOptimum(worldOf({x ≔ M, y ≔ M}, 2, 4, ({x, y}, a, k) ↦
  let x' ≔ [min(x + 1, M − 1), x, max(x − (a = 0), 0), x][k] in
  let y' ≔ [y, min(y + 1, M − 1), max(y − (a = 1), 0), y][k] in
  ([0.4, 0.8, 1 + a, 1 − a][k] / 3.2, {x ≔ x', y ≔ y'}, −3 · x − y, 0)), tol ≔ 1e-6)
