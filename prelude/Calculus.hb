-- Roots and extremes, in an interval or by Newton's method, and descent by Adam.
--
-- `rootBetween` and `bestBetween` search for one number, and need only the values of f.
--
-- `rootOf` and `minimised` use Newton's method. f is a smooth function, such as `x ↦ x² − a`, and x
-- is where the search starts: a scalar, a tensor, or a record or a tuple of them. A search ends
-- when Newton's step and the residual are both within tol, or when rounding stops its progress and
-- one of them is. Otherwise it raises, and says why. With N unknowns, a step takes N derivatives
-- and N³ more operations.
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
  let newton(v) ≔ let r ≔ residual(v) in (r, ∂ r / ∂ v, 1) in
  let judged(v) ≔ let size ≔ _size(residual(v)) in (size, size) in
  let (root, step, size, isFound) ≔ _searched(newton, judged, flattened(x), tol) in
  let root ≔ require(isFound, root,
                     "rootOf found no root within tol: it stopped where f is {} from 0, with a Newton step of {}",
                     size, step) in
  reshaped(_implicit(root, residual, newton), x)

-- A local minimum of f, which gives one number.
def minimised(f, x, tol: Scalar ≔ 1e-8) ≔
  let height(v) ≔ _number(f(reshaped(v, x))) in
  let gradient(v) ≔ ∂ height(v) / ∂ v in
  let newton(v) ≔
    let g ≔ gradient(v) in
    let (curvature, damping) ≔ _convex(∂ g / ∂ v) in (g, curvature, damping ≤ 1e-6)
  in
  let judged(v) ≔ let h ≔ height(v) in (h, _size(∂ h / ∂ v)) in
  let (best, step, size, isFound) ≔ _searched(newton, judged, flattened(x), tol) in
  let best ≔ require(isFound, best,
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

-- newton(v) gives the residual, its matrix of slopes, and whether v is a fit place to stop.
-- judged(v) gives the height, which must fall, and the size of the residual.
def _searched(newton, judged, start, tol) ≔
  let tol ≔ require(tol ≥ 0, tol, "tol must be at least 0, but is {}", tol) in
  let (v, lowest, step, size, isFit, goesOn) ≔
    loop v ≔ start, lowest ≔ inf, step ≔ inf, size ≔ inf, isFit ≔ 0, goesOn ≔ 1
    for iteration < 500 while goesOn do
      let (residual, slopes, isFit) ≔ newton(v) in
      let size ≔ _size(residual) in
      let step ≔ if size = 0 then residual else _divided(residual, slopes) in
      let lowest ≔ if iteration = 0 then let (height, _) ≔ judged(v) in height else lowest in
      let (next, lowest, hasMoved) ≔ _shortened(judged, v, step, lowest, size) in
      let isDone ≔ isFit ∧ _size(step) ≤ tol ∧ size ≤ tol in
      (next, lowest, _size(step), size, isFit, hasMoved ∧ ¬isDone)
  in
  let isClose ≔ step ≤ tol + 1e-15 · _size(v) ∨ size ≤ tol in
  frozen((v, step, size, isFit ∧ isClose ∧ ¬goesOn ∧ abs(lowest) < inf))

-- Halve a step until it helps. Near a minimum, rounding hides the fall in height, and there it is
-- enough that the residual halves.
def _shortened(judged, v, step, lowest, size) ≔
  let (next, height, step, helps) ≔
    loop next ≔ v, height ≔ lowest, step ≔ step, helps ≔ 0
    while ¬helps ∧ _size(step) < inf ∧ most(v − step ≠ v) > 0 do
      let (height, left) ≔ judged(v − step) in
      -- A step that leaves the domain of f is no error. It is just too long.
      let (height, left) ≔ if height = height ∧ left = left then (height, left) else (inf, inf) in
      let isNear ≔ _size(step) ≤ 1e-6 · (1 + _size(v)) ∨ height ≤ lowest + 1e-14 · abs(lowest) in
      (v − step, height, step / 2, height < lowest ∨ (isNear ∧ left < size / 2))
  in if helps then (next, min(height, lowest), helps) else (v, lowest, helps)

-- Newton's step. An infinite slope gives no step worth the name.
def _divided(residual: Tensor[N], slopes: Tensor[N, N]) ≔
  if ¬(_size(most(abs(slopes))) < inf) then residual · (inf − inf)
  else if N = 1 then residual / slopes[0, 0]
  else solveUnchecked(slopes, residual)

-- A Hessian with enough added to its diagonal that Newton's step leads downhill, and how much.
def _convex(hessian: Tensor[N, N]) ≔
  let unit(i) ≔ if hessian[i, i] = 0 then 1 else abs(hessian[i, i]) in
  let damped(by) ≔ [hessian[i, j] + (i = j) · (by · unit(i)) for i < N, j < N] in
  let damping ≔
    loop by ≔ 1e-12 for attempt < 80 while ¬_isPositive(damped(by)) do 4 · by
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
    let (_, slopes, _) ≔ frozen(newton(held)) in
    fixedPoint(v ↦ v − _divided(residual(v), slopes), held, 1e300))
