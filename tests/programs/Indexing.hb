-- An index that is no position is an error, where a contraction with a one-hot gives zeros.

-- > entry([[1, 2, 3], [4, nan, 6]], 1, 2) gives 6
-- > entry([[1, 2, 3], [4, nan, 6]], 2, 1) raises "index 2 is not a position of an axis of size 2"
-- > entry([[1, 2, 3], [4, nan, 6]], 0, 3) raises "index 3 is not a position of an axis of size 3"
-- > entry([[1, 2, 3], [4, nan, 6]], -1, 0) raises "index -1 "
-- > entry([[1, 2, 3], [4, nan, 6]], 0.5, 0) raises "index 0.5 "
-- > entry([[1, 2, 3], [4, nan, 6]], nan, inf) raises "index nan "
-- > entry([[1, 2, 3], [4, nan, 6]], 2**64, 0) raises "index 1.8446744073709552e+19 "
-- > entry([[1, 2, 3], [4, nan, 6]], -0.0, True) gives 2
-- > entry(zeros((0, 3)), 0, 0) raises "size 0"
-- > batch entry([[1, 2, 3], [4, 5, 6]], [[0], [1]], [0, 2]) gives [[1, 3], [4, 6]]
-- > batch entry([[1, 2, 3], [4, 5, 6]], [[0], [1], [2]], [0, 2]) raises "in instance [2, 0]"
-- > entry keeps 1 gather, 0 einsum
fn entry(x: Tensor[N, M], i, j) ↦ x[i, j]

-- > row([[1, 2, 3], [4, 5, 6]], 1) gives ([4, 5, 6], 5)
-- > row([[1, 2, 3], [4, 5, 6]], 2) raises "index 2 "
fn row(x: Tensor[N, M], i) ↦ (x[i], x[i][1])

-- > gathered([[1, 2], [3, 4], [5, 6]], [2, 2, 0]) gives [[5, 6], [5, 6], [1, 2]]
-- > gathered([[1, 2], [3, 4], [5, 6]], [2, 2, 3, 0.5, 0]) raises "at [2])"
-- > gathered([[1, 2], [3, 4], [5, 6]], []) gives zeros((0, 2))
fn gathered(x: Tensor[N, M], ids: Index[K]) ↦ x[ids]

-- > paired([[1, 2, 3], [4, 5, 6]], [1, 0, 1], [0, 2, 1]) gives ([4, 3, 5], [5, 2, 5])
fn paired(q: Tensor[S, A], s: Index[N], a: Index[N]) ↦ (q[s, a], q[s, 1])

-- > ofExpressions([10, 20, 30], 1) gives (8, 21, 30, [30, 20, 10])
-- > ofExpressions([10, 20, 30], 3) raises "index 3 "
fn ofExpressions(v: Tensor[N], i) ↦
  ([7, 8, 9][i], (v + 1)[i], v[argmax(v)], v[rows(v) − 1 − positions(v)])

-- > byOneHot([[1, inf], [3, 4]], 1) gives [3, 4]
-- > byOneHot([[1, inf], [3, 4]], 1.5) gives [0, 0]
-- > byOneHot keeps 1 gather, 0 einsum, 0 iota
fn byOneHot(x, i) ↦ einsum("nm,n->m", x, positions(x) = i)

-- > column([[1, 2, 3], [4, 5, 6]], 2) gives [3, 6]
-- > column keeps 1 gather, 0 einsum
fn column(x, j) ↦ einsum("nm,m->n", x, positions(x[0]) = j)

-- > decoded([0, 0, 0], 2) gives 2
-- > decoded([0, 0, 0], 3) gives 0
-- > decoded([0, 0, 0], 1.5) gives 0
-- > decoded keeps 0 einsum
fn decoded(v, i) ↦ einsum("n,n->", positions(v), positions(v) = i)

-- > added([1, 2, 3], 1, inf) gives [1, inf, 3]
-- > added([1, 2, 3], -1, 5) gives [1, 2, 3]
-- > batch added([1, 2, 3], [0, 2, 3], 5) gives [[6, 2, 3], [1, 2, 8], [1, 2, 3]]
-- > added keeps 1 scatter, 0 iota
fn added(v: Tensor[N], i, x: Scalar) ↦ v + x · (positions(v) = i)

-- One scatter sums what each cell gains, and one adds that to it, so the rounding is the source's.
-- > tallied([0, 0, 0], [2, 0, 2, 5], [1, 2, 4, nan]) gives [2, 0, 5]
-- > tallied keeps 2 scatter, 0 einsum
fn tallied(v, ids, x) ↦ v + einsum("nk,n->k", marked(positions(v), ids), x)

-- > oldAndNew([1, 2], 0) gives ([1, 2], [2, 2], [3, 2])
fn oldAndNew(v: Tensor[N], i) ↦
  let w ≔ v + (positions(v) = i) in (v, w, w + (positions(v) = i))

-- > neighbours([1, 2, nan]) gives ([2, nan, 0], [0, 1, 2], [0, 0, 0], [0, 0, 0])
-- > neighbours([]) gives ([], [], [], [])
-- > batch neighbours([[[1]], [[2]]]) gives ([[[0]], [[0]]],) * 4
fn neighbours(v: Tensor[N]) ↦
  let at ≔ positions(v) in
  (orZero(v, 1 + at), orZero(v, at − 1), orZero(v, at + rows(v)), orZero(v, at − 4))
def orZero(v, at) ≔ (0 ≤ at ∧ at < rows(v)) · v[at]

-- > lastRows([[1, 2], [3, 4], [5, 6]], 2) gives ([[3, 4], [5, 6]], [[1, 2], [3, 4]])
-- > lastRows([[1, 2]], 2) raises "index -1 "
-- > batch lastRows([[[1], [2]], [[3], [4]]], 1) gives ([[[2]], [[4]]], [[[1]], [[3]]])
fn lastRows(x: Tensor[N, M], n: Scalar) ↦
  let at ≔ range(n) in (x[at + rows(x) − rows(at)], x[at])

-- > fromLargest([1, 5, 2]) gives [5, 2]
-- > batch fromLargest([[1, 5, 2], [1, 2, 5]]) gives [[5, 2], [5, 0]]
fn fromLargest(v: Tensor[N]) ↦ orZero(v, range(2) + argmax(v))

-- > headThenChanged([1, 2, 3], 0) gives ([2, 2], [3, 2, 3], [2, 2, 3])
fn headThenChanged(v: Tensor[N], i) ↦
  let w ≔ v + (positions(v) = i) in (w[range(2)], w + (positions(v) = i), w[positions(v)] · 1)

-- A table that is made anyway is read, and not made again for each index.
-- > madeOnce([0, 0], [1, 0]) gives ([1, 1], [1, 1], 1)
-- > madeOnce keeps 2 exp
fn madeOnce(v: Tensor[N], ids: Index[K]) ↦
  let all ≔ exp(exp(v)[mod(2 · positions(v) + 2, N)] − 1) in
  (all, (all · 2)[ids] / 2, all[rows(ids) − 1])
