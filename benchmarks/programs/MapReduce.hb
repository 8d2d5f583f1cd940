-- The nearest centre to each point, as in a step of k-means.
fn nearest(points: Tensor[N, D], centres: Tensor[K, D]) ↦
  [argmin(sum((points[n, d] − centres[k, d])² for d < D) for k < K) for n < N]

-- The potential at each place of some charges on a line, softened at short range.
fn potential(places: Tensor[N], sources: Tensor[M], charges: Tensor[M]) ↦
  [sum(charges[j] / sqrt(1 + (places[i] − sources[j])²) for j < M) for i < N]

-- The shortest route between each pair of towns, by way of at most one other.
fn shortened(distance: Tensor[N, N]) ↦
  [least(distance[i, k] + distance[k, j] for k < N) for i < N, j < N]

-- The sum of each row, where the rows lie end to end in one vector.
fn rowSums(first: Index[S], count: Index[S], terms: Tensor[E]) ↦
  [sum(terms[first[s] + k] for k < count[s]) for s < S]

-- Each cell becomes the mean of its four neighbours, and those beyond the edge count as 0.
fn smoothed(u: Tensor[N, M]) ↦
  [((i > 0) · u[i − 1, j] + (i < N − 1) · u[i + 1, j]
    + (j > 0) · u[i, j − 1] + (j < M − 1) · u[i, j + 1]) / 4 for i < N, j < M]

-- The best mean of v over each state's actions, whose successors lie anywhere.
fn gathered(chance: Tensor[S, A, K], next: Index[S, A, K], v: Tensor[S]) ↦
  [most(sum(chance[s, a, k] · v[next[s, a, k]] for k < K) for a < A) for s < S]
