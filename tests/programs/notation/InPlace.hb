-- `loop`, `scan` and updates.

-- > fibonacci(10) gives (55, 89)
-- > fibonacci(0) gives (0, 1)
-- > fibonacci(-1) raises "not -1"
-- > batch fibonacci([0, 1, 7]) gives ([0, 1, 13], [1, 1, 21])
fn fibonacci(n) ↦ loop a ≔ 0, b ≔ 1 for t < n do (b, a + b)

-- The test comes before each iteration, and sees the carried names and the index.
-- > headers([[1, 2], [3, 4], [5, 6]], 5) gives ([9, 12], 8, 3, 4)
-- > headers([[1, 2]], 0) gives ([1, 2], 1, 0, 0)
fn headers(xs: Tensor[N, M], top) ↦
  (loop total ≔ 0 for x in xs do total + x, loop y ≔ 1 while y < top do 2 · y,
   loop y ≔ 0 for t < 9 while y + t < top do y + 1, loop y ≔ 0 for x in xs while x[0] < top do x[1])

-- > recorded(4, 9) gives (16, [1, 2, 4, 8], [[0, 1], [1, 2], [2, 4], [3, 8]])
-- > recorded(4, 3) gives (4, [1, 2, 0, 0], [[0, 1], [1, 2], [0, 0], [0, 0]])
-- > recorded(0, 3) gives (1, [], zeros((0, 2)))
-- > batch recorded(2, [0, 2]) gives ([1, 2], [[0, 0], [1, 0]], [zeros((2, 2)), [[0, 1], [0, 0]]])
fn recorded(n, top) ↦ scan y ≔ 1 for t < n while y < top do (2 · y, y, [t, y])

-- One carried name may hold a tuple, and so may a record.
-- > pairs(3) gives ((2, 1), ((2, 1), ([0, 1, 2], [1, 2, 1])))
fn pairs(n) ↦
  (loop p ≔ (1, 2) for t < n do let (a, b) ≔ p in (b, a),
   scan p ≔ (1, 2) for t < n do let (a, b) ≔ p in ((b, a), (t, a)))

-- A body takes all that follows, and sees every name around it.
-- > nested(3) gives (3, 10, 7)
fn nested(n) ↦
  (loop a ≔ 0 for i < n do loop b ≔ a for j < i do b + 1,
   loop a ≔ 1 for i < n do a + n, 1 + (loop n ≔ n for i < n do n + 1))

-- A next value may be a parameter that nothing outside the loop reads.
-- > replaced(2, 5) gives (10, 5)
fn replaced(n, x) ↦ loop total ≔ 0, y ≔ 0 for t < n do (total + x, x)

-- > set([[1, 2], [3, nan]], 1, 1) gives ([[1, 2], [3, 7]], [[1, 2], [7, 7]], [[1, 2], [3, nan]])
-- > set([[1, inf], [3, 4]], 0, 1) gives ([[1, 7], [3, 4]], [[7, 7], [3, 4]], [[1, inf], [3, 4]])
-- > set([[1, 2]], -1, 0) raises "index -1 is not a position of an axis of size 1"
-- > set([[1, 2]], 0, 0.5) raises "index 0.5 is not a position of an axis of size 2"
fn set(q: Tensor[S, A], s, a) ↦ (let q[s, a] ≔ 7 in q, let q[s] ≔ 7 in q, q)

-- > repeated([0, 0, 0], [2, 0, 2], [1, 2, 3]) gives ([2, 0, 3], [2, 0, 4], [1, 0, 2])
-- > repeated([0, 0, 0], [2, 0, 2, 5], [1, 2, 3, 4]) raises "index 5 "
-- > batch repeated([0, 0], [[0, 0], [1, 0]], [1, 2]) gives ([[2, 0], [2, 1]], [[3, 0], [2, 1]], [[2, 0], [1, 1]])
fn repeated(v: Tensor[N], ids: Index[K], x: Tensor[K]) ↦
  (let v[ids] ≔ x in v, let v[ids] += x in v, let v[ids] += 1 in v)

-- > matched(zeros((2, 2)), [[0, 1], [1, 1]], [1, 0]) gives ([[0, 1], [2, 1]], [[0, 1], [4, 3]])
fn matched(q: Tensor[S, A], s: Index[B, K], a: Index[K]) ↦
  (let q[s, a] += 1 in q, let q[s, a] ≔ [[1, 2], [3, 4]] in q)

-- The old table is still there for whatever names it.
-- > swapped([1, 2, 3], 2) gives ([2, 3, 1], [[1, 2, 3], [2, 1, 3]])
fn swapped(v: Tensor[N], n) ↦
  scan v ≔ v for t < n do let old ≔ v in let v[t] ≔ old[t + 1] in let v[t + 1] ≔ old[t] in (v, old)

-- > counted([0, 2, 2], 3) gives [1, 0, 2]
-- > counted keeps 1 scatter, 0 add in its loop
fn counted(ids: Index[T], n) ↦ loop c ≔ [0 for i < n] for i in ids do let c[i] += 1 in c
