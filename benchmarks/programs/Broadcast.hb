-- jobs/Savings.hb without indices: every choice of every saver, in one table.
fn backup(w: Tensor[N], y: Tensor[Y], p: Tensor[Y, Y], v: Tensor[N, Y]) ↦
  let means ≔ einsum("i,j,k->ijk", 1.01 · w, ones(y), ones(w))
            + einsum("i,j,k->ijk", ones(w), y, ones(w)) in
  let c ≔ means − w in
  most((if c > 0 then −1 / c else −inf) + 0.98 · einsum("jl,kl->jk", p, v))
