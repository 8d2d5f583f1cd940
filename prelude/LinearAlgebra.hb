-- Products of vectors and matrices, and square systems of equations.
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
-- It is an error if a is singular, or so nearly that rounding swamps b.
def solve(a: Tensor[N, N], b) ≔ solveLinear(a, b)
