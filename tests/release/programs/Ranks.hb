-- How a call is read: ranks that are annotated, inferred or guessed, and batch axes.

-- Nothing fixes a rank, so these are scalars and every axis is a batch axis.
-- > scalars(1, 2) gives 3
-- > batch scalars([[1], [2]], [10, 20]) gives [[11, 21], [12, 22]]
-- > batch scalars([1, 2], [1, 2, 3]) raises "scalars: `b` has shape (3,)"
fn scalars(a, b) ↦ a + b

-- `u` is only compared with running sums, so it is a scalar, whatever its length.
-- > passed([1, 1, 1], 2.5) gives 2
-- > batch passed([1, 1, 1], [0, 1, 9]) gives [0, 1, 3]
fn passed(w, u) ↦ einsum("k->", cumulate(w) ≤ u)

-- > oneHot([9, 9], 1) gives [0, 1]
-- > batch oneHot([9, 9], [1, 0]) gives [[0, 1], [1, 0]]
fn oneHot(v, i) ↦ positions(v) = i

-- `b` takes the rank of what it meets, and a shorter argument broadcasts.
-- > affine([[1, 2], [3, 4]], [1, 1], [10, 20]) gives [13, 27]
-- > affine([[1, 2], [3, 4]], [1, 1], 10) gives [13, 17]
-- > affine([[1, 2], [3, 4]], [1, 1], [10]) gives [13, 17]
-- > batch affine([[1, 2], [3, 4]], [[1, 1], [1, 0]], 10) gives [[13, 17], [11, 13]]
-- > batch affine([[1, 2], [3, 4]], [[1, 1], [1, 0]], [10, 20]) raises "b: Tensor["
-- > batch affine([[1, 2], [3, 4]], [1, 1], [1, 2, 3]) raises "`b`"
fn affine(a, x, b) ↦ einsum("ij,j->i", a, x) + b

-- > length([5, 6, 7]) gives 3
-- > batch length([[5, 6, 7]]) raises "x: Tensor["
-- > batch length(5) raises "length: `x` has shape ()"
fn length(x) ↦ rows(x)

-- > batch lengthOfVector([[5, 6, 7], [0, 0, 0]]) gives [3, 3]
fn lengthOfVector(x: Tensor[N]) ↦ rows(x)

-- A guess is harmless where both readings agree.
-- > batch largest([[1, 5], [7, 2]]) gives [5, 7]
fn largest(x) ↦ most(x)

-- > sized([1, 2], [1, 2, 3], [1], [0, 0, 0]) gives 2
-- > sized([1, 2], [1, 2], [1], [0, 0, 0]) raises "`b`"
-- > sized([1, 2], [1, 2, 3], [1, 2], [0, 0, 0]) raises "`c`"
-- > sized([1, 2], [1, 2, 3], [1], [0, 0]) raises "`d`"
fn sized(a: Tensor[N], b: Tensor[N + 1], c: Tensor[N − 1], d: Tensor[3]) ↦ rows(a)

-- A size's name is local to its signature.
-- > localSizes([1, 2], [1, 2, 3]) gives 9
fn localSizes(a, b) ↦ total(a) + total(b)
def total(v: Tensor[N]) ≔ einsum("n->", v)

-- > stretched([[1], [2]], [10, 20, 30]) gives [[11, 21, 31], [12, 22, 32]]
fn stretched(a: Tensor[N, 1], b: Tensor[M]) ↦ a + b

-- A result that ignores an argument still carries its batch axes.
-- > batch ignores([1, 2], [[0], [0], [0]]) gives ([[1, 2]] * 3, [[7, 7]] * 3)
fn ignores(a: Scalar, b: Scalar) ↦ (a, 7)

-- > batch ramp(3, [1, 2]) gives [[0, 1, 2], [0, 2, 4]]
-- > batch ramp([3, 3], 1) raises "`horizon`"
fn ramp(horizon, slope: Scalar) ↦ slope · range(horizon)

-- > batch ragged([[1, 0], [1, 0]]) raises "`m`"
fn ragged(m: Mask[N]) ↦ nonzero(m)

-- A length that stays inside the doorway may differ across the batch.
-- > batch gauss([0, 3, 5]) gives [0, 3, 10]
fn gauss(n) ↦ einsum("i->", range(n))

-- `positions(r)` asks for one axis, but r also meets a matrix.
-- > metAndBounded([[1, 2, 3], [4, 5, 6]], [0, 0, 1], 1) gives 6
fn metAndBounded(r, ha, s) ↦ einsum("sa->", r · einsum("s,a->sa", positions(r) = s, ha))

-- > shorterAndBounded([1, 5], [[1, 2], [3, 4]]) gives [14, 18]
fn shorterAndBounded(x, m) ↦ einsum("ij->i", einsum("ij->ij", m) + x) + most(x)
