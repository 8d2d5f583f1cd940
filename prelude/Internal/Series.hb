-- Polynomials and series. Each has a constant number of terms, so it compiles to plain arithmetic
-- and works entry by entry.

-- term(0) + … + term(n − 1), added from the last, which is usually the least.
def _series(term, n) ≔ _seriesFrom(0, term, n)

def _seriesFrom(k, term, n) ≔ if k = n − 1 then term(k) else term(k) + _seriesFrom(k + 1, term, n)

-- factor(0) + factor(1) · x + factor(2) · x² + … with n terms, by Horner's rule.
def _powerSeries(x, factor, n) ≔ _horner(0, x, factor, n)

def _horner(k, x, factor, n) ≔
  if k = n − 1 then factor(k) else factor(k) + x · _horner(k + 1, x, factor, n)

-- factors[0] + factors[1] · x + factors[2] · x² + …
def _polynomial(x, factors) ≔ _powerSeries(x, k ↦ factors[k], rows(factors))

-- What ln(n!) has beyond Stirling's n ln(n) − n + ln(2π n) / 2, to the last bit from n = 10.
def _stirlingError(n) ≔
  _polynomial(1 / n², [1 / 12, −1 / 360, 1 / 1260, −1 / 1680, 1 / 1188, −691 / 360360, 1 / 156]) / n
