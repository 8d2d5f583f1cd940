-- Two `for`s of one length and depth have the same index in the compiler. What is known of one
-- must not be applied to the other.

-- The first row of t is needed, though it is only read where m holds in another row.
-- > underCondition([[1, 2], [3, 4]], [0, 1]) gives [[0, 0], [9, 21]]
fn underCondition(y: Tensor[N, N], m: Mask[N]) ↦
  let t ≔ cumulate([[sum(y[i, k] for k < N) + 0 · exp(y[i, j]) for j < N] for i < N]) in
  [[if m[i] then sum(t[j]) else 0 for j < N] for i < N]

-- Splitting the sum by its tests of k must leave the same test in t, which is [[1, 1], [0, 2]].
-- > betweenBins([1, 2], [0, 1], [1, 0]) gives [5, 5]
fn betweenBins(x: Tensor[N], g: Index[N], h: Index[N]) ↦
  let t ≔ cumulate([[(g[n] = k) · x[n] for n < N] for k < N]) in
  [sum(((g[n] = k) · x[n] + (h[n] = k) · x[n]) · t[n, n] for n < N) for k < N]

-- The update in t is made whatever m says, so t is [6, 13].
-- > sameUpdate([1, 2], [0, 1]) gives [[1, 2], [14, 7]]
fn sameUpdate(x: Tensor[N], m: Mask[N]) ↦
  let t ≔ cumulate([most(let y ≔ x in let y[i] += 5 in y) for i < N]) in
  [if m[i] then (let y ≔ x in let y[i] += 5 in let y[0] += t[i] in y) else x for i < N]

-- The greatest count is found with N − 1 for the outer i, but not for that of n, which is 1.
-- > shiftedCount([1, 2]) gives [1, 5]
fn shiftedCount(x: Tensor[N]) ↦
  let n ≔ argmax(sin(i) for i < N) in
  [sum(round(exp(sin(k))) · x[i] - k for k < i + n) for i < N]

-- The powers of 2 become a table within the loop. They are 1, 2 and 8, though m[2] fails.
-- > tableInLoop([11, 0, 22], [0, 1, 0]) gives [0, 17, 0]
fn tableInLoop(x: Tensor[N], m: Mask[N]) ↦
  let power ≔ (c, j) ↦ 2 ^ sum(m[j] · c + k + 1 for k < j) in
  let mean ≔ c ↦ [power(c, j) / sum(power(c, l) for l < N) for j < N] @ x in
  [if m[i] then (loop c ≔ x[i] for t < 1 do mean(c)) else 0 for i < N]

-- The product y @ x has rows for j, but none for the i around the loop.
-- > productInLoop([[1, 2], [3, 4]], [1, 1]) gives [[3, 7], [6, 14]]
fn productInLoop(y: Tensor[N, N], x: Tensor[N]) ↦
  let scaled ≔ v ↦ [most(sum(y[j, k] · x[k] for k < N) · v[l] for l < N) for j < N] in
  [loop v ≔ x + i for t < 1 do scaled(v)[range(N)] for i < N]

-- No x[j] is a bound that k could step past, as j is unknown outside the sum. 0 reaches 2 in four
-- steps, 1.5 in one, and 3 reaches 4 in two.
-- > untilListed([0, 1.5, 3], [2, 4, -1]) gives [4, 1, 2]
fn untilListed(starts: Tensor[N], x: Tensor[N]) ↦ [stepsToAny(starts[i], 0, x) for i < N]
fn stepsToAny(k, steps, x: Tensor[N]) ↦
  if sum(k = x[j] for j < N) > 0 then steps else stepsToAny(k + 0.5, steps + 1, x)

-- But the x[i] of the `for` around the loop is one. From 0, k meets no entry before 1, and meets
-- just 1 before 2.
-- > untilOwn([1, 2]) gives [0, 1]
-- > untilOwn([1, 2.25]) raises "can never meet its base case"
fn untilOwn(x: Tensor[N]) ↦ [entriesMet(0, 0, x[i], x) for i < N]
fn entriesMet(k, met, last, x: Tensor[N]) ↦
  if k = last then met else entriesMet(k + 0.5, met + sum(k = x[j] for j < N), last, x)
