-- Value iteration (Sutton and Barto, section 4.4).

def actionValues(p: Tensor[S, A, S], r, γ, v) ≔ r + γ · (p @ v)

-- Sweep until no value moves by as much as `tolerance`. Returns the optimal values, a greedy
-- policy, and the number of sweeps.
fn solved(p: Tensor[S, A, S], r: Tensor[S, A], discount: Scalar, tolerance: Scalar) ↦
  let (v, moved, sweeps) ≔
    loop v ≔ [0 for s < S], moved ≔ inf, sweeps ≔ 0 while moved ≥ tolerance do
      let better ≔ most(actionValues(p, r, discount, v)) in
      (better, most(abs(better − v)), sweeps + 1)
  in (v, argmax(actionValues(p, r, discount, v)), sweeps)
