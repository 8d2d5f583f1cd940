-- Rounding, ordering and the other small builtins.

-- > rounded([0.5, 1.5, 2.5, -2.5, -0.2, nan]) gives ([0, 2, 2, -2, 0, nan], [1, 2, 3, -2, 0, nan], [1, 1, 1, -1, -1, nan])
fn rounded(x: Tensor[N]) ↦ (round(x), ceil(x), sign(x))

-- > small(1e-20) gives (1e-20, 1e-20, 1e-20)
-- > small(0.5) nears (tanh(0.5), log1p(0.5), expm1(0.5))
fn small(x) ↦ (tanh(x), log1p(x), expm1(x))

-- > ordered([[nan, 2, 1, 2], [0, inf, -inf, 0]]) gives ([[1, 2, 2, nan], [-inf, 0, 0, inf]], int64([[2, 1, 3, 0], [2, 0, 3, 1]]))
fn ordered(x: Tensor[N, M]) ↦ (sorted(x), argsort(x))

-- > marks(1, [[0], [2]]) gives ([0, 1, 0], [[[1, 0, 0]], [[0, 0, 1]]])
fn marks(one: Scalar, many: Index[N, M]) ↦ (marked(range(3), one), marked(range(3), many))
