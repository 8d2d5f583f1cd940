-- Distances between points, the raw material of kernel and nearest-neighbour methods.
--
-- A point is a row. z[M, P] holds the queries and x[N, P] the data.

-- The squared Euclidean distance from each query to each data point. It squares differences
-- rather than expanding the square, so it is never negative, is exactly 0 between equal points,
-- and stays accurate far from the origin.
def distances(z: Tensor[M, P], x: Tensor[N, P]): Tensor[M, N] ≔
  let across ≔ einsum("np->pn", x) in
  if rows(across) ≤ 8 then _byCoordinate(rows(across), einsum("mp->pm", z), across, 0)
  else _byQuery(rows(z), z, x, 0)

-- A mask of the least entries in each row. Entries that tie are all marked.
def lowest(z: Tensor[M, N]): Tensor[M, N] ≔ z = einsum("m,mn->mn", least(z), ones(z))

-- Two ways to add up the squares without an [M, N, P] tensor. The first is the quicker for points
-- with few coordinates.
def _byCoordinate(0, z, x, sum) ≔ sum
def _byCoordinate(k, z, x, sum) ≔
  let p ≔ rows(x) − k in
  _byCoordinate(k − 1, z, x, sum + (einsum("m,n->mn", z[p], ones(x[p])) − x[p])²)

def _byQuery(0, z, x, table) ≔ table
def _byQuery(k, z, x, table) ≔
  let gap ≔ x − z[k − 1] in
  _byQuery(k − 1, z, x,
           table + einsum("m,n->mn", positions(z) = k − 1, einsum("np,np->n", gap, gap)))
