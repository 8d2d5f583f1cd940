-- Two `for`s of one length and depth have the same index in the compiler. What is known of one
-- must not be applied to the other.

-- The first row of t is needed, though it is only read where m holds in another row.
-- > underCondition([[1, 2], [3, 4]], [0, 1]) gives [[0, 0], [9, 21]]
fn underCondition(y: Tensor[N, N], m: Mask[N]) ↦
  let t ≔ cumulate([[sum(y[i, k] for k < N) + 0 · exp(y[i, j]) for j < N] for i < N]) in
  [[if m[i] then sum(t[j]) else 0 for j < N] for i < N]
