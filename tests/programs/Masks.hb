-- A mask's zero is strong: it removes an inf or a NaN. No other zero does.

-- > strong([inf, nan, 3], 2) gives ([0, 0, 3], [0, 0, 3], 3)
-- > strong([inf, nan, 3], 0) gives ([inf, 0, 0], [inf, 0, 0], inf)
fn strong(x: Tensor[N], i: Scalar) ↦
  let m ≔ positions(x) = i in (m · x, x · m, einsum("n,n->", m, x))

-- > weak(1, inf) gives [nan, inf, nan, inf, inf, inf]
-- > weak(0, inf) gives [inf, nan, inf, nan, nan, nan]
fn weak(c, x) ↦
  let m ≔ c > 0 in
  let (part, all) ≔ (0.9 · m, 1 · m) in
  [(1 − m) · x, part · x, (1 − c) · x, c · x, (m + 0) · x, all · x]

-- > kinds(0, nan) gives [0, 0, 0, 0, 0, 0, 0, 0]
-- > kinds(1, 5) gives [5, 5, 5, 5, 5, 5, 5, 5]
fn kinds(c, x) ↦
  let m ≔ c > 0 in
  let (n, other) ≔ (m, 2) in
  [(c ∧ c) · x, (c ∨ c) · x, (¬¬c) · x, (m · m) · x, same(m) · x, n · x,
   (if other then m else c = 1) · x, marked([1], [c])[0, 0] · x]
def same(m) ≔ m

-- > mixedBranches(1, nan) gives nan
fn mixedBranches(c, x) ↦ (if c then c < 0 else 0) · x

-- > annotated([0, -2, inf, 0.5], [nan, 1, 2, 3]) gives ([0, 1, 1, 1], [0, 1, 2, 3], 3)
fn annotated(m: Mask[N], x: Tensor[N]) ↦ (m + 0, m · x, einsum("n->", m))

-- > annotatedHelper([0, 7], [inf, 2]) gives [0, 2]
fn annotatedHelper(flags: Tensor[N], x: Tensor[N]) ↦ kept(flags, x)
def kept(m: Mask[N], x) ≔ m · x

-- > outer([1, 0], [0, 1], [[nan, 2], [inf, nan]]) gives [[0, 2], [0, 0]]
fn outer(a: Mask[N], b: Mask[M], x: Tensor[N, M]) ↦ einsum("i,j->ij", a, b) · x

-- > summed([0, 0], inf) gives nan
-- > summed([1, 1], 3) gives 6
fn summed(m: Mask[N], x: Scalar) ↦ einsum("n->", m) · x

-- > countedPastAByte(ones(300)) gives (300, 300, 300)
fn countedPastAByte(m: Mask[N]) ↦ (einsum("n->", m), einsum("n,n->", m, m), most(cumulate(m)))

-- > asNumbers(1, 1) gives [2, 0, -1, 1, 1, 1]
-- > asNumbers(0, 1) gives [1, -1, 0, 0, 0, 1]
fn asNumbers(a: Mask, b: Mask) ↦ [a + b, a − b, −a, a / b, min(a, b), max(a, b)]

-- > product([[1, 0], [0, 0], [1, 1]], [[1, 2], [inf, nan]]) gives [[1, 2], [0, 0], [inf, nan]]
fn product(m: Mask[I, J], x: Tensor[J, K]) ↦ einsum("ij,jk->ik", m, x)

-- > probabilityZero([1, 0], [2, inf]) gives nan
fn probabilityZero(w, x) ↦ einsum("n,n->", w, x)

-- > throughALoop(2, 0, inf) gives 0
-- > throughALoop(3, 0, inf) gives inf
fn throughALoop(k, c: Scalar, x: Scalar) ↦ flipped(k, c > 0) · x
def flipped(0, m) ≔ m
def flipped(k, m) ≔ flipped(k − 1, ¬m)

-- A mask removes the whole product that it stands in.
-- > entropy([0.5, 0.5, 0]) nears (log(2), [log(2) - 1, log(2) - 1, 0])
fn entropy(p: Tensor[A]) ↦ let h ≔ −sum((p > 0) · p · ln(p)) in (h, ∂ h / ∂ p)

-- > anywhere(0, inf) gives [0, 0, 0, 0, 0, 0, 0, 0]
-- > anywhere(1, 2) gives [4, 4, 4, -4, -4, 1, 1, 4]
fn anywhere(m: Mask, x: Scalar) ↦
  [m · x · x, x · m · x, x · (x · m), −m · x · x, −(m · x) · x, m · x / x, m / x · x, x · m · m · x]

-- > noProduct(0, 0) gives [nan, nan, nan, nan]
fn noProduct(m: Mask, x: Scalar) ↦ [m / x, −m / x / x, x / m · x, x / (m · x)]

-- Each mask broadcasts against the others, and the numbers round as they are written.
-- > crossed([1, 0], [[1, 0], [1, 1]], 0.1) gives [[0.1 * 3 / 7, 0], [0.1 * 3 / 7, 0]]
fn crossed(a: Mask[N], b: Mask[M, N], x: Scalar) ↦ a · x · b · 3 / 7

-- A product goes on through `@`.
-- > information([0.5, 0.5, 0]) nears 0.6931471805599453
fn information(p: Tensor[N]) ↦ −(p > 0) · p @ ln(p)

-- > meanOfAllowed([[1, 0], [0.5, 0.5]], [2, -inf]) gives ([2, -inf], [2, -inf])
-- > meanOfAllowed([[1, 0], [0.5, 0.5]], [2, 4]) gives ([2, 3], [2, 3])
fn meanOfAllowed(p: Tensor[S, S], v: Tensor[S]) ↦
  let columns ≔ [p[s, t] for t < S, s < S] in ((p > 0) · p @ v, v @ ((columns > 0) · columns))

-- > meansOfAllowed([[1, 0], [0.5, 0.5]], [[2, 1], [-inf, 3]]) gives [[2, 1], [-inf, 2]]
fn meansOfAllowed(p: Tensor[S, S], q: Tensor[S, A]) ↦ (p > 0) · p @ q
