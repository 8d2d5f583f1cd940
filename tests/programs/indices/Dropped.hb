-- A read of no position is an error only where its value can matter.

-- > before([5, 6, 7]) gives ([0, 5, 6], [-1, 5, 6], [0, 5, 6], [0, 6, 7])
fn before(x: Tensor[N]) ↦
  let i ≔ positions(x) in
  let earlier ≔ x[i − 1] in
  ((i > 0) · earlier, if i = 0 then −1 else earlier, [(k > 0) · x[k − 1] for k < N],
   (x[i − 1] + 1) · (i > 0))

-- > tooFew([5, 6, 7]) raises "index 3 is not a position of an axis of size 3 (Test.hb:11, at [1])"
fn tooFew(x: Tensor[N]) ↦ (positions(x) > 0) · x[4 · positions(x) − 1]

-- A weight of 0 is no mask, and one use without a mask is enough.
-- > weighted([5, 6]) raises "index -1 "
fn weighted(x: Tensor[N]) ↦ (1 − (positions(x) = 0)) · x[positions(x) − 1]

-- > usedTwice([5, 6], -1) raises "index -1 "
fn usedTwice(x: Tensor[N], i) ↦ let y ≔ x[i] in ((i ≥ 0) · y, y)

-- > unused([5, 6], 2) raises "index 2 "
fn unused(x: Tensor[N], i) ↦ let y ≔ x[i] in i

-- > tests([5, 6], 2) gives (0, 1, 0)
fn tests(x: Tensor[N], i) ↦ (i < N ∧ x[i] > 0, i ≥ N ∨ x[i] > 0, (x[i] = 0) · (i < N))

-- Two reads do not excuse each other.
-- > both([5, 6], 2, 3) raises "index 2 "
-- > both([0, 6], 0, 3) gives 0
fn both(x: Tensor[N], i, j) ↦ x[i] > 0 ∧ x[j] > 0

-- > padded([[1, 2], [3, 4]], [1, -1, 0]) gives ([4, 6], 10, [7, 0, 3])
-- > padded([[1, 2], [3, 4]], [1, -1, 2]) raises "index 2 "
-- > batch padded([[1, 2], [3, 4]], [[-1, 0], [-1, 5]]) raises "at [1], in instance [1]"
fn padded(x: Tensor[N, M], ids: Index[K]) ↦
  (einsum("k,km->m", ids ≥ 0, x[ids]), sum((ids ≥ 0) · sum(x[ids])),
   [(ids[k] ≥ 0) · sum(x[ids[k], m] for m < M) for k < K])

-- The mask may lie outside the `for` that reads, or inside one that the read is outside.
-- > outside([5, 6], 1) gives [0, 5]
-- > outside([5, 6], 0) raises "where k = 0"
fn outside(x: Tensor[N], least) ↦ (range(N) ≥ least) · [x[k − 1] for k < N]

-- > inside([5, 6], 2, 0) gives [0, 0]
-- > inside([5, 6], 2, 1) raises "index 2 "
fn inside(x: Tensor[N], i, n) ↦ let y ≔ x[i] in [(k < n) · y for k < N]

-- > stretched([5, 6], [0, 9], [1, 0]) gives [5, 0]
-- > stretched([5, 6], [9], [0, 0]) gives [0, 0]
-- > stretched([5, 6], [9], [0, 1]) raises "index 9 "
-- > stretched([5, 6], [0, 9], [1]) raises "index 9 "
fn stretched(x: Tensor[N], ids: Index[K], keep) ↦ (keep ≠ 0) · x[ids]

-- > chained([5, 6], [1], 1) gives 0
-- > chained([5, 6], [2], 0) raises "index 2 "
fn chained(x: Tensor[N], ids: Index[K], k) ↦ (k < K) · x[ids[k]]

-- > inLoop([5, 6, 7], 3) gives 11
-- > inLoop([5, 6, 7], 5) raises "in iteration 4"
fn inLoop(x: Tensor[N], n) ↦ loop total ≔ 0 for t < n do total + (t > 0) · x[t − 1]

-- > constant([5, 6]) gives 5
fn constant(x: Tensor[N]) ↦ lagged(x, 0) + lagged(x, 1)
def lagged(x, k) ≔ (k > 0) · x[k − 1]

-- An update of no position is always an error.
-- > updated([5, 6], 2) raises "index 2 "
fn updated(x: Tensor[N], i) ↦ let x[i] += (i < N) · 1 in x

-- A read in a loop may also be needed after it, on a condition that the loop decides.
-- > after([5, 6], 1, 2) gives 6
-- > after([5, 6], 2, 2) raises "index 2 "
fn after(x: Tensor[N], i, n) ↦
  let total ≔ loop total ≔ 0 for t < n do total + (t > 0) · x[i] in if total > 0 then x[i] else 0

-- A loop's body runs only where its test holds, though it may read what the test reads.
-- > leading([5, 6]) gives (11, 11, [1, 1])
-- > leading([5, -1, 7]) gives (5, 5, [1, 0, 0])
fn leading(x: Tensor[N]) ↦
  let (t, total, seen) ≔ loop t ≔ 0, total ≔ 0, seen ≔ zeros(x) while t < N ∧ x[t] > 0 do
    let seen[t] ≔ require(x[t] < 9, 1, "too large") in (t + 1, total + x[t], seen)
  in (total, summed(x, 0, 0), seen)
def summed(x, t, total) ≔ if t ≥ rows(x) ∨ x[t] ≤ 0 then total else summed(x, t + 1, total + x[t])

-- > fromOutside([5, 6], 2) gives 3
-- > fromOutside([5, 6], -1) raises "index -1 "
fn fromOutside(x: Tensor[N], i) ↦ let y ≔ x[i] in loop s ≔ 0 while s < 3 do s + 1 + (i < N) · y

-- > readFirst([5, 6], 2) gives 11
-- > readFirst([5, 6], 3) raises "index 2 "
fn readFirst(x: Tensor[N], n) ↦ added(x, n, 0, 0)
def added(x, n, t, total) ≔ let y ≔ x[t] in if t ≥ n then total else added(x, n, t + 1, total + y)

-- A read that gives a loop its count is checked, though the loop then makes no iteration.
-- > bounded([1, 1], 1) gives (1, 1)
-- > bounded([1, 1], 2) raises "index 2 "
fn bounded(x: Mask[N], i) ↦ (loop t ≔ 0 while t < x[i] do t + 1, upTo(x, 0, 0))
-- > recurring([1, 1], 2) raises "index 2 "
fn recurring(x: Mask[N], i) ↦ upTo(x, i, 0)
def upTo(x, i, t) ≔ if t ≥ x[i] then t else upTo(x, i, t + 1)

-- > neverRun([5, 6], 9) gives 1
fn neverRun(x: Tensor[N], i) ↦ loop s ≔ 1 for t < 0 do s + x[i + t]

-- A read under a mask is no error where nothing uses what is made of it.
def _totalAndChanges(v: Tensor[T]) ≔ (sum(v), [(t + 1 < T) · v[t + 1] − v[t] for t < T])
fn totalAlone(v) ↦ let (total, changes) ≔ _totalAndChanges(v) in total
fn shapeAlone(x: Tensor[N]) ↦ zeros([(t > 0) · x[t − 1] for t < N])
fn unusedChoice(x: Tensor[N]) ↦ let y ≔ if range(N) > 0 then x[range(N) − 1] else 0 in 7
fn unusedProduct(x: Tensor[N]) ↦ let y ≔ (range(N) > 0) @ x[range(N) − 1] in 7
fn usedBesideUnused(x: Tensor[N], i) ↦ let y ≔ (i < N) · x[i] in x[i]

-- > totalAlone([1, 2, 4]) gives 7
-- > shapeAlone([1, 2]) gives [0, 0]
-- > unusedChoice([1, 2]) gives 7
-- > unusedProduct([1, 2]) gives 7
-- > usedBesideUnused([1, 2], 2) raises "index 2 is not a position"

-- A condition that a later loop decides takes nothing from the mask that drops a read.
def _grown(x, n) ≔ loop z ≔ x for t < n do z + 1
fn chosenLater(x: Tensor[N], i) ↦ let y ≔ (i < N) · x[i] in if _grown(0, i) > 0 then y else 9
fn weighedLater(x: Tensor[N], n) ↦
  let y ≔ [(t + 1 < N) · x[t + 1] for t < N] in (_grown(x, n) > 2) @ y
fn unmaskedLater(x: Tensor[N], i) ↦ let y ≔ x[i] in if _grown(0, i) > 0 then y else 9

-- > chosenLater([5, 6], 2) gives 0
-- > chosenLater([5, 6], 1) gives 6
-- > chosenLater([5, 6], 0.5) raises "0.5"
-- > weighedLater([1, 2, 4], 1) gives 4
-- > unmaskedLater([5, 6], 2) raises "index 2 is not a position"

-- A read may be written again, with no mask, in a place that is not reached.
fn besideEmptySum(x: Tensor[N], i, n) ↦ (i < N) · x[i] + sum(x[i] for k < n)
fn besideEmptyLoop(x: Tensor[N], n) ↦
  let i ≔ range(N) − 1 in ((i ≥ 0) · x[i], loop s ≔ x for t < n do s + x[i])
fn besideOtherBranch(x: Tensor[N], i, c) ↦
  (i < N) · x[i] + (if c then loop s ≔ 1 for t < 3 do loop q ≔ s for u < t do q · x[i] else 0)
fn inTwoSums(x: Tensor[N], i, c, n) ↦
  if c then (x > 5) @ [(i < N) · x[i] for j < N] else sum(1 + (i < N) · x[i] for k < n)

-- > besideEmptySum([5, 6], 2, 0) gives 0
-- > besideEmptySum([5, 6], 2, 1) raises "index 2 "
-- > besideEmptyLoop([5, 6], 0) gives ([0, 5], [5, 6])
-- > besideEmptyLoop([5, 6], 1) raises "index -1 "
-- > besideOtherBranch([5, 6], 2, 0) gives 0
-- > besideOtherBranch([5, 6], 2, 1) raises "index 2 "
-- > inTwoSums([5, 6], 2, 0, 3) gives 3

-- A mask may drop all that a counted loop or a derivative has made of a read.
fn afterLoop(x: Tensor[N], least) ↦
  (range(N) ≥ least) · [loop z ≔ 1 for k < 3 do 2 · z + x[t − 1] for t < N]
fn afterInnerLoop(x: Tensor[N]) ↦
  loop s ≔ 0 for t < 3 do 1 + (s > 0) · (loop z ≔ 0 for k < 2 do z + x[t − 1])
fn afterDerivative(x: Tensor[N], w, least) ↦
  let s ≔ fixedPoint(z ↦ z / 2 + w, 0) in [(t ≥ least) · ∂ (x[t − 1] · s) / ∂ w for t < N]
fn byItsOwnResult(x: Tensor[N], i) ↦ let z ≔ loop z ≔ 0 for t < 3 do z + t · x[i] in (z > 0) · z

-- > afterLoop([5, 6], 1) gives [0, 43]
-- > afterLoop([5, 6], 0) raises "index -1 "
-- > afterInnerLoop([5, 6, 7]) gives 13
-- > afterDerivative([5, 6], 1, 1) nears [0, 10]
-- > afterDerivative([5, 6], 1, 0) raises "index -1 "
-- > byItsOwnResult([5, 6], 2) raises "index 2 "

-- A loop with a test might never end without the value, so only an `if` around it will do.
fn afterSearch(x: Tensor[N], i) ↦ (i < N) · (loop z ≔ 0 while z < 20 do z + x[i])
fn afterInnerSearch(x: Tensor[N], i) ↦
  (i < N) · (loop s ≔ x[i] for t < 2 do loop z ≔ 0 while z < 20 do z + s)
fn aroundSearch(x: Tensor[N], i) ↦
  let y ≔ x[i] in if i < N then loop z ≔ 0 while z < 20 do z + y else 0

-- > afterSearch([5, 6], 2) raises "index 2 "
-- > afterInnerSearch([5, 6], 2) raises "index 2 "
-- > aroundSearch([5, 6], 2) gives 0
