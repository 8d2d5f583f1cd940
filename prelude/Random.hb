-- Draws from the common distributions, each a pure function of its parameters and a seed.
--
-- Give every draw a seed of its own, as in `normalFrom(subseed(seed, t))`. Draws that share a seed
-- move together, even if their parameters differ. The scalar draws work entry by entry, and so
-- need a seed for each entry: `betaFrom(a, b, subseed(seed, t, positions(a)))`.
--
-- A seed gives the same bits on every target. A draw's cost is bounded whatever its parameters,
-- and parameters outside their range are an error.
--
-- The derivative of a continuous draw by its parameters is unbiased: its mean over seeds is the
-- derivative of the mean. Counts have derivative 0.
open Prelude.Internal.GammaDraws
open Prelude.Internal.Portable
open Prelude.Internal.Series

-- One of 0 … n − 1, each with chance 1 / n to within 2^−52. n is a whole number from 1 to 2^53.
def indexFrom(n, seed) ≔ batched(_index, n, seed)

-- The numbers 0 … n − 1 in a random order. So x[shuffled(rows(x), seed)] shuffles the rows of x.
def shuffled(n: Scalar, seed: Scalar) ≔ argsort([uniform(seed, i) for i < n])

-- A standard normal draw. For mean m and deviation s, write m + s · normalFrom(seed).
def normalFrom(seed) ≔ batched(_normal, uniform(seed))

-- An exponential draw, with mean 1 / rate. It is the wait for an event that happens `rate` times in
-- a unit of time.
def exponentialFrom(rate, seed) ≔ _exponential(uniform(seed)) / _positive(rate)

-- A gamma draw with scale 1, so that its mean and its variance are both `shape`. Multiply it for
-- another scale. With a tiny shape it is often too small for a float64, and then is 0.
def gammaFrom(shape, seed) ≔ batched(_gamma, shape, seed)

-- A beta draw, with mean a / (a + b): what a coin's chance of heads might be, after a − 1 heads
-- and b − 1 tails.
def betaFrom(a, b, seed) ≔ batched(_beta, a, b, seed)

-- A Dirichlet draw: K chances that sum to 1, with means in proportion to alpha. They are the
-- shares of K gamma draws in their sum.
def dirichletFrom(alpha: Tensor[K], seed: Scalar): Tensor[K] ≔
  let alpha ≔ require(0 < alpha ∧ alpha < inf, alpha,
                      "dirichletFrom: alpha[{}] must be positive and finite, but is {}",
                      positions(alpha), alpha) in
  let (bulk, fade) ≔ [_gammaParts(alpha[k], i ↦ uniform(seed, k, i)) for k < K] in
  -- Every draw might underflow, so divide them all by the mildest of their factors.
  let scaled ≔ fade · (least(alpha) / alpha) in
  let weights ≔ if least(alpha) ≥ 1 then bulk / most(alpha)
                else bulk · _portableExp((least(scaled) − scaled) / least(alpha)) in
  -- Unlike `sum`, `cumulate` rounds alike on every target.
  slopedAs(weights / cumulate(weights)[K − 1], shares ↦
    let grown ≔ shares · [_growth(alpha[k], bulk[k], fade[k]) for k < K] in grown / sum(grown))

-- A Poisson draw: how many independent events happen, when `mean` are expected.
def poissonFrom(mean, seed) ≔ batched(_poisson, mean, seed)

-- A binomial draw: how many of n trials succeed, each with chance p. n is at most 2^53.
def binomialFrom(n, p, seed) ≔ batched(_binomial, n, p, seed)

def _index(n, seed): Index ≔
  floor(uniform(seed) · require(n = floor(n) ∧ 1 ≤ n ∧ n ≤ _largestWhole, n,
                                "indexFrom: n must be a whole number from 1 to 2^53, but is {}", n))

def _largestWhole ≔ 9007199254740992

def _positive(rate) ≔
  require(0 < rate ∧ rate < inf, rate,
          "exponentialFrom: the rate must be positive and finite, but is {}", rate)

-- To draw by *inversion*, find the x below which lies a uniform share u of the chance.
def _exponential(u) ≔ 0 − _portableLn(1 − u)

-- The normal's inverse has no formula, but these ratios of polynomials match it to 16 digits
-- (Wichura, 1988). u is moved to the middle of its step of 2^−53, so neither tail reaches infinity.
def _normal(u) ≔
  let q ≔ (u − 0.5) + 0.5 / _largestWhole in
  let ratio(x, above, below) ≔ _polynomial(x, above) / _polynomial(x, below) in
  if abs(q) ≤ 0.425 then
    q · ratio(0.180625 − q²,
              [3.3871328727963666, 133.14166789178438, 1971.5909503065514, 13731.693765509461,
               45921.953931549871, 67265.770927008701, 33430.575583588128, 2509.0809287301227],
              [1, 42.313330701600911, 687.18700749205791, 5394.1960214247511,
               21213.794301586596, 39307.895800092711, 28729.085735721943, 5226.4952788528546])
  else
    let r ≔ sqrt(−_portableLn(0.5 − abs(q))) in
    let size ≔
      if r ≤ 5 then
        ratio(r − 1.6,
              [1.4234371107496836, 4.6303378461565453, 5.7694972214606914, 3.6478483247632046,
               1.2704582524523684, 0.24178072517745061, 0.022723844989269185,
               7.7454501427834141e-4],
              [1, 2.0531916266377588, 1.6763848301838038, 0.68976733498510000,
               0.14810397642748007, 0.015198666563616457, 5.4759380849953449e-4,
               1.0507500716444168e-9])
      else
        ratio(r − 5,
              [6.6579046435011038, 5.4637849111641144, 1.7848265399172913, 0.29656057182850489,
               0.026532189526576123, 0.0012426609473880784, 2.7115555687434876e-5,
               2.0103343992922881e-7],
              [1, 0.59983220655588794, 0.13692988092273581, 0.014875361290850615,
               7.8686913114561326e-4, 1.8463183175100547e-5, 1.4215117583164459e-7,
               2.0442631033899398e-15])
    in if q < 0 then −size else size

-- To draw by *rejection*, make proposals until one is accepted. proposal(u, v) gives a value and
-- its verdict, from two of the uniform draws draw(1), draw(2), … Those below accept over two in
-- three, so 64 attempts all fail less than once in 10^30 draws.
def _firstAccepted(proposal, draw) ≔
  let (x, accepted) ≔
    loop x ≔ 0, accepted ≔ 0 for attempt < 64 while ¬accepted do
      proposal(draw(2 · attempt + 1), draw(2 · attempt + 2))
  in x

def _gamma(shape, seed) ≔
  let shape ≔ require(0 < shape ∧ shape < inf, shape,
                      "gammaFrom: the shape must be positive and finite, but is {}", shape) in
  let (bulk, fade) ≔ _gammaParts(shape, i ↦ uniform(seed, i)) in
  slopedAs(if shape < 1 then bulk · _portableExp(−fade / shape) else bulk,
           x ↦ x · _growth(shape, bulk, fade))

-- The share of x in x + y, for gamma draws with shapes a and b.
def _beta(a, b, seed) ≔
  let (a, b) ≔ require(0 < a ∧ a < inf ∧ 0 < b ∧ b < inf, (a, b),
                       "betaFrom: a and b must be positive and finite, but are {} and {}", a, b) in
  let (x, xFade) ≔ _gammaParts(a, i ↦ uniform(seed, 2 · i)) in
  let (y, yFade) ≔ _gammaParts(b, i ↦ uniform(seed, 2 · i + 1)) in
  let low ≔ min(a, b) in
  let rival ≔
    if low < 1 then y · _portableExp((xFade · (low / a) − yFade · (low / b)) / low) else y in
  -- Both are halved, lest their sum overflow.
  slopedAs((x / 2) / (x / 2 + rival / 2), share ↦
    let grown ≔ share · _growth(a, x, xFade) in
    grown / (grown + (1 − share) · _growth(b, y, yFade)))

-- A gamma draw as (bulk, fade), standing for bulk · exp(−fade / shape), from the uniform draws
-- draw(0), draw(1), … A shape below 1 is drawn as shape + 1, and then shrunk. The factor that
-- shrinks it is kept apart, since it may underflow.
def _gammaParts(shape, draw) ≔
  let d ≔ (if shape < 1 then shape + 1 else shape) − 1 / 3 in
  -- The cube root of a gamma draw is nearly normal (Marsaglia and Tsang, 2000).
  let proposal(u, v) ≔
    let z ≔ _normal(u) in
    let root ≔ 1 + z / (3 · sqrt(d)) in
    let cube ≔ root · root² in
    -- The first test needs no logarithm, and passes all but about 1 / (36 d) of the proposals.
    (d · cube, if v · d · min(root, 1) > (z²)² / 108 then 1
               else ln(1 − v) < z² / 2 + d · (1 − cube + ln(cube)))
  in (_firstAccepted(proposal, draw), if shape < 1 then _exponential(draw(0)) else 0)

def _poisson(mean, seed) ≔
  let mean ≔ require(0 ≤ mean ∧ mean < inf, mean,
                     "poissonFrom: the mean must be finite and at least 0, but is {}", mean) in
  if mean < 10 then _counted(exp(−mean), k ↦ mean / (k + 1), inf, uniform(seed))
  else
    let b ≔ 0.931 + 2.53 · sqrt(mean) in
    let hat ≔ (mean + 0.43, 0.02483 · b − 0.059, b, 1.1239 + 1.1328 / (b − 3.4),
               0.9277 − 3.6224 / (b − 2)) in
    _underHat(hat, k ↦ _lnPoisson(k, mean), inf, i ↦ uniform(seed, i))

def _binomial(n, p, seed) ≔
  let n ≔ require(n = floor(n) ∧ 0 ≤ n ∧ n ≤ _largestWhole, n,
                  "binomialFrom: n must be a whole number from 0 to 2^53, but is {}", n) in
  let p ≔ require(−1e-15 ≤ p ∧ p ≤ 1, max(p, 0),   -- as 1 − 0.9 − 0.1 is just below 0
                  "binomialFrom: p must be from 0 to 1, but is {}", p) in
  let rarer ≔ _successes(n, min(p, 1 − p), seed) in
  if p ≤ 0.5 then rarer else n − rarer

-- A binomial draw with p ≤ 1/2.
def _successes(n, p, seed) ≔
  if n · p < 10 then
    _counted(exp(n · log1p(−p)), k ↦ (n − k) / (k + 1) · (p / (1 − p)), n, uniform(seed))
  else
    let spread ≔ sqrt(n · p · (1 − p)) in
    let b ≔ 1.15 + 2.53 · spread in
    let hat ≔ (n · p + 0.5, 0.0248 · b + 0.01 · p − 0.0873, b, (2.83 + 5.1 / b) · spread,
               0.92 − 4.2 / b) in
    -- Successes and failures are two Poisson counts that happen to add up to n.
    let lnWeight(k) ≔ _lnPoisson(k, n · p) + _lnPoisson(n − k, n · (1 − p)) in
    _underHat(hat, k ↦ lnWeight(k) − lnWeight(floor((n + 1) · p)), n, i ↦ uniform(seed, i))

-- A count up to `last`, by inversion: take the chances of 0, 1, … off u until it runs out.
-- ratio(k) leads from the chance of k to the next. A mean below 10 reaches 52 once in 10^20 draws.
def _counted(first, ratio, last, u) ≔
  let (k, chance, left) ≔
    loop k ≔ 0, chance ≔ first, left ≔ u for step < min(last, 52) while left ≥ chance do
      (k + 1, chance · ratio(k), left − chance)
  in k

-- A count up to `last`, by transformed rejection (Hörmann, 1993, whose constants those above are).
-- Stretching u gives proposals whose density, the hat, lies just above exp(lnChance(k)). A point
-- under the hat is accepted if it is under that too, as most are known to be without looking.
def _underHat(hat, lnChance, last, draw) ≔
  let (centre, a, b, height, sure) ≔ hat in
  let proposal(u, v) ≔
    let edge ≔ 0.5 − abs(u − 0.5) in
    let k ≔ floor(centre + (2 · a / edge + b) · (u − 0.5)) in
    (k, if edge ≥ 0.07 ∧ v ≤ sure then 1
        else if 0 ≤ k ∧ k ≤ last then ln(v · height / (a / edge² + b)) < lnChance(k)
        else 0)
  in _firstAccepted(proposal, draw)

-- The logarithm of the Poisson chance of k. The plain formula subtracts terms as large as
-- k · ln(k), so for a large k they are cancelled by hand (Loader, 2000).
def _lnPoisson(k, mean) ≔
  if k < 10 then k · ln(mean) − mean − ln([1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880][k])
  else
    let v ≔ (k − mean) / (k + mean) in
    let deviance ≔ if abs(v) > 0.1 then k · ln(k / mean) − (k − mean)
                   else v · (k − mean + k · v² · _powerSeries(v², j ↦ 2 / (2 · j + 3), 8)) in
    −deviance − ln(2 · π · k) / 2 − _stirlingError(k)
