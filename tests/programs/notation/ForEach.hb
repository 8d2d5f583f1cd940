-- Comprehensions, reductions, and sizes as values.

-- > averaged([[2, 4], [6, 8], [0, 2]]) gives ([[1, 2], [3, 4], [0, 1]], 3, 6)
fn averaged(q: Tensor[S, A]) ↦ (q / A, S, cells(q))
def cells(q: Tensor[R + 1, C]) ≔ (R + 1) · C

-- > grid([1, 2, 3, 4, 5, 6], 2, 3) gives [[1, 2, 3], [4, 5, 6]]
-- > grid([], 0, 3) gives zeros((0, 3))
-- > grid([1, 2, 3], 2, 2) raises "has 3 entries for 4 places"
-- > grid([1, 2, 3], 1.5, 2) raises "not 1.5"
fn grid(v, n, m) ↦ shaped(v, n, m)

-- > pairs([[1, 2], [3, 4]]) gives ([[[1, 2]], [[3, 4]]], [1, 2])
fn pairs(q: Tensor[S, A]) ↦ (shaped(flattened(q), S, 1, A), shaped(q[0], A))

-- > table(2, 3) gives ([[0, 1, 2], [10, 11, 12]], [[0, 0, 0], [0, 1, 2]])
-- > table(0, 3) gives (zeros((0, 3)), zeros((0, 3)))
-- > table(2.5, 3) raises "not 2.5"
-- > table(2, -1) raises "not -1"
-- > table(nan, 1) raises "not nan"
fn table(n, m) ↦ [(10 · i + j, i · j) for i < n, j < m]

-- > overRows([[1, 2], [3, 5]], [10, 20]) gives ([3, 8], [[10, 20], [60, 100]], [4, 7])
fn overRows(xs: Tensor[N, M], ws: Tensor[N]) ↦
  ([sum(x) for x in xs], [w · x for (x, w) in (xs, ws)], sum(x for x in xs))

-- > joined([[1, 2], [3, 4]]) gives (10, 24, 4, 1, [3, 8], [3, 4])
-- > joined([[1, nan]]) gives (nan, nan, nan, nan, [1, nan], [1, nan])
-- > joined(zeros((0, 1))) gives (0, 1, -inf, inf, [1], [-inf])
fn joined(x: Tensor[N, M]) ↦
  (sum(x[i, j] for i < N, j < M), product(x[i, j] for i < N, j < M), most(x[i, j] for i < N, j < M),
   least(x[i, j] for i < N, j < M), product(x[i] for i < N), most(x[i] for i < N))

-- > where([1, 3, 3, 1]) gives (int64(1), int64(0), int64(0))
-- > where([1, nan, 3, nan]) gives (int64(1), int64(1), int64(1))
-- > where([-inf, -inf]) gives (int64(0), int64(0), int64(0))
-- > where([]) raises "of an empty axis"
fn where(x: Tensor[N]) ↦ (argmax(x[i] for i < N), argmin(y for y in x), argmin(x))

-- > lastAxis([[1, 2], [4, 3]]) gives ([3, 7], [2, 12], int64([0, 1]), int64([1, 1]))
fn lastAxis(x: Tensor[N, M]) ↦ (sum(x), product(x), argmin(x), argmax(row for row in x))

-- A scalar `if` takes one branch for each entry, so the other's `require` and loop do not run.
-- > anything([4, -1, 2]) gives [16, 0, 4]
-- > anything([4, 9]) raises "entry 1 is 9"
-- > batch anything([[[1]], [[-3]]]) gives [[[2]], [[0]]]
fn anything(x: Tensor[N]) ↦
  [if x[i] < 0 then 0
   else require(x[i] < 9, loop y ≔ 1 for t < x[i] do 2 · y, "entry {} is {}", i, x[i]) for i < N]

-- > ragged([1, 2, 3, 4], [0, 3, 1], [3, 0, 2]) gives ([6, 0, 5], [3, -inf, 3])
-- > ragged([1, 2], [0], [-1]) raises "not -1"
-- > ragged([1, 2], [0], [0.5]) raises "not 0.5"
-- > batch ragged([1, 2], [0], [[1], [2]]) gives ([[1], [3]], [[1], [2]])
fn ragged(w: Tensor[E], first: Index[S], count: Index[S]) ↦
  ([sum(w[first[s] + k] for k < count[s]) for s < S],
   [most(w[first[s] + k] for k < count[s]) for s < S])

-- > triangles(4) gives (6, 4, 4)
-- > batch triangles([0, 3]) gives ([0, 3], [0, 1], [0, 1])
fn triangles(n) ↦
  (sum(1 for i < n, j < i), loop total ≔ 0 for t < n do total + sum(k for k < t),
   sum(k for i < n, k in range(i)))

-- A tuple of terms gives a tuple of sums, an inner index hides an outer, and masks stay masks.
-- > mixed([1, inf]) gives ((1, 2), [[0, 1], [0, 1]], [1, 0])
fn mixed(x: Tensor[N]) ↦ (sum((i, 1) for i < N), [[i for i < N] for i < N], [i = 0 for i < N] · x)

-- What does not read the index fails only if there is an entry.
-- > invariant(2, 5) gives [2, 2]
-- > invariant(2, 1) raises "past 1"
-- > invariant(0, -1) gives []
fn invariant(n, top) ↦
  [require(top > 0, loop y ≔ 0 for t < 2 do require(y < top, y + 1, "past {}", top), "no") for i < n]

-- A bound in a branch that is not taken is not checked.
-- > guarded(-1) gives 0
-- > guarded(3) gives 3
fn guarded(n) ↦ if n < 0 then 0 else sum(i for i < n)
