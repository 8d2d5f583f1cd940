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
