-- The linear system x = b + Q x of a chain, in memory that grows only as its states do.
--
-- Nothing here promises accuracy. The callers test what they get, and ask again for what is left.

-- Returns the function b ↦ (x, solved). entries(start, put) folds put(x, rows, columns, values)
-- over Q, and times(x) is Q x.
--
-- Cut the states into blocks, as large as a million numbers allow. If no move skips a block, as in
-- any small chain and in queues and grids, the system is solved directly. Otherwise it is iterated.
def _solver(N, entries, times) ≔
  let B ≔ _blockLength(N) in
  let blocks ≔ ceil(N / B) in
  let side(s, t) ≔ floor(t / B) − floor(s / B) + 1 in
  let skips ≔ if blocks ≤ 2 then 0
              else entries(0, (n, s, t, q) ↦ n + sum(q > 0 ∧ abs(side(s, t) − 1) > 1)) in
  let blank ≔ [0 for i < blocks, j < 3, s < B, t < B] in
  let factors ≔
    if skips > 0 then blank
    else _factored(entries(blank, (Q, s, t, q) ↦
      let Q[floor(s / B), (q > 0) · side(s, t), mod(s, B), mod(t, B)] += q in Q)) in
  b ↦ if skips > 0 then _iterated(times, b) else (_substituted(factors, b), 1)

def _blockLength(N) ≔ max(min(N, floor(1e6 / N)), 1)

-- Whether `_solver` is sure to be direct for N states, if no move goes further than `jump`.
def _isDirect(N, jump) ≔ jump ≤ _blockLength(N) ∨ N ≤ 2 · _blockLength(N)

-- Q[i, 0], Q[i, 1] and Q[i, 2] lead from block i to the one before, to itself and to the one after.
-- Eliminate the blocks in order, and put in Q[i, 1] the visits that it makes before it first leaves
-- for a later one. The slight excess keeps rounding from making a block singular.
def _factored(Q: Tensor[M, 3, B, B]) ≔
  let unit ≔ marked(range(B), range(B)) in
  loop Q ≔ Q for i < M do
    let back ≔ if i = 0 then zeros(unit)
               else einsum("st,tu,uv->sv", Q[i, 0], Q[i − 1, 1], Q[i − 1, 2]) in
    let Q[i, 1] ≔ solveUnchecked((1 + 1e-14) · unit − Q[i, 1] − back, 1 · unit) in Q

def _substituted(Q: Tensor[M, 3, B, B], b: Tensor[N]) ≔
  let times(matrix, x) ≔ einsum("st,t->s", matrix, x) in
  let x ≔ [(i · B + s < N) · b[i · B + s] for i < M, s < B] in
  let x ≔ loop x ≔ x for i < M do
    let x[i] ≔ times(Q[i, 1], if i = 0 then x[i] else x[i] + times(Q[i, 0], x[i − 1])) in x in
  let x ≔ loop x ≔ x for j < M − 1 do
    let i ≔ M − 2 − j in
    let x[i] += times(Q[i, 1], times(Q[i, 2], x[i + 1])) in x in
  x[floor(range(N) / B), mod(range(N), B)]

-- Van der Vorst's BiCGSTAB is quick however slow the chain, but it can break down. Plain sweeps
-- cannot, so they take over then.
def _iterated(times, b) ≔
  let size ≔ most(abs(b)) in
  let (x, left) ≔ _stabilised(x ↦ x − times(x), b / size) in
  let (x, left) ≔ if left < 1e-3 then (x, left) else _swept(times, b / size) in
  (size · x, left < 1e-3)

-- Returns x with f(x) near b, and the most by which it misses. The recurrence drifts from the truth
-- if it passes through large numbers, so it is abandoned then.
def _stabilised(f, b: Tensor[N]) ≔
  let probe ≔ uniform(0, range(N)) in
  let (x, left, direction) ≔
    loop x ≔ zeros(b), left ≔ b, direction ≔ b
    for i < 1000 + N while 1e-10 < most(abs(left)) ∧ most(abs(left)) < 1e11 do
      let pushed ≔ f(direction) in
      let alpha ≔ sum(probe · left) / sum(probe · pushed) in
      let half ≔ left − alpha · pushed in
      let turned ≔ f(half) in
      let omega ≔ sum(turned · half) / (sum(turned²) + 1e-300) in
      let next ≔ half − omega · turned in
      let beta ≔ sum(probe · next) / sum(probe · left) · alpha / omega in
      (x + alpha · direction + omega · half, next, next + beta · (direction − omega · pushed))
  in (x, most(abs(left)))

-- b + Q b + Q² b + …, for as long as the terms shrink fast enough to finish in a million sweeps.
def _swept(times, b: Tensor[N]) ≔
  let (x, term) ≔
    loop x ≔ b, term ≔ b
    for i < 1e6 + N while 1e-10 < most(abs(term)) ∧ sum(abs(term)) ≤ N · exp((N − i) / 5e4) do
      let next ≔ times(term) in (x + next, next)
  in (x, most(abs(term)))
