-- Dense dynamic programs.
open Prelude.Tensors

-- The greatest worth that fits in each room up to `room`.
fn knapsack(sizes: Index[N], worths: Tensor[N], room) ↦
  loop best ≔ [0 for c < room + 1] for (size, worth) in (sizes, worths) do
    [if c ≥ size then max(best[c], best[c − size] + worth) else best[c] for c < room + 1]

fn knapsackBySlices(sizes: Index[N], worths: Tensor[N], room) ↦
  loop best ≔ [0 for c < room + 1] for (size, worth) in (sizes, worths) do
    let best[size:] ≔ max(best[size:], best[: room + 1 − size] + worth) in best

fn editDistance(a: Index[N], b: Index[M]) ↦
  (loop above ≔ range(M + 1) for i < N do
     let (last, row) ≔ scan left ≔ i + 1 for j < M do
       let d ≔ min(min(left, above[j + 1]) + 1, above[j] + (a[i] ≠ b[j])) in (d, d)
     in joined([i + 1], row))[M]

fn editDistanceByCells(a: Index[N], b: Index[M]) ↦
  (loop d ≔ [if i = 0 then j else if j = 0 then i else 0 for i < N + 1, j < M + 1]
   for 1 ≤ i < N + 1 do
     loop d ≔ d for 1 ≤ j < M + 1 do
       let d[i, j] ≔ least([d[i − 1, j] + 1, d[i, j − 1] + 1, d[i − 1, j − 1] + (a[i − 1] ≠ b[j − 1])])
       in d)[N, M]

-- The likeliest states of a hidden Markov model, from the logarithms of its tables.
fn viterbi(moves: Tensor[S, S], emits: Tensor[S, K], seen: Index[T]) ↦
  let (score, back) ≔ scan score ≔ [0 for s < S] for y in seen do
    ([most(score[r] + moves[r, s] for r < S) + emits[s, y] for s < S],
     [argmax(score[r] + moves[r, s] for r < S) for s < S]) in
  let (first, path) ≔ scan s ≔ argmax(score) for row in reversed(back) do (row[s], s) in
  (most(score), reversed(path))

-- Backward induction: the values at the start, and the best actions with 1, 2, … steps left.
fn induction(p: Tensor[S, A, S], r: Tensor[S, A], horizon) ↦
  scan v ≔ [0 for s < S] for t < horizon do
    let q ≔ r + p @ v in (most(q), argmax(q))

fn inductionByIndices(p: Tensor[S, A, S], r: Tensor[S, A], horizon) ↦
  scan v ≔ [0 for s < S] for t < horizon do
    let q(s, a) ≔ r[s, a] + sum(p[s, a, s'] · v[s'] for s' < S) in
    ([most(q(s, a) for a < A) for s < S], [argmax(q(s, a) for a < A) for s < S])

-- Floyd and Warshall's shortest paths.
fn shortest(lengths: Tensor[N, N]) ↦
  loop d ≔ lengths for k < N do [min(d[i, j], d[i, k] + d[k, j]) for i < N, j < N]

-- Held and Karp's shortest tour. Bit j of a set says that it holds city j, and city N − 1 is home.
fn tour(d: Tensor[N, N]) ↦
  let has(set, j) ≔ mod(floor(set / 2^j), 2) = 1 in
  let best ≔ loop best ≔ [inf for set < 2^(N − 1), j < N − 1] for 1 ≤ set < 2^(N − 1) do
    let best[set] ≔
      [if ¬has(set, j) then inf
       else if set = 2^j then d[N − 1, j]
       else least(best[set − 2^j, k] + d[k, j] for k < N − 1) for j < N − 1] in
    best
  in least(best[2^(N − 1) − 1, j] + d[j, N − 1] for j < N − 1)
