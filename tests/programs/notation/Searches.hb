-- Lower bounds, filters, `argmax` over several indices, and a `for` as an argument.
open Prelude.Tensors

-- > between(2, 5) gives (9, 24, 4, 2, 9)
-- > between(-2, 1) gives (-3, 0, 0, -2, -3)
-- > between(3, 3) gives (0, 1, -inf, inf, 0)
-- > between(4, -1) gives (0, 1, -inf, inf, 0)
-- > between(0.5, 2.5) raises "a lower bound is a whole number"
-- > between(1, 2.5) raises "not 1.5"
-- > between(1, nan) raises "not nan"
-- > batch between([0, 2], [3, 1]) gives ([3, 0], [0, 1], [2, -inf], [0, inf], [3, 0])
fn between(a, b) ↦
  (sum(k for a ≤ k < b), product(k for a ≤ k < b), most(k for a <= k < b), least(k for a ≤ k < b),
   loop s ≔ 0 for a ≤ k < b do s + k)

-- > changes([1, 4, 9]) gives ([3, 5], [1, 2], [14, 13, 9])
-- > changes([]) gives (zeros(0), zeros(0), zeros(0))
fn changes(x: Tensor[N]) ↦
  let (_, times) ≔ scan s ≔ 0 for 1 ≤ t < N do (s, t) in
  ([x[t] − x[t − 1] for 1 ≤ t < N], times, [sum(x[j] for i ≤ j < N) for i < N])

-- A stored range may move, if its length does not.
-- > blocks([1, 2, 3, 4], 2) gives [[1, 2], [3, 4]]
-- > blocks([1, 2, 3, 4], 3) raises "where k = 4, where i = 1"
fn blocks(x: Tensor[N], n) ↦ [x[k] for i < 2, i · n ≤ k < (i + 1) · n]

-- > firstAbove(10) gives 3
fn firstAbove(limit) ↦ loop last ≔ 0 for 1 ≤ t < inf while t² < limit do t

-- > positive([2, -1, 3, 3]) gives (8, 18, 3, 2, int64(2), int64(0))
-- > positive([-1, -2]) raises "`argmax` of no terms"
-- > positive([]) raises "`argmax` of no terms"
fn positive(x: Tensor[N]) ↦
  (sum(y for y in x if y > 0), product(y for y in x if y > 0), most(y for y in x if y > 0),
   least(y for y in x if y > 0), argmax(y for y in x if y > 0), argmin(y for y in x if y > 0))

-- What is left out is not evaluated, and has no derivative.
-- > roots([4, -1, 1]) gives (3, [0.25, 0, 0.5], 0)
-- > roots([]) gives (0, zeros(0), 0)
fn roots(x: Tensor[N]) ↦
  let total ≔ sum(require(x[i] > 0, sqrt(x[i]), "negative") for i < N if x[i] > 0) in
  (total, ∂ total / ∂ x, sum(x[i + 1] for i < N if i + 1 < N))

-- The index is one that passes, even if its term is −inf.
-- > chosen([5, -inf, -inf, 7], [0, 1, 1, 0], 0) gives int64(1)
-- > chosen([5, 1, nan, 7], [1, 1, 0, 1], 1) gives int64(3)
-- > chosen([5, 1, nan, 7], [1, 1, 1, 1], 1) gives int64(2)
-- > batch chosen([5, 1, -inf], [[1, 1, 1], [0, 0, 1]], [1, 0]) gives int64([1, 2])
fn chosen(x: Tensor[N], allowed: Mask[N], from') ↦ argmax(x[k] for from' ≤ k < N if allowed[k])

-- > peak([[1, 7, 2], [7, 0, 0]]) gives (int64(0), int64(1), int64(1), int64(1), 7)
-- > peak([[1, 2], [nan, 9]]) gives (int64(1), int64(0), int64(1), int64(0), nan)
-- > peak(zeros((2, 0))) raises "`argmax` of an empty axis"
fn peak(q: Tensor[N, M]) ↦
  let (i, j) ≔ argmax(q[i, j] for i < N, j < M) in
  let (k, l) ≔ argmin(q[i, j] for i < N, j < M) in (i, j, k, l, q[i, j])

-- > closest([0, 10, 4, 11]) gives (int64(3), int64(1))
-- > closest([inf, 0]) gives (int64(1), int64(0))
-- > closest([1]) raises "`argmin` of an empty axis"
fn closest(x: Tensor[N]) ↦ argmin(abs(x[i] − x[j]) for i < N, j < i)

-- > bundle(7) gives (int64(2), int64(1), int64(-1))
fn bundle(budget) ↦ argmax(a · b − c for 1 ≤ a < 5, 1 ≤ b < 5, −1 ≤ c < 2 if 2 · a + 3 · b ≤ budget)

-- Terms may have axes of their own, and loops.
-- > each([[[1, 9], [2, 0]], [[5, 0], [3, 8]]]) gives (int64([1, 1]), int64([0, 1]))
fn each(q: Tensor[N, M, K]) ↦ argmax(q[i, j] for i < N, j < M if i + j > 0)

-- > looped(3) gives (int64(2), int64(1))
fn looped(n) ↦ argmax((loop s ≔ 0 for t < i do s + j · (2 − j)) for i < n, j < n)

-- > handed([0, 0]) nears (log(2), [0, 1], 4, [[0, 1], [1, 2]])
fn handed(x: Tensor[N]) ↦
  (logSumExp(x[k] for k < N), cumulate(k for k < N), (y ↦ sum(y))(2 for k < N),
   abs(i + j for i < N, j < N))

-- The terms are made once, for both. Two indices cost one row more.
-- > both keeps 1 ln
fn both(x: Tensor[N]) ↦
  (most(ln(x[k]) for 1 ≤ k < N if x[k] > 0), argmax(ln(x[k]) for 1 ≤ k < N if x[k] > 0))
-- > bothOfTwo keeps 2 ln
fn bothOfTwo(q: Tensor[N, M]) ↦
  (least(ln(q[i, j]) for i < N, j < M), argmin(ln(q[i, j]) for i < N, j < M))
