-- An `if` around an update, where the condition has batch axes that the table lacks.

-- > batch cleared([1, 2, 3], [0, 1]) gives [[0, 3, 3], [2, 6, 6]]
-- > batch cleared([[1, 2, 3], [4, 5, 6]], [[0], [1]]) gives [[[0, 3, 3], [0, 6, 6]], [[2, 6, 6], [8, 12, 12]]]
fn cleared(x: Tensor[N], b: Scalar) ↦
  let x[1] += 1 in if b < 1 then (let x[0] ≔ 0 in x) else 2 · x

-- Here the table has no batch axes at all, and an arm reads its entries.
-- > batch constant([0, 1, 2]) gives [[8, 3, 3], [3, 1, 3], [1, 3, 3]]
fn constant(b: Scalar) ↦
  let x ≔ [1, 2, 3] in
  let x[1] += 1 in
  if b < 1 then (let x[0] += sum(x) in x) else if b < 2 then [x[1], x[0], x[2]] else x

-- > batch looped([1, 2], [0, 1], 2) gives [[4, 4], [1, 3]]
-- > batch looped([1, 2], [0, 1], [[1], [0]]) gives [[[4, 3], [1, 3]], [[1, 3], [1, 3]]]
fn looped(x: Tensor[N], b: Scalar, n: Scalar) ↦
  let x[1] += 1 in if b < 1 then loop x ≔ x for t < n do let x[t] += 3 − 2 · t in x else x
