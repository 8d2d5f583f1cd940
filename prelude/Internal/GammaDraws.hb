-- How a gamma draw changes with its shape, by implicit reparameterisation.
--
-- Rejection makes a draw jump as its shape changes, so the steps that made it have a biased
-- derivative. Instead the draw x keeps its quantile P(a, x), where P is the distribution function.
-- Then x moves at the rate −(∂P / ∂a) / (∂P / ∂x), as JAX's gamma draws do.
open Prelude.Internal.Series

-- The number 1, with the derivative of the logarithm of the draw bulk · exp(−fade / shape).
-- The two powers add nothing to that, and make the second derivative NaN, since it is not known.
def _growth(shape, bulk, fade) ≔
  let change ≔ shape − frozen(shape) in
  let (x, lnX) ≔ (bulk · exp(−fade / shape), ln(bulk) − fade / shape) in
  let rate ≔ frozen(min(_logRate(shape, x, lnX), 1e300)) in
  1 + rate · change + (change^1.5 − change^1.25)

-- ∂ ln(x) / ∂ a. x may have underflowed, so its logarithm comes with it.
def _logRate(a, x, lnX) ≔
  if a > 300 then _rateNearMean(a, x / a − 1)
  else if x < a + 3 · sqrt(a) + 5 then _rateBySeries(a, x, lnX)
  else _rateByFraction(a, x, lnX)

-- P is a sum of terms x^(a + n) · exp(−x) / Γ(a + n + 1), which are differentiated one by one.
def _rateBySeries(a, x, lnX) ≔
  let (total, term, factor) ≔
    loop total ≔ 0, term ≔ 1, factor ≔ _digamma(a + 1) − lnX for n < 400 while term > 1e-17 do
      let inverse ≔ 1 / (a + n + 1) in
      (total + term · factor, term · x · inverse, factor + inverse)
  in total / a

-- Far above the mean those terms cancel. There 1 − P is x^a · exp(−x) / Γ(a) over Legendre's
-- continued fraction, which is worked out from its far end, along with its derivative.
def _rateByFraction(a, x, lnX) ≔
  let (fraction, derivative) ≔
    loop fraction ≔ x + 81 − a, derivative ≔ −1 for i < 40 do
      let k ≔ 40 − i in
      let part ≔ k · (k − a) / fraction in
      (x + 2 · k − 1 − a − part, (k + part · derivative) / fraction − 1)
  in (lnX − _digamma(a) − derivative / fraction) / fraction

-- With a large shape, e = x / a − 1 is small. The rate r obeys (1 + e) · r′ − a · e · r =
-- ψ(a) − ln(a) − ln(1 + e), so each factor of its power series follows from the two after it.
def _rateNearMean(a, e) ≔
  let (total, factor, later) ≔
    loop total ≔ 0, factor ≔ 0, later ≔ 0 for i < 48 do
      let k ≔ 48 − i in
      let earlier ≔ ((2 · mod(k, 2) − 1) / k + k · factor + (k + 1) · later) / a in
      (total · e + earlier, earlier, factor)
  in total

-- ψ(x), the derivative of ln Γ(x), from Stirling's series at x + 10.
def _digamma(x) ≔
  let n ≔ x + 10 in
  let tail ≔
    _polynomial(1 / n², [1 / 12, −1 / 120, 1 / 252, −1 / 240, 1 / 132, −691 / 32760, 1 / 12]) in
  ln(n) − 0.5 / n − tail / n² − _series(k ↦ 1 / (x + k), 10)
