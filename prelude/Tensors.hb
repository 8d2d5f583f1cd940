-- Everyday tools: grids, joining and interpolation, and functions that need care in floating point.
--
-- A function of a number works entry by entry, and one of a vector works on each vector along the
-- last axis.
open Prelude.Internal.Checks
open Prelude.Internal.Series

-- n evenly spaced numbers, of which the first and the last are exactly those given.
def spaced(first: Scalar, last: Scalar, n: Scalar) ≔
  let step ≔ (last − first) / (n − 1) in
  [if i = 0 then first else if i = n − 1 then last else first + i · step for i < n]

-- The n × n matrix with ones on its diagonal, as a mask.
def identity(n: Scalar) ≔ [i = j for i < n, j < n]

-- The rows of x, and then the rows of y, which must be as long. To add one row, pass `[row]`.
def joined(x, y) ≔
  let both ≔ [if i < rows(x) then x[i] else y[i − rows(x)] for i < rows(x) + rows(y)] in
  let size(z) ≔ rows(flattened(z)) in
  require(size(both) = size(x) + size(y), both,
          "joined: the rows of x and y differ in shape; to add one row, write `joined(x, [row])`")

-- The rows of x, last first.
def reversed(x) ≔ [x[rows(x) − 1 − i] for i < rows(x)]

-- x, limited to the range from `low` to `high`. It is an error if `low` is above `high`.
def clipped(x, low, high) ≔
  require(¬(low > high), min(max(x, low), high),
          "clipped(x, low, high): low must not be above high")

-- Linear interpolation at x between the points (xs[i], ys[i]), as `np.interp` does it. xs must be
-- sorted. Beyond its ends the result is constant. It takes time in proportion to ln(N).
def interpolated(xs: Tensor[N], ys: Tensor[N], x) ≔
  let xs ≔ require(N > 0, xs, "there are no points to interpolate") in
  let xs ≔ require(_rises(xs), xs, "interpolated: xs must not fall or be NaN") in
  batched(x ↦ if x < xs[0] then ys[0] else if x ≥ xs[N − 1] then ys[N − 1]
              else _between(xs, ys, _segment(xs, x), x), x)

-- As `interpolated`, but beyond each end the line goes straight on, through the last two points.
def extended(xs: Tensor[N], ys: Tensor[N], x) ≔
  let xs ≔ require(N > 0, xs, "there are no points to interpolate") in
  let xs ≔ require(_rises(xs), xs, "extended: xs must not fall or be NaN") in
  batched(x ↦ _between(xs, ys, _segment(xs, x), x), x)

-- How many of xs are below x, as `np.searchsorted` gives it. xs must not fall, and x must not be
-- NaN. It takes time in proportion to ln(N).
def searched(xs: Tensor[N], x) ≔
  let xs ≔ if N = 0 then xs else require(_rises(xs), xs, "searched: xs must not fall or be NaN") in
  batched(x ↦ _countBelow(xs, x), x)

-- 1 / (1 + exp(−x)), which rises from 0 to 1. Far from 0, it and its derivative keep their digits.
def sigmoid(x) ≔ (if x < 0 then _fading(x) else 1) / (1 + _fading(x))

-- ln(1 + exp(x)): a smooth `max(x, 0)`, whose derivative is `sigmoid`. Nothing overflows.
def softplus(x) ≔ (x ≥ 0) · x + log1p(_fading(x))

-- ln(sum(exp(x))) over the last axis: a smooth maximum. The greatest entry is taken out first, so
-- nothing overflows. Entries of −inf count for nothing.
def logSumExp(x) ≔ batched(_logSumExp, x)

-- Chances in proportion to exp(x), over the last axis. An entry of −inf gets 0, and entries of inf
-- share everything. A vector that is all −inf has no such chances, and gives NaN.
def softmax(x) ≔ batched(_softmax, x)

-- The logarithm of `softmax`, which stays finite where that rounds to 0.
def logSoftmax(x) ≔ batched(_logSoftmax, x)

-- −sum(p · ln(p)) over the last axis: how uncertain a row of chances is, in nats. A chance of 0
-- adds nothing. A derivative by anything that moves it from 0 is infinite, and may be given as NaN.
-- A chance that stays at 0, as a softmax's does for a forbidden action, spoils no derivative. It is
-- an error if a row is no distribution.
def entropy(p) ≔
  let (mass, lowest) ≔ (sum(p), least(p)) in
  let p ≔ require(_isDistribution(mass, lowest) ∨ lowest ≠ lowest, p,
                  "entropy: a row is no distribution: it sums to {} and its least entry is {}",
                  mass, lowest) in
  sum(if p ≤ 0 then slopedAs(zeros(p), _ ↦ _steeply(p)) else 0 − p · ln(p))

-- ln|Γ(x)|, so ln(n!) is lnGamma(n + 1). It is inf at 0, −1, −2, …
def lnGamma(x) ≔
  let mirrored ≔ if abs(x) < 10 then _lnGammaSmall(abs(x)) else _lnGammaLarge(abs(x)) in
  if x ≥ 0 then mirrored
  else if x = floor(x) then inf
  else ln(π) − ln(−x) − ln(abs(sin(π · (x − round(x))))) − mirrored  -- Euler's reflection

-- The chance that a standard normal draw is below x. It keeps its digits far into the lower tail,
-- so write the chance of being above x as normalBelow(−x).
def normalBelow(x) ≔
  -- The chance is an integral over t of x · exp(−(x² + t²) / 2) / (x² + t²). The midpoint rule,
  -- with steps of h, gets that right to the last bit but for a logistic term that its poles add.
  let (x, h) ≔ (clipped(x, −40, 40), 11 / 16) in
  let height(t) ≔ exp(−t² / 2) / (x² + t²) in
  let poles ≔ if abs(x) < 2 · π / h then 1 / (1 + exp(−2 · π / h · x)) else x > 0 in
  poles − h / π · x · _series(k ↦ height((k + 0.5) · h), 13) · _bell(x)

def _rises(xs: Tensor[N]) ≔ least(xs[i] ≤ xs[i + 1] for i < N − 1) ∧ xs[0] = xs[0]

-- exp(−|x|), whose derivative at 0 is that on the right.
def _fading(x) ≔ exp(if x < 0 then x else −x)

-- The answer is from `count` to count + left.
def _countBelow(xs: Tensor[N], x): Index ≔
  let x ≔ require(x = x, x, "searched: x is NaN") in
  let (count, left) ≔
    loop count ≔ 0, left ≔ N while left > 0 do
      let half ≔ floor(left / 2) in
      (if xs[count + half] < x then clipped(count + (left − half), 0, N) else count, half)
  in count

-- The last j with xs[j] ≤ x, short of the end, by bisection. It is among the `width` from j on.
-- Clipping changes nothing here or above, but shows the compiler that integers will do.
def _segment(xs: Tensor[N], x) ≔
  let (j, width) ≔
    loop j ≔ 0, width ≔ N − 1 while width > 1 do
      let half ≔ floor(width / 2) in
      let middle ≔ clipped(j + half, 0, N − 1) in
      (if xs[middle] ≤ x then middle else j, width − half)
  in j

-- An infinite height makes the line from the left NaN, so then look from the right.
def _between(xs: Tensor[N], ys, j, x) ≔
  let k ≔ min(j + 1, N − 1) in
  let slope ≔ (ys[k] − ys[j]) / (xs[k] − xs[j]) in
  let height ≔ ys[j] + slope · (x − xs[j]) in
  if height = height ∨ x ≠ x then height
  else if x = xs[j] ∨ ys[j] = ys[k] then ys[j]
  else ys[k] + slope · (x − xs[k])

-- The greatest entry's term is 1. Leaving it to `log1p` keeps the digits of the others.
def _logSumExp(x: Tensor[N]) ≔
  let top ≔ frozen(most(x)) in
  if abs(top) < inf then
    let best ≔ argmax(x) in top + log1p(sum(exp(x[k] − top) − (k = best) for k < N))
  else most(x)

-- The derivatives of −p · ln(p) where p is 0. A plain pole would give NaN at every factor of 0, even
-- one that holds p still.
def _steeply(p) ≔
  if _isLinear(p) then sqrt(p − frozen(p))
  else if _staysAtZero(p) ∨ least(flattened(p)) > 0 then 0
  else _undefinedBy(p, zeros(p))

def _softmax(x: Tensor[N]) ≔
  let odds ≔ if most(x) = inf then x = inf else exp(x − frozen(most(x))) in odds / sum(odds)

def _logSoftmax(x: Tensor[N]) ≔
  let top ≔ frozen(most(x)) in
  if top = inf then ln(_softmax(x)) else (x − top) − _logSumExp(x − top)

-- Taylor's series gives lnGamma(2 + e) for |e| ≤ 1/2, and Γ(x + 1) = x · Γ(x) leads on to x.
def _lnGammaSmall(x) ≔
  let n ≔ round(x) in
  let e ≔ x − n in
  let nearTwo ≔ e · _powerSeries(−e, k ↦ _zetaExcess[k] / (k + 1), rows(_zetaExcess)) in
  let passed(k) ≔ if k < n then k + e else 1 in
  if n < 2 then nearTwo − ln(if n = 0 then x · (1 + x) else x)
  else nearTwo + ln(passed(2) · passed(3) · passed(4) · passed(5) · passed(6) · passed(7)
                    · passed(8) · passed(9))

-- 1 − γ, where γ is Euler's constant, and then 1 − ζ(k) for k = 2, 3, …, where ζ is Riemann's.
def _zetaExcess ≔
  [0.42278433509846713, −0.6449340668482264, −0.2020569031595943, −0.08232323371113819,
   −0.03692775514336993, −0.01734306198444914, −0.008349277381922827, −0.00407735619794434,
   −0.002008392826082214, −9.94575127818085e-4, −4.9418860411946e-4, −2.4608655330805e-4,
   −1.227133475785e-4, −6.12481350587e-5, −3.0588236307e-5, −1.5282259409e-5, −7.637197638e-6,
   −3.81729326e-6, −1.9082127e-6, −9.53962e-7, −4.76933e-7, −2.3845e-7, −1.1922e-7, −5.961e-8,
   −2.98e-8, −1.49e-8, −7.5e-9]

def _lnGammaLarge(x) ≔ (x − 0.5) · (ln(x) − 1) + (ln(2 · π) − 1) / 2 + _stirlingError(x)

-- exp(−x² / 2). Rounding x² would cost three digits at x = 38, so split off a part that squares
-- exactly.
def _bell(x) ≔
  let coarse ≔ round(16 · x) / 16 in
  exp(−(x − coarse) · (x + coarse) / 2) · exp(−coarse² / 2)
