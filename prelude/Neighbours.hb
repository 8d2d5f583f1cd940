-- Prediction from the nearest examples.
--
-- z[M, P] holds the queries and x[N, P] the examples, one point in each row. The examples' classes
-- are one-hot rows of g[N, K], as `marked` makes them, and their numeric targets are y[N].
-- Exactly k examples count for each query. Ties of distance or of votes go to the lowest index.
-- It is an error if k is not a whole number from 1 to N, if a distance is NaN, or if a
-- neighbour's is infinite.

open Prelude.Kernels

-- For each query, the fraction of its k nearest examples that is in each class.
def knnShares(z: Tensor[M, P], x: Tensor[N, P], g: Tensor[N, K], k: Scalar): Tensor[M, K] ≔
  einsum("mn,nk->mk", _nearest(z, x, k), g) / k

-- For each query, the commonest class among its k nearest examples, as a one-hot.
def knnClassify(z: Tensor[M, P], x: Tensor[N, P], g: Tensor[N, K], k: Scalar): Tensor[M, K] ≔
  marked(range(K), argmax(knnShares(z, x, g, k)))

-- For each query, the mean target of its k nearest examples.
def knnRegress(z: Tensor[M, P], x: Tensor[N, P], y: Tensor[N], k: Scalar): Tensor[M] ≔
  einsum("mn,n->m", _nearest(z, x, k), y) / k

-- For each query, the class whose examples have the nearest mean, as a one-hot. A class with no
-- examples is never chosen.
def centroidPredict(z: Tensor[M, P], x: Tensor[N, P], g: Tensor[N, K]): Tensor[M, K] ≔
  let sizes ≔ sum(row for row in g) in
  let centroids ≔ [sum(x[n, p] · g[n, c] for n < N) / sizes[c] for c < K, p < P] in
  let d ≔ if sizes > 0 then distances(z, centroids) else inf in
  let d ≔ require(least(d) < inf, d, "query {} is at distance {} from the nearest centroid",
                  positions(z), least(d)) in
  marked(range(K), argmin(d))

-- One value for each row of d, repeated along that row.
def _along(v, d: Tensor[M, N]) ≔ [v[m] for m < M, n < N]

-- The mask [M, N] of each query's k nearest examples: all that are nearer than the k-th, and as
-- many of those at its distance as there is room for.
def _nearest(z, x, k) ≔
  let k ≔ require(k = floor(k) ∧ 1 ≤ k ∧ k ≤ rows(x), k,
                  "k is {}, but must be a whole number from 1 to {}, the number of examples",
                  k, rows(x)) in
  let d ≔ distances(z, x) in
  let low ≔ require(least(d) ≥ 0, least(d), "query {} has a distance that is NaN", positions(z)) in
  let kth ≔ _kthLeast(d, k, low, most(d)) in
  let edge ≔ _along(require(kth < inf, kth, "query {} has a neighbour at infinite distance",
                            positions(z)), d) in
  let room ≔ k − sum(d < edge) in
  d < edge ∨ (d = edge ∧ cumulate(d = edge) ≤ _along(room, d))

-- The k-th least entry of each row, which lies between its entries `low` and `high`. Each step
-- moves one of them across a cut. A small k steps up from `low`, and a large k halves the range.
def _kthLeast(d, k, low, high) ≔
  let (low, high) ≔
    loop low ≔ low, high ≔ high while most(low < high) > 0 do
      let middle ≔ low + (high − low) / 2 in
      let cut ≔ if k > 16 ∧ middle < high then middle else low in
      let within ≔ d ≤ _along(cut, d) in
      let enough ≔ sum(within) ≥ k in
      let below ≔ if k > 16 then most(within · d) else low in
      (if enough then low else least(if within then inf else d), if enough then below else high)
  in low
