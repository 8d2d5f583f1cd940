-- Value iteration (Sutton and Barto, section 4.4).

def actionValues(p, r, γ, v) ≔ r + γ · einsum("sat,t->sa", p, v)

-- Sweep until no value moves by as much as `tolerance`, and count the sweeps.
def swept(p, r, γ, tolerance, v, sweeps) ≔
  let better ≔ most(actionValues(p, r, γ, v)) in
  if most(abs(better − v)) < tolerance then (better, sweeps + 1)
  else swept(p, r, γ, tolerance, better, sweeps + 1)

-- The optimal values, a greedy policy, and the number of sweeps that they took.
fn solved(p: Tensor[S, A, S], r: Tensor[S, A], discount: Scalar, tolerance: Scalar) ↦
  let (v, sweeps) ≔ swept(p, r, discount, tolerance, zeros(most(r)), 0) in
  (v, argmax(actionValues(p, r, discount, v)), sweeps)
