-- Distances between points, the raw material of kernel and nearest-neighbour methods.
--
-- A point is a row. z[M, P] holds the queries and x[N, P] the data.

-- The squared Euclidean distance from each query to each data point. It squares differences
-- rather than expanding the square, so it is never negative, is exactly 0 between equal points,
-- and stays accurate far from the origin.
def distances(z: Tensor[M, P], x: Tensor[N, P]): Tensor[M, N] ≔
  -- Neither way makes an [M, N, P] tensor. The first is the quicker for few coordinates.
  if P ≤ 8 then loop table ≔ 0 for p < P do table + [z[m, p] − x[n, p] for m < M, n < N]²
  else
    loop table ≔ [0 for m < M, n < N] for m < M do
      let gaps ≔ x − z[m] in
      let table[m] ≔ einsum("np,np->n", gaps, gaps) in table

-- A mask of the least entries in each row. Entries that tie are all marked.
def lowest(z: Tensor[M, N]): Tensor[M, N] ≔
  let bottom ≔ least(z) in [z[m, n] = bottom[m] for m < M, n < N]
