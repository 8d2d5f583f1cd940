-- Markov chains that stand in for the AR(1) process z′ = ρ · z + σ · e, where e is standard normal.
--
-- Each gives (grid, p): n evenly spaced values of z about 0, and the chance p[i, j] of moving from
-- grid[i] to grid[j]. Both have derivatives by ρ and σ.
open Prelude.Tensors

-- Tauchen's chain. Its grid reaches `width` long-run standard deviations on each side of 0. Each
-- value gets the chance that z′ is nearer to it than to any other.
def tauchen(n: Scalar, ρ: Scalar, σ: Scalar, width: Scalar ≔ 3) ≔
  let width ≔ require(0 < width ∧ width < inf, width,
                      "tauchen: the width must be positive and finite, but is {}", width) in
  let grid ≔ _grid(n, ρ, σ, width) in
  let border(i, j) ≔ ((grid[j] + grid[j + 1]) / 2 − ρ · grid[i]) / σ in
  -- The lesser tail keeps the digits of a small chance.
  let between(low, high) ≔
    let side ≔ if low > 0 then −1 else 1 in
    side · (normalBelow(side · high) − normalBelow(side · low)) in
  (grid, [between(if j = 0 then −inf else border(i, j − 1), if j = n − 1 then inf else border(i, j))
          for i < n, j < n])

-- Rouwenhorst's chain, whose variance and autocorrelation are exactly the process's. Prefer it when
-- ρ is near 1. Its state counts how many of n − 1 switches are on, and each switch stays as it is
-- with chance (1 + ρ) / 2.
def rouwenhorst(n: Scalar, ρ: Scalar, σ: Scalar) ≔
  let grid ≔ _grid(n, ρ, σ, sqrt(n − 1)) in
  let p ≔
    loop p ≔ [if j = 0 then 1 else 0 for i < n, j < n] for k < n − 1 do
      [let lean ≔ if k < i then ρ else −ρ in
       ((1 − lean) · p[i, j] + (j > 0) · (1 + lean) · p[i, j − 1]) / 2 for i < n, j < n]
  in (grid, p)

def _grid(n, ρ, σ, width) ≔
  let deviation ≔
    require(n ≥ 1 ∧ abs(ρ) < 1 ∧ 0 < σ ∧ σ < inf, σ / sqrt(1 − ρ²),
            "a chain needs n ≥ 1, ρ between −1 and 1, and a positive finite σ, but has {}, {} and {}",
            n, ρ, σ) in
  [width · deviation · (2 · i − (n − 1)) / max(n − 1, 1) for i < n]
