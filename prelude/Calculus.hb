-- Roots and extremes, in an interval or by Newton's method, and descent by Adam.
--
-- `rootBetween` and `bestBetween` search for one number, and need only the values of f.
--
-- `rootOf` and `minimised` use Newton's method. f is a smooth function, such as `x ↦ x² − a`, and x
-- is where the search starts: a scalar, a tensor, or a record or a tuple of them. A search ends
-- when the residual is within tol and falling quickly, and Newton's step is so short that even a
-- repeated root is within tol. So a small f is not taken for 0. A search also ends where rounding
-- in f or its derivatives hides the rest of the way. Otherwise it raises, and says why. With N
-- unknowns, a step takes N derivatives and N³ more operations.
--
-- You can differentiate a root or an extreme, to any order, by any name that f reads. That uses the
-- implicit function theorem, so the search is not stored. The point must be isolated. If it is not,
-- make it a constant with `frozen`.
open Prelude.Internal.Intervals

-- A number from lo to hi that is within tol of where f changes sign. f must have opposite signs at
-- the ends, or be 0 at one. It may jump, but a root at a jump has no derivative, and asking for one
-- is an error. So is closing in on a pole, as in 1 / x. A smooth f is called about ten times, and
-- any other about as often as by bisection.
def rootBetween(f, lo: Scalar, hi: Scalar, tol: Scalar ≔ 1e-8): Scalar ≔
  let (lo, hi, tol) ≔ _checkedInterval(lo, hi, tol) in
  let height(x) ≔ _number(f(x)) in
  let (root, width) ≔ frozen(_signChange(height, lo, hi, tol)) in
  slopedAs(root, root ↦
    _asRoot(height, root, 4 · width + 1e-7 · min(hi − lo, 1 + abs(root)), (isSmooth, x) ↦
      require(isSmooth, x, "rootBetween: f jumps or is flat at {}, so it has no derivative", x)))

-- Returns (x, f(x)) for the x from lo to hi at which f is greatest. f must rise to one peak and
-- then fall. The peak may be a corner, or at an end. f may be −inf on either side, to forbid a
-- choice. x is within tol of the peak, or so near that rounding cannot tell their heights apart. At
-- a smooth peak that is about 7 digits. If x is at an end, its derivative is that of the end. If it
-- is at a jump, asking for its derivative is an error.
--
-- f may be level on either side, as profit is at a price that nobody pays. The peak is then sought
-- among 75 points, which spread over the interval and close in on its ends, to a millionth of it.
--
-- If f has several peaks, x may be a lower one. It is at least as high as every point that was
-- tried, and those include the two that lie a millionth of the interval inside its ends. To find
-- the highest, search each part of the interval and take the best.
def bestBetween(f, lo: Scalar, hi: Scalar, tol: Scalar ≔ 1e-8): (Scalar, Scalar) ≔
  let (lo, hi, tol) ≔ _checkedInterval(lo, hi, tol) in
  let height(x) ≔ _number(f(x)) in
  let (x, top, width) ≔ frozen(_peak(height, lo, hi, tol)) in
  slopedAs((x, top), found ↦
    let (x, top) ≔ found in
    let near ≔ 3 · width + 1e-9 · abs(x) + 1e-12 · (hi − lo) in
    -- Smooth or not, a peak moves as does the point at which f is equally high a little either way.
    let aside ≔ frozen(min(width + 1e-6 · min(hi − lo, abs(x) + 1e-3 · (hi − lo)),
                           min(x − lo, hi − x) / 2)) in
    let moved ≔
      if x − lo ≤ min(near, hi − x) then x + (lo − frozen(lo))
      else if hi − x ≤ near then x + (hi − frozen(hi))
      else _asRoot(v ↦ height(v − aside) − height(v + aside), x, 2 · aside + width, (isSmooth, x) ↦
        require(isSmooth, x, "bestBetween: f jumps or is flat at {}, so it has no derivative", x)) in
    (moved, if top > −inf then height(moved) else top))

-- An x at which every entry of f(x) is 0. f gives as many entries as it takes.
def rootOf(f, x, tol: Scalar ≔ 1e-8) ≔
  let residual(v) ≔ flattened(f(reshaped(v, x))) in
  let newton(v, _) ≔ let r ≔ residual(v) in (r, ∂ r / ∂ v, 1, 0) in
  let judged(v) ≔ let size ≔ _size(residual(v)) in (size, size) in
  let (root, step, size, isFound, isAtEdge, _) ≔
    _searched(residual, newton, judged, flattened(x), tol) in
  let root ≔ require(isFound ∧ ¬isAtEdge, root,
                     "rootOf found no root within tol: it stopped where f is {} from 0, with a Newton step of {}",
                     size, step) in
  reshaped(_implicit(root, residual, newton), x)

-- A local minimum of f, which gives one number. If f does not curve there, as x^4 does not at 0,
-- the point is only checked against its two neighbours along one line.
def minimised(f, x, tol: Scalar ≔ 1e-8) ≔
  let height(v) ≔ _number(f(reshaped(v, x))) in
  let gradient(v) ≔ ∂ height(v) / ∂ v in
  let newton(v, leastDamping) ≔
    let g ≔ gradient(v) in
    let hessian ≔ ∂ g / ∂ v in
    let (curvature, damping) ≔ _convex(hessian, g, leastDamping) in
    (g, curvature, damping ≤ 1e-6, [hessian[i, i] = 0 for i < rows(g)])
  in
  let judged(v) ≔ let h ≔ height(v) in (h, _size(∂ h / ∂ v)) in
  let (best, step, size, isFound, _, slowly) ≔
    _searched(gradient, newton, judged, flattened(x), tol) in
  -- Where f does not curve, a point may be level and yet no minimum. So look a little to each side.
  let reach ≔ 1e-3 · (1 + _size(best)) + 200 · step in
  let aside ≔ if _size(slowly) > 0 then reach · slowly / _size(slowly) else zeros(best) in
  let isBeaten ≔ frozen(
    if ¬isFound ∨ _size(slowly) = 0 then 0
    else let heights ≔ [height(best + (k − 1) · aside) for k < 3] in
         most(heights < heights[1] − 1e-13 · abs(heights[1])) > 0) in
  let best ≔ require(isFound ∧ ¬isBeaten, best,
                     "minimised found no minimum within tol: it stopped at a slope of {}, with a Newton step of {}; if both are tiny, that is a saddle or a peak",
                     size, step) in
  reshaped(_implicit(best, gradient, newton), x)

-- One step of Adam (Kingma and Ba, 2015) down a gradient. Returns (x, moments). `moments` is the
-- pair of running means of the gradient and of its square, which decay by beta1 and beta2 a step.
-- It starts as 0, or as (0, 0). t counts the steps already taken, from 0, as a loop does. Each
-- entry moves by about `rate`, whatever its units. x may be any nest of records and tuples.
def adamStep(x, gradient, moments, t: Scalar, rate, beta1: Scalar ≔ 0.9, beta2: Scalar ≔ 0.999,
             eps: Scalar ≔ 1e-8) ≔
  let decays ≔ require(0 ≤ beta1 ∧ beta1 < 1 ∧ 0 ≤ beta2 ∧ beta2 < 1 ∧ eps ≥ 0, (beta1, beta2),
                       "adamStep needs beta1 and beta2 from 0 to below 1, and eps from 0, but has {}, {} and {}",
                       beta1, beta2, eps) in
  let (mean, square) ≔ decays · moments + (1 − decays) · (gradient, gradient²) in
  let steps ≔ require(t ≥ 0, t + 1, "adamStep: t counts from 0, but is {}", t) in
  -- The means start at 0, so divide each by the weight that it has gathered.
  let (drift, power) ≔ (mean, square) / (1 − decays^steps) in
  let spread ≔ if power = 0 then 0 else sqrt(power) in
  (x − rate · drift / (spread + eps), (mean, square))

def _number(x: Scalar) ≔ x

def _size(v) ≔ max(most(abs(v)), 0)

-- This much keeps rounding from moving a minimum along a direction in which f is level.
def _firstDamping ≔ 1e-12

-- newton(v, leastDamping) gives the residual, its matrix of derivatives, whether v is a fit place
-- to stop, and along which axes f does not curve.
-- judged(v) gives the height, which must fall, and the size of the residual.
-- `isAtEdge` says that the search only ran into the edge of f's domain. `slowly` is a direction in
-- which the residual seems to have no slope, or is 0.
def _searched(residualAt, newton, judged, start, tol) ≔
  let tol ≔ require(tol ≥ 0, tol, "tol must be at least 0, but is {}", tol) in
  let (v, lowest, step, residual, first, isFit, isAtEdge, slowly, damping, goesOn) ≔
    loop v ≔ start, lowest ≔ inf, last ≔ zeros(start), residual ≔ zeros(start), first ≔ inf,
         isFit ≔ 0, isAtEdge ≔ 0, slowly ≔ zeros(start), damping ≔ _firstDamping, goesOn ≔ 1
    for iteration < 500 while goesOn do
      let (residual, slopes, isFit, isFlat) ≔ newton(v, damping) in
      let size ≔ _size(residual) in
      let step ≔ if size = 0 then residual else _divided(residual, _pinned(residual, slopes)) in
      let lowest ≔ if iteration = 0 then let (height, _) ≔ judged(v) in height else lowest in
      let first ≔ if iteration = 0 then size else first in
      let (next, lowest, left, hasMoved, hasLeft) ≔ _shortened(judged, v, step, lowest, size) in
      -- A step is short where f is steep, too. But only near a root does it divide f by e or more.
      let isFalling ≔ left ≤ size / exp(1) ∨ size ≤ tol · first in
      -- A root that is repeated m times is m steps away, and 500 iterations reach none with m > 64.
      let isDone ≔ isFit ∧ 64 · _size(step) ≤ tol ∧ size ≤ tol ∧ isFalling in
      let isSlow ≔ size / 5 < left ∧ left < size / exp(1) ∧ _size(step) > 1e-13 · _size(v) in
      let slowly ≔ if isSlow then step else (size = 0) · isFlat · cos(positions(v)) in
      -- Steps that repeat are no rounding. They follow a faint curve, which damping would hide.
      let repeats ≔ _size(step − last) < 0.6 · _size(step) in
      (next, lowest, step, residual, first, isFit,
       hasLeft ∧ ¬isFalling ∧ _size(step) > 1e-15 · _size(v), slowly,
       if repeats ∧ size ≤ tol then max(damping / 10, 1e-16) else damping, hasMoved ∧ ¬isDone)
  in
  let (size, step) ≔ (_size(residual), _size(step)) in
  let isClose ≔
    if step ≤ tol + 1e-15 · _size(v) then 1
    else if ¬(size ≤ tol) then 0
    else if step ≤ 1e-3 · (1 + _size(v)) then 1
    else _isRounding(residual, residualAt, v)
  in frozen((v, step, size, isFit ∧ isClose ∧ ¬goesOn ∧ abs(lowest) < inf, isAtEdge, slowly))

-- Where the slopes vanish, Newton's step says nothing. A residual that is only rounding is dwarfed
-- by that of a point nearby, whatever the scale of f.
def _isRounding(residual, residualAt, v) ≔
  let nearby ≔ v + 1e-5 · (1 + abs(v)) · cos(positions(v)) in
  least(abs(residual) ≤ 1e-4 · abs(residualAt(nearby))) > 0

-- Halve a step until it helps. Near a minimum, rounding hides the fall in height, and there it is
-- enough that the residual halves. The last result says that some step left the domain of f.
def _shortened(judged, v, step, lowest, size) ≔
  let (next, height, left, step, helps, hasLeft) ≔
    loop next ≔ v, height ≔ lowest, left ≔ size, step ≔ step, helps ≔ 0, hasLeft ≔ 0
    while ¬helps ∧ _size(step) < inf ∧ most(v − step ≠ v) > 0 do
      let (height, left) ≔ judged(v − step) in
      -- A step that leaves the domain of f is no error. It is just too long.
      let (height, left) ≔ if height = height ∧ left = left then (height, left) else (inf, inf) in
      let isNear ≔ _size(step) ≤ 1e-6 · (1 + _size(v)) ∨ height ≤ lowest + 1e-14 · abs(lowest) in
      (v − step, height, left, step / 2, height < lowest ∨ (isNear ∧ left < size / 2),
       hasLeft ∨ height = inf)
  in if helps then (next, min(height, lowest), left, helps, hasLeft)
     else (v, lowest, size, helps, hasLeft)

-- An equation that has reached a repeated root exactly has no derivatives, so it holds its unknown.
def _pinned(residual: Tensor[N], slopes: Tensor[N, N]) ≔
  let isIdle ≔ residual = 0 ∧ most(abs(slopes)) = 0 in
  [slopes[i, j] + (i = j ∧ isIdle[i]) for i < N, j < N]

-- Newton's step. An infinite slope gives no step worth the name.
def _divided(residual: Tensor[N], slopes: Tensor[N, N]) ≔
  if ¬(_size(most(abs(slopes))) < inf) then residual · (inf − inf)
  else if N = 1 then residual / slopes[0, 0]
  else solveUnchecked(slopes, residual)

-- A Hessian with enough added to its diagonal that Newton's step leads downhill, and how much.
-- That is in units which scale with f.
def _convex(hessian: Tensor[N, N], gradient, leastDamping) ≔
  let orElse(a, b) ≔ if a = 0 then b else a in
  let whole ≔ orElse(_size(most(abs(hessian))), orElse(_size(gradient), 1)) in
  let units ≔ [orElse(abs(hessian[i, i]), orElse(_size(hessian[i]), whole)) for i < N] in
  let damped(by) ≔ [hessian[i, j] + (i = j) · (by · units[i]) for i < N, j < N] in
  let damping ≔
    loop by ≔ leastDamping for attempt < 90 while ¬_isPositive(damped(by)) do 4 · by
  in (damped(damping), damping)

-- A symmetric matrix is positive definite if Gaussian elimination meets only positive pivots.
def _isPositive(a: Tensor[N, N]) ≔
  let (rest, holds) ≔
    loop a ≔ a, holds ≔ 1 for k < N while holds do
      ([a[i, j] − a[i, k] / a[k, k] · a[k, j] for i < N, j < N], a[k, k] > 0)
  in holds

-- A root is a fixed point of Newton's step, and so has that point's derivative. The step's own
-- slope is 0 there, so the derivative settles at once.
def _implicit(root, residual, newton) ≔
  slopedAs(root, held ↦
    let (point, slopes) ≔ frozen(_polished(held, newton)) in
    fixedPoint(v ↦ v − _refined(residual(v), slopes), point, 1e300))

-- `_divided`, with a round of iterative refinement. Exchanging rows buries a small entry in the
-- rounding of the large ones, and this digs it out.
def _refined(residual, slopes) ≔
  let step ≔ _divided(residual, slopes) in step + _divided(residual − slopes @ step, slopes)

-- An entry far below tol may have no correct digit to take a derivative at. So take Newton's steps
-- while some entry has one that is large beside it, and smaller every time. Returns (v, slopes).
def _polished(root: Tensor[N], newton) ≔
  let (v, slopes, _, _) ≔
    loop v ≔ root, slopes ≔ [0 for i < N, j < N], trial ≔ root, last ≔ inf · ones(root)
    for iteration < 50 while most(last) > 0 do
      let (residual, tried, _, _) ≔ newton(trial, _firstDamping) in
      let step ≔ _refined(residual, _pinned(residual, tried)) in
      let isSound ≔ _size(step) < inf ∧ least(most(abs(tried))) > 0 in
      let goesOn ≔ isSound ∧ 1e-10 · abs(trial) < abs(step) ∧ abs(step) < 0.9 · last in
      let (v, slopes) ≔ if isSound ∨ iteration = 0 then (trial, tried) else (v, slopes) in
      (v, slopes, trial − step, goesOn · abs(step))
  in (v, slopes)
