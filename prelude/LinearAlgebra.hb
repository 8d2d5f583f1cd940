-- Products of vectors and matrices, square systems of equations, and determinants.
--
-- The operator `·` multiplies entry by entry. The products here are contractions: each is one
-- `einsum`, which sums over the letter that its result leaves out.

-- The matrix product a b.
def mul(a: Tensor[M, K], b: Tensor[K, N]): Tensor[M, N] ≔ einsum("mk,kn->mn", a, b)

-- A matrix times a vector: the columns of x, weighted by b and added up.
def apply(x: Tensor[N, P], b: Tensor[P]): Tensor[N] ≔ einsum("np,p->n", x, b)

-- The matrix with its rows as columns.
def transpose(a: Tensor[M, N]): Tensor[N, M] ≔ einsum("mn->nm", a)

-- The inner product of two vectors.
def dot(a: Tensor[N], b: Tensor[N]): Scalar ≔ einsum("n,n->", a, b)

-- The matrix of every product a[m] · b[n].
def outer(a: Tensor[M], b: Tensor[N]): Tensor[M, N] ≔ einsum("m,n->mn", a, b)

-- The x with a x = b, where b is a vector, or a matrix with one right side in each column.
-- It is an error if a is singular, or so nearly that x may have fewer than three good digits.
def solve(a: Tensor[N, N], b) ≔ solveLinear(a, b)

-- The lower triangular l with l lᵀ = a. It is an error unless a is positive definite, and symmetric
-- to five digits. Its two triangles are averaged, so a derivative by a is symmetric.
def cholesky(a: Tensor[N, N]): Tensor[N, N] ≔
  let even ≔ [require(abs(a[i, j] − a[j, i]) ≤ 1e-5 · (abs(a[i, i]) + abs(a[j, j])),
                      (a[i, j] + a[j, i]) / 2,
                      "cholesky: the matrix must be finite and symmetric, but has {} at [{}, {}] and {} at [{}, {}]",
                      a[i, j], i, j, a[j, i], j, i) for i < N, j < N] in
  transpose(
    loop upper ≔ zeros(a) for k < N do
      let row ≔ even[k] − einsum("i,ij->j", [upper[i, k] for i < N], upper) in
      let pivot ≔ require(row[k] > 0, row[k],
                          "cholesky: the matrix is not positive definite: pivot {} is {}", k, row[k]) in
      let upper[k] ≔ (range(N) ≥ k) · row / sqrt(pivot) in upper)

-- The logarithm of the absolute value of the determinant. The determinant itself would often
-- overflow. For a singular matrix this is −inf, or a large negative number if rounding hides that
-- it is singular.
def lnDet(a: Tensor[N, N]): Scalar ≔
  -- Crout's elimination with partial pivoting. Step k writes one row of `upper`, and one column of
  -- the lower factor as a row of `lower`, so a derivative needs a tape of only N² numbers.
  let (lower, upper, isFree, total) ≔
    loop lower ≔ zeros(a), upper ≔ zeros(a), isFree ≔ range(N) ≥ 0, total ≔ 0 for k < N do
      let column ≔ [a[i, k] for i < N] − einsum("j,ji->i", [upper[j, k] for j < N], lower) in
      let best ≔ argmax(if isFree then abs(column) else −1) in
      let pivot ≔ column[best] in
      let upper[k] ≔ a[best] − einsum("i,ij->j", [lower[i, best] for i < N], upper) in
      let isFree ≔ isFree ∧ range(N) ≠ best in
      let lower[k] ≔ (isFree ∧ pivot ≠ 0) · column / pivot in
      (lower, upper, isFree, total + ln(abs(pivot)))
  in total
