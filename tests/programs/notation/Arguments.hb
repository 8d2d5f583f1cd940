-- Named and default arguments.
def utility(c, γ ≔ 2) ≔ c^(1 − γ) / (1 − γ)

fn defaulted(c) ↦ (utility(c), utility(c, 3), utility(c, γ ≔ 3), utility(γ ≔ 3, c ≔ c))
-- > defaulted(2) gives (-0.5, -0.125, -0.125, -0.125)

-- A default reads constants, earlier parameters and their sizes, and never the caller's names.
def unit ≔ 10
def span(x: Tensor[N], low ≔ least(x), high ≔ low + unit · N) ≔ (low, high)

fn spans(x: Tensor[N], unit) ↦ (span(x), span(x, unit), span(x, high ≔ 0))
-- > spans([3, 2], 5) gives ((2, 22), (5, 25), (2, 0))

-- A parameter with no default may follow one that has.
def line(x, slope ≔ 1, offset) ≔ slope · x + offset
fn lines(x) ↦ (line(x, offset ≔ 5), line(x, 2, 5))
-- > lines(3) gives (8, 11)

-- A default is evaluated only if it is needed.
def scaled(x, by ≔ require(x > 0, 1 / x, "no default for {}", x)) ≔ x · by
fn given(x) ↦ scaled(x, 2)
fn omitted(x) ↦ scaled(x)
-- > given(-1) gives -2
-- > omitted(-1) raises "no default for -1"

-- A tail call that names its arguments, or leaves one out, is still a loop.
def total(0, sum ≔ 0, step ≔ 1) ≔ sum
def total(k, sum, step) ≔ total(sum ≔ sum + step, k ≔ k − 1)
fn totals(n) ↦ (total(n), total(n, step ≔ 10))
-- > totals(2000) gives (2000, 2009)

-- Names and defaults go with a function, and work for local ones and for builtins.
def applied(f ≔ exp, x ≔ 0) ≔ f(x)
fn functions(x) ↦
  let u ≔ utility in
  let less(a, b) ≔ a − b in
  (applied(), applied(utility, x), u(γ ≔ 3, c ≔ x), less(b ≔ 1, a ≔ x), mod(b ≔ 3, a ≔ 5 · x))
-- > functions(2) gives (1, -0.5, -0.125, 1, 1)

fn local(k) ↦
  let g(x, by ≔ k · x, p ≔ {a ≔ by, b ≔ 1}) ≔ [by, p.a, p.b] in
  let k ≔ 0 in (g(2), g(2, 7), g(2, p ≔ {b ≔ k}))
-- > local(3) gives ([6, 6, 1], [7, 7, 1], [6, 6, 0])

fn builtins(v: Tensor[4]) ↦
  (reshaped(like ≔ [[0, 0], [0, 0]], v ≔ v), fixedPoint(x ↦ floor(x / 2), tol ≔ 0, x ≔ 9))
-- > builtins([1, 2, 3, 4]) gives ([[1, 2], [3, 4]], 0)

-- A record replaces just the fields that it has, at any depth.
def settings(p ≔ {β ≔ 0.5, grid ≔ {low ≔ 0, high ≔ 1}}) ≔ flattened(p)
fn recalibrated(x) ↦ (settings(), settings({grid ≔ {high ≔ x}, β ≔ 2}))
-- > recalibrated(7) gives ([0.5, 0, 1], [2, 0, 7])

-- A doorway's defaults hold in Python.
fn solved(grid: Tensor[N], p ≔ {β ≔ 0.5, γ ≔ 2}, tol: Scalar ≔ 1e-8) ↦
  (p.β · utility(grid, γ ≔ p.γ), tol)
-- > solved([1, 2]) gives ([-0.5, -0.25], 1e-8)
-- > solved([1, 2], p={"γ": 3}) gives ([-0.25, -0.0625], 1e-8)
-- > solved([1, 2], tol=1) gives ([-0.5, -0.25], 1)
-- > batch solved([1, 2], {"γ": [2, 3]}, 0) gives ([[-0.5, -0.25], [-0.25, -0.0625]], [0, 0])

fn weighted(x: Tensor[N], w ≔ ones(x) / N, n ≔ N, cap ≔ 2 · most(x)) ↦
  (sum(w · x), [min(cap, 3 · i) for i < n])
-- > weighted([1, 3]) gives (2, [0, 3])
-- > weighted([1, 3], n=4) gives (2, [0, 3, 6, 6])
-- > weighted([1, 3], [0, 1], cap=1) gives (3, [0, 1])
-- > batch weighted([[1, 3], [1, 1]]) gives ([2, 1], [[0, 3], [0, 2]])
-- > batch weighted(zeros((0, 2)), n=3) gives (zeros(0), zeros((0, 3)))

fn chained(a, b ≔ 2 · a, p ≔ {c ≔ b + 1, d ≔ −inf}, e) ↦ [a, b, p.c, p.d, e]
-- > chained(1, e=0) gives [1, 2, 3, -inf, 0]
-- > chained(1, 5, {"d": 4}, 9) gives [1, 5, 6, 4, 9]
