-- A straight line through noisy points, by least squares.

open Prelude.Multivariate

-- The predictors: a column of ones for the intercept, and t for the slope.
def design(t) ≔ [[1, x] for x in t]

-- The intercept, the slope, and the share of y's variance that the line explains.
fn line(t: Tensor[N], y: Tensor[N]) ↦
  let b ≔ coefficients(design(t), y) in
  (b[0], b[1], 1 − variance(residuals(design(t), y)) / variance(y))
