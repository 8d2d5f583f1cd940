-- Each builtin, with its edge cases.

-- > contractions([[1, 2, 3], [4, 5, 6]], [1, 0, -1]) gives ([-2, -2], [[1, 4], [2, 5], [3, 6]], 21, [[14, 32], [32, 77]], -24)
-- > contractions(zeros((0, 3)), [1, 1, 1]) gives ([], zeros((3, 0)), 0, zeros((0, 0)), 0)
fn contractions(a, v) ↦
  (einsum("ij,j->i", a, v), einsum("ij->ji", a), einsum("ij->", a), einsum("ij,kj->ik", a, a),
   einsum("ij,j,ik,k,l,l->", a, v, a, v, v, [−1, 0, 2]))

-- > diagonal([[1, 2], [3, 4]]) gives ([1, 4], 5)
fn diagonal(a) ↦ (einsum("ii->i", a), einsum("ii->", a))

-- > dot([1, 2], [3, 4]) gives 11
-- > dot([1, 2], [3]) raises "`b`"
fn dot(a, b) ↦ einsum("i,i->", a, b)

-- > running([[1e16, 1, 1, -1e16], [1, 1, 1e16, -1e16]]) gives [[1e16, 1e16, 1e16, 0], [1, 2, 1e16 + 2, 2]]
fn running(x: Tensor[N, M]) ↦ cumulate(x)

-- > shapes([[nan, 1, 2], [3, 4, inf]]) gives (2, [0, 1], ones((2, 3)), zeros((2, 3)))
-- > shapes(zeros((0, 1))) gives (0, [], ones((0, 1)), zeros((0, 1)))
fn shapes(x: Tensor[N, M]) ↦ (rows(x), positions(x), ones(x), zeros(x))

-- > marks([5, 7, 5], [7, 5, 6, nan]) gives [[0, 1, 0], [1, 0, 1], [0, 0, 0], [0, 0, 0]]
fn marks(ids, v) ↦ marked(ids, v)

-- > bounds([1, 5, nan, 0], [2, 2, 0, nan]) gives ([1, 2, nan, nan], [2, 5, nan, nan])
fn bounds(a: Tensor[N], b: Tensor[N]) ↦ (min(a, b), max(a, b))

-- > extremes([[1, 3, 3], [2, nan, 9]]) gives ([3, nan], [1, nan])
-- > extremes(zeros((1, 0))) gives ([-inf], [inf])
fn extremes(x: Tensor[N, M]) ↦ (most(x), least(x))

-- > best([1, 3, 3]) gives int64(1)
-- > best([inf, 1, nan, nan]) gives int64(2)
-- > best([-inf, -inf]) gives int64(0)
-- > best([]) raises "argmax"
fn best(x: Tensor[N]) ↦ argmax(x)

-- > exact(-2.25) gives [2.25, -3, 1.5]
-- > exact(inf) gives [inf, inf, inf]
-- > exact(1e300) gives [1e300, 1e300, sqrt(1e300)]
fn exact(x) ↦ [abs(x), floor(x), sqrt(abs(x))]

-- > transcendental(0.7) nears [exp(0.7), log(0.7), sin(0.7), cos(0.7), tan(0.7), 0.7**0.7]
fn transcendental(x) ↦ [exp(x), ln(x), sin(x), cos(x), tan(x), x^x]

-- > remainder([7, -7, 7, -7, 5.5, 1, inf], [3, 3, -3, -3, 2, 0, 2]) gives [1, 2, -2, -1, 1.5, nan, nan]
fn remainder(a: Tensor[N], b: Tensor[N]) ↦ mod(a, b)

-- > wholeRemainder([0, 0, 0]) gives ([nan, nan, nan], [0, -1, 0], [1, 0, 1])
fn wholeRemainder(v) ↦ (mod(positions(v), rows(v) − 3), mod(positions(v), −2), mod(positions(v) − 1, 2))

-- > upTo(3) gives [0, 1, 2]
-- > upTo(0) gives []
-- > upTo(-1) raises "-1"
-- > upTo(1.5) raises "1.5"
fn upTo(n) ↦ range(n)

-- > where([0, 2, 0, -1, 5]) gives [1, 4]
-- > where([0, 0]) gives []
fn where(x) ↦ nonzero(x > 0)

-- > solved([[2, 1], [0, 4]], [4, 8]) nears [1, 2]
-- > batch solved([[2, 1], [0, 4]], [[4, 8], [2, 0]]) raises "b: Tensor["
fn solved(a, b) ↦ solveLinear(a, b)

-- > batch solvedVector([[2, 1], [0, 4]], [[4, 8], [2, 0]]) nears [[1, 2], [1, 0]]
fn solvedVector(a, b: Tensor[N]) ↦ solveLinear(a, b)

-- > required([[0.5, 0.5], [1, 0]]) gives [[0.5, 0.5], [1, 0]]
-- > required([[0.5, 0.5], [1, 0.25], [0, 0]]) raises "row 1 sums to 1.25"
fn required(p) ↦
  let sums ≔ einsum("ij->i", p) in require(sums = 1, p, "row {} sums to {}", positions(p), sums)

-- No rewrite drops a `require`, even when only the shape of its value is used.
-- > stillRequired([1, 2]) gives 2
-- > stillRequired([1, -2]) raises "found -2"
fn stillRequired(v: Tensor[N]) ↦ rows(require(v > 0, v, "found {}", v))

-- > alwaysFails(1) raises "it's a {braced} \\ 100%"
fn alwaysFails(x) ↦ require(0, x, "it's a {braced} \ 100%")

-- > expected(-1) gives -1
fn expected(x) ↦ expect(x > 0, x, "only under --checked")

-- > solvedForEach([[2, 1], [0, 4]], [[4, 2], [8, 0]]) nears [[1, 1], [2, 0]]
-- > solvedForEach([[1, 1], [1, 1]], [[1], [2]]) raises "singular"
-- > solvedForEach([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]], eye(3)) raises "singular"
fn solvedForEach(a, b: Tensor[N, M]) ↦ solveLinear(a, b)

-- Rounding leaves I − p a pivot that is not quite 0. Units alone are no reason to refuse.
-- > valued([[0.9, 0.1], [0.3, 0.7]], [1, 2], 1) raises "singular, to within rounding"
-- > valued([[0, 1], [0, 1]], [1, 1], 1 - 2**-30) nears [2**30, 2**30]
-- > solvedVector([[1e20, -1e20], [0, 1]], [0, 1]) nears [1, 1]
-- > solvedVector([[1, 0], [0, 1e-20]], [1, 1]) nears [1, 1e20]
fn valued(p: Tensor[S, S], r: Tensor[S], gamma: Scalar) ↦
  solveLinear([s = t for s < S, t < S] − gamma · p, r)

-- > direction([[1, 1], [1, 1 + 2**-52]], [0, 1]) nears [-1, 1]
fn direction(a, b: Tensor[N]) ↦ let x ≔ solveUnchecked(a, b) in x / most(x)

-- A factor that is the same in every term still meets each of them.
-- > repeatedFactor([inf, 1], [-1, 2], [[0, 0], [0, 0]]) gives [nan, 1]
-- > repeatedFactor([inf], [-1, 2], [[0], [0]]) gives [nan]
fn repeatedFactor(x: Tensor[A], w: Tensor[K], like: Tensor[K, A]) ↦
  einsum("ka,k->a", x + zeros(like), w)

-- A derivative that turns out not to be needed leaves nothing behind.
-- > unneeded([1, 2], 0) gives [0, 1]
fn unneeded(x: Tensor[N], i) ↦
  let slope ≔ ∂ sum(x²) / ∂ x in [if k = k ∨ slope[k] > 0 then k · frozen(x[i]) else 0 for k < N]
