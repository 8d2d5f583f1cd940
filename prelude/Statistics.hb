-- Summaries of a sample, given as a vector.
--
-- A summary that the sample is too small to define is NaN: the mean of no values, and the
-- variance of fewer than two.

-- The sum of the values.
def total(x: Tensor[N]): Scalar ≔ sum(x)

-- The number of values.
def count(x: Tensor[N]): Scalar ≔ N

-- The average value.
def mean(x: Tensor[N]): Scalar ≔ sum(x) / N

-- The sample variance, with divisor n − 1. It subtracts the mean before squaring, so it stays
-- accurate for data far from 0.
def variance(x: Tensor[N]): Scalar ≔ sum((x − mean(x))²) / max(N − 1, 0)

-- The sample standard deviation: the square root of `variance`.
def std(x: Tensor[N]): Scalar ≔ sqrt(variance(x))
