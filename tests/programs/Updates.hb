-- Ways to change a few cells of a carried tensor. None may cost its size.

-- > spared([1, 2, 3], [0, 5, 0.5]) gives [0, 2, 3]
-- > spared keeps 1 scatter, 0 select in its loop
fn spared(x: Tensor[N], s: Tensor[T]) ↦ cleared(rows(s), x, s)
def cleared(0, x, s) ≔ x
def cleared(k, x, s) ≔ cleared(k − 1, (positions(x) ≠ s[k − 1]) · x, s)

-- > either([1, 2, 3, 4], 1, 3) gives [1, 9, 3, 9]
-- > either([1, 2], nan, 0) gives [9, 2]
-- > either keeps 2 scatter
fn either(x: Tensor[N], i, j) ↦ if positions(x) = i ∨ positions(x) = j then 9 else x

-- > shifted([0, 0, 0], 1) gives ([0, 0, 1], [0, 1, 0])
-- > shifted([0, 0, 0], -1) gives ([1, 0, 0], [0, 0, 0])
-- > shifted([0, 0, 0], 1e-20) gives ([0, 0, 0], [0, 0, 0])
-- > shifted([0, 0, 0], inf) gives ([0, 0, 0], [0, 0, 0])
-- > shifted keeps 2 scatter
fn shifted(x: Tensor[N], i: Scalar) ↦ (x + (positions(x) − 1 = i), x + (positions(x) − i = 0))

-- A set gains one member and loses another, and counts the first visits.
-- > visited([0, 0, 1], [0, 0, 1, 7, 0]) gives ([1, 0, 1], 2)
-- > batch visited([1, 1], [[[0]], [[1]]]) gives ([[[1, 0]], [[1, 1]]], [[0], [0]])
-- > visited keeps 2 scatter in its loop
fn visited(seen: Mask[N], s: Tensor[T]) ↦ toured(0, seen, s, 0)
def toured(t, seen, s, fresh) ≔
  if t ≥ rows(s) then (seen, fresh)
  else toured(t + 1, (seen ∨ positions(seen) = s[t]) ∧ positions(seen) ≠ 1 + 3 · s[t], s,
              fresh + (s[t] < 2 ∧ ¬seen[s[t]]))

-- The exit reads an entry, and a row, of what the turn has just written.
-- > filled([[0, 0], [0, 0]], 3) gives [[1, 2], [3, 0]]
-- > batch filled([[0, 0], [0, 0]], [1, 4]) gives [[[1, 0], [0, 0]], [[1, 2], [3, 4]]]
fn filled(q: Tensor[S, A], top) ↦ written(0, q, top)
def written(k, q, top) ≔
  let (s, a) ≔ (floor(k / 2), mod(k, 2)) in
  let next ≔ q + (k + 1) · einsum("s,a->sa", positions(q) = s, positions(q[0]) = a) in
  if most(next[1]) ≥ top ∨ next[0, 0] ≥ top then next else written(k + 1, next, top)

-- One arm remakes the tensor, one changes it in a loop, and one reads it transposed.
-- > mixed([[1, 2], [3, 4]], [0, 1, 2, 1]) gives [[5, 5], [5, 7]]
-- > batch mixed([[1, 2], [3, 4]], [[[0]], [[1]]]) gives [[[[1, 3], [3, 7]]], [[[3, 4], [3, 4]]]]
fn mixed(q: Tensor[S, S], ways: Tensor[T]) ↦ chosen(0, q, ways)
def chosen(t, q, ways) ≔
  if t ≥ rows(ways) then q
  else chosen(t + 1, if ways[t] = 0 then cumulate(q) else if ways[t] = 1 then raised(2, q)
                     else if ways[t] = 2 then einsum("ij->ji", q) else q, ways)
def raised(0, q) ≔ q
def raised(k, q) ≔ raised(k − 1, q + einsum("s,a->sa", positions(q) = 0, ones(q[0])))

-- > running([[1, 2, 3], [4, 5, 6]], 1, 1) gives 9
-- > running([[1, 2, 3], [4, 5, 6]], 1, 3) raises "index 3 "
fn running(q: Tensor[S, A], s, a) ↦ cumulate(q)[s, a]

-- A list of one cell, scaled.
-- > scaled([[1, 2], [3, 4]], 1, [2, 4], 0.5) gives [[1, 2], [4, 6]]
-- > scaled([[1, 2], [3, 4]], 2, [2, 4], 0.5) gives [[1, 2], [3, 4]]
-- > scaled([[1, 2], [3, 4]], 1, [2, -4], inf) gives [[nan, nan], [inf, -inf]]
fn scaled(q: Tensor[S, A], s: Scalar, row: Tensor[A], rate: Scalar) ↦
  q + rate · einsum("ns,na->sa", marked(positions(q), [s]), [row])
