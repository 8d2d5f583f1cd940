-- Searches of an interval, for a change of sign and for a peak.
--
-- f may be a whole solver, so each search calls it in one place only, even for the ends.

def _checkedInterval(lo, hi, tol) ≔
  require(lo ≤ hi ∧ hi − lo < inf ∧ tol ≥ 0, (lo, hi, tol),
          "a search needs finite ends lo ≤ hi and a tol from 0, but has {}, {} and {}", lo, hi, tol)

-- Chandrupatla's method, which interpolates where f looks smooth and otherwise bisects. Returns
-- (root, width), where the sign changes within that width of the root. a is the latest point, the
-- sign changes between a and b, and c is the point that was last dropped.
--
-- The sign changes at a pole too, but there |f| rises as the search closes in. While it does, the
-- search goes on past tol, to tell a pole from a steep hump.
def _signChange(f, lo, hi, tol) ≔
  let (a, b, c, fa, fb, fc, rises, x, goesOn) ≔
    loop a ≔ lo, b ≔ lo, c ≔ lo, fa ≔ 0, fb ≔ 0, fc ≔ 0, rises ≔ 0, x ≔ lo, goesOn ≔ 1
    for n < 2200 while goesOn do
      let y ≔ f(x) in
      let y ≔ require(y = y, y, "rootBetween: f is NaN at {}", x) in
      let keeps ≔ n ≥ 2 ∧ (y < 0) = (fa < 0) in
      let (a, b, c, fa, fb, fc) ≔ if keeps then (x, b, a, y, fb, fa) else (x, a, b, y, fa, fb) in
      let rises ≔ (n ≥ 2 ∧ abs(fa) > 1.2 · abs(fc)) · (rises + 1) in
      let (width, margin) ≔ (abs(b − a), (rises = 0) · tol / 2 + 2.3e-16 · abs(a)) in
      -- Interpolation can crawl, so from the fiftieth step on there is only bisection.
      let share ≔ if 2 ≤ n ∧ n < 50 then _rootShare(a, b, c, fa, fb, fc) else 0.5 in
      let next ≔ a + (b − a) · min(max(share, margin / width), 1 − margin / width) in
      -- The margin alone would do, but a progress bar shows what is compared with tol.
      let isWide ≔ (width > tol ∨ rises > 0) ∧ width > 2 · margin in
      let isOpen ≔ (fa < 0) ≠ (fb < 0) ∧ isWide ∧ next ≠ a ∧ next ≠ b in
      (a, b, c, fa, fb, fc, rises, if n = 0 then hi else next,
       y ≠ 0 ∧ (n = 0 ∨ isOpen) ∧ rises < 100)
  in
  let a ≔ require(rises < 12, a, "rootBetween: f changes sign at a pole near {}, not at a root", a) in
  require(fa = 0 ∨ (fa < 0) ≠ (fb < 0),
          (if abs(fa) ≤ abs(fb) then a else b, (fa ≠ 0) · abs(b − a)),
          "rootBetween: f must change sign, but is {} at {} and {} at {}", fb, lo, fa, hi)

-- How far from a to b inverse quadratic interpolation puts the root, or 1/2 if that is not safe.
def _rootShare(a, b, c, fa, fb, fc) ≔
  let (across, up) ≔ ((a − b) / (c − b), (fa − fb) / (fc − fb)) in
  if up² < across ∧ (1 − up)² < 1 − across then
    fa / (fb − fa) · fc / (fb − fc) + (c − a) / (b − a) · fa / (fc − fa) · fb / (fc − fb)
  else 0.5

-- Brent's method, which steps to the top of a parabola where that is safe and otherwise by the
-- golden section. Returns (x, f(x), width). The peak is between a and b, and x, w and v are the
-- three best points so far. Unlike Brent's, this ends by trying an end that it has closed in on,
-- and it starts by looking for a point where f is above −inf.
--
-- Two points that are far apart and equally high may lie on level ground, which does not show the
-- way to the peak. So it then probes the interval for a higher point, as it does from −inf.
--
-- Last, it tries a point just inside each end, since f may not be defined at the end itself. If one
-- is higher, f has another peak, and the search goes on from there.
def _peak(f, lo, hi, tol) ≔
  let first ≔ lo + _golden · (hi − lo) in
  let (nearLo, nearHi) ≔ (lo + 1e-6 · (hi − lo), hi − 1e-6 · (hi − lo)) in
  let (s, u, sides, probes, isAside, goesOn) ≔
    loop s ≔ {a ≔ lo, b ≔ hi, x ≔ first, w ≔ first, v ≔ first, fx ≔ −inf, fw ≔ −inf, fv ≔ −inf,
              step ≔ 0, earlier ≔ 0, loIsNew ≔ 1, hiIsNew ≔ 1},
         u ≔ first, sides ≔ 0, probes ≔ 0, isAside ≔ 0, goesOn ≔ 1
    for n < 10000 while goesOn do
      let isEnd ≔ u = lo ∨ u = hi ∨ isAside in
      let y ≔ f(u) in
      let y ≔ require(y = y ∨ isEnd, if y = y then y else −inf, "bestBetween: f is NaN at {}", u) in
      let isLevel ≔ y = s.fx ∧ y > −inf ∧ 100 · abs(u − s.x) > hi − lo in
      let probes ≔ if y > s.fx then 0 else probes + (probes > 0 ∨ isLevel) in
      let isProbing ≔ 0 < probes ∧ probes ≤ 75 in
      let s ≔ if isAside then (if y > s.fx then _restarted(s, u, y, lo, hi) else s)
              else if s.fx > −inf then _narrowed(s, u, y)
              else let s.fx ≔ y in let s.x ≔ u in let s.w ≔ u in let s.v ≔ u in s in
      let s.loIsNew ≔ s.loIsNew ∧ s.a = lo ∧ u ≠ lo in
      let s.hiIsNew ≔ s.hiIsNew ∧ s.b = hi ∧ u ≠ hi in
      let margin ≔ tol / 2 + 4.5e-16 · abs(s.x) + 1e-18 · (hi − lo) in
      let width ≔ max(s.x − s.a, s.b − s.x) in
      let isNarrow ≔ width ≤ tol ∨ width ≤ 2 · margin in
      -- Rounding would decide a much shorter step, and could cut off the side with the peak.
      let (step, earlier) ≔ _peakStep(s, max(margin, (s.b − s.a) / 10000)) in
      let s.step ≔ step in
      let s.earlier ≔ earlier in
      if s.fx = −inf ∨ isProbing then
        (s, _probe(lo, hi, if isProbing then _inner(probes − 1) else n), sides, probes, isProbing,
         isProbing ∨ n < 122 ∧ lo < hi)
      else if ¬isNarrow then (s, s.x + step, sides, probes, 0, 1)
      else if s.loIsNew ∨ s.hiIsNew then (s, if s.loIsNew then lo else hi, sides, probes, 0, 1)
      else if sides = 0 ∧ nearLo < s.x then (s, nearLo, 1, probes, 1, 1)
      else (s, nearHi, 2, probes, 1, sides < 2 ∧ s.x < nearHi)
  in (if s.fx > −inf then s.x else lo, s.fx, s.b − s.a)

def _golden ≔ (3 − sqrt(5)) / 2

-- A new search between an end and the peak that was found, since f(u) = y is higher than that.
def _restarted(s, u, y, lo, hi) ≔
  {a ≔ if u < s.x then lo else s.x, b ≔ if u < s.x then s.x else hi, x ≔ u, w ≔ u, v ≔ u,
   fx ≔ y, fw ≔ −inf, fv ≔ −inf, step ≔ 0, earlier ≔ 0, loIsNew ≔ u < s.x, hiIsNew ≔ u > s.x}

-- The state of the search, once f(u) = y is known.
def _narrowed(s, u, y) ≔
  let {a, b, x, w, v, fx, fw, fv, step, earlier, loIsNew, hiIsNew} ≔ s in
  let isBest ≔ y ≥ fx in
  let (kept, dropped) ≔ if isBest then (u, x) else (x, u) in
  let (a, b) ≔
    if dropped < kept then (dropped, b) else if dropped > kept then (a, dropped) else (a, b) in
  let (x, w, v, fx, fw, fv) ≔
    if isBest then (u, x, w, y, fx, fw)
    else if y ≥ fw ∨ w = x then (x, u, w, fx, y, fw)
    else if y ≥ fv ∨ v = x ∨ v = w then (x, w, u, fx, fw, y)
    else (x, w, v, fx, fw, fv)
  in {a, b, x, w, v, fx, fw, fv, step, earlier, loIsNew, hiIsNew}

-- The next step from x, which is at least the margin, and the one that the step after must halve.
def _peakStep({a, b, x, w, v, fx, fw, fv, step, earlier}, margin) ≔
  let (r, q) ≔ ((x − w) · (fx − fv), (x − v) · (fx − fw)) in
  let toTop ≔ ((x − v) · q − (x − w) · r) / (2 · (r − q)) in
  let room ≔ if x − a > b − x then a − x else b − x in
  let isSafe ≔ abs(earlier) > margin ∧ abs(toTop) < abs(earlier) / 2
               ∧ a < x + toTop ∧ x + toTop < b in
  let isCramped ≔ min(x + toTop − a, b − x − toTop) < 2 · margin in
  let next ≔ if ¬isSafe then _golden · room else if isCramped then sign(room) · margin else toTop in
  (if abs(next) ≥ margin then next else (if next < 0 then −margin else margin),
   if isSafe then step else room)

-- Points that close in on lo, close in on hi and spread over the interval, in turn; then its ends.
def _probe(lo, hi, n) ≔
  let k ≔ floor(n / 3) + 2 in
  if n ≥ 120 then (if n = 120 then lo else hi)
  else if mod(n, 3) = 0 then lo + 0.5^k · (hi − lo)
  else if mod(n, 3) = 1 then hi − 0.5^k · (hi − lo)
  else lo + mod(k · _golden, 1) · (hi − lo)

-- The number of the nth probe that is more than a millionth of the interval from both ends.
def _inner(n) ≔ if n < 54 then n else 3 · (n − 36) + 2

-- The root x of g, as a fixed point of Newton's step, which has the implicit derivative. If that
-- step goes beyond `reach` then g does not pass smoothly through 0, and `refusal` raises.
def _asRoot(g, x, reach, refusal) ≔
  let (y, derivative) ≔ frozen(let v ≔ x in let y ≔ g(v) in (y, ∂ y / ∂ v)) in
  let start ≔ refusal(abs(y / derivative) ≤ reach ∧ abs(derivative) < inf, x) in
  fixedPoint(v ↦ v − g(v) / derivative, start, 1e300)
