-- Layers for building networks, and one small network with its training written out.
--
-- A layer is a record {w, b}. Put layers in a record or a tuple, and `∂ loss / ∂ weights` and
-- `adamStep` work on the whole nest.
--
-- `outputs`, `stepFirst` and `stepSecond` are a network with one hidden layer. Each row of x[N, P]
-- is an input and the same row of y[N, K] is its target. The weights are w1[P, H] and w2[H, K].
-- There are no biases: give x a column of ones to stand in for them. The loss is half the squared
-- error, summed over the K outputs and averaged over the N rows.
open Prelude.Random

-- A new layer {w, b}. w[inputs, outputs] is normal, with variance gain² / inputs, and b is 0.
-- Give each layer a seed of its own. A gain of sqrt(2) suits a layer before `relu`.
def layerOf(inputs: Scalar, outputs: Scalar, seed: Scalar, gain: Scalar ≔ 1) ≔
  {w ≔ [gain / sqrt(inputs) · normalFrom(subseed(seed, i, k)) for i < inputs, k < outputs],
   b ≔ [0 for k < outputs]}

-- The outputs of a layer for a vector x, or for each row of a matrix.
def through(layer, x) ≔ x @ layer.w + layer.b

-- An image x[H, W, C] filtered by w[P, Q, C, F], with no padding and no flip. Entry [i, j, f] is
-- the sum of x[i + p, j + q, c] · w[p, q, c, f]. Any axes before x's three are a batch of images.
def convolved(x, w) ≔ batched(_convolved, x, w)

-- g, scaled down so that its length is at most the limit. g may be any nest, whose length is that
-- of all its entries together.
def clippedNorm(g, limit: Scalar) ≔
  let limit ≔ require(limit ≥ 0, limit,
                      "clippedNorm: the limit must be at least 0, but is {}", limit) in
  let entries ≔ flattened(g) in
  -- Squares of the entries themselves might overflow.
  let unit ≔ frozen(max(most(abs(entries)), 1e-300)) in
  let length ≔ unit · sqrt(sum((entries / unit)²)) in
  g · (if length ≤ limit then 1 else limit / length)

-- Each entry, with the negative ones replaced by 0. Its derivative at 0 is 0.
def relu(x) ≔ slopedAs(max(x, 0), _ ↦ (x > 0) · x)

-- Each row of scores as probabilities, in proportion to exp(score). The row's greatest score is
-- subtracted first, so nothing overflows. A score of −inf gets probability 0.
def softmaxRows(z: Tensor[N, K]): Tensor[N, K] ≔
  let top ≔ frozen(most(z)) in
  let odds ≔ exp([z[n, k] − top[n] for n < N, k < K]) in
  let totals ≔ sum(odds) in
  [odds[n, k] / totals[n] for n < N, k < K]

-- What the network predicts for each row: relu(x w1) w2.
def outputs(x: Tensor[N, P], w1: Tensor[P, H], w2: Tensor[H, K]): Tensor[N, K] ≔
  einsum("nh,hk->nk", _hidden(x, w1), w2)

-- The new w1 after one step of descent. The errors flow back through w2 to the hidden units that
-- were active; a unit at exactly 0 counts as inactive.
def stepFirst(rate: Scalar, x: Tensor[N, P], y: Tensor[N, K], w1: Tensor[P, H],
              w2: Tensor[H, K]): Tensor[P, H] ≔
  let blame ≔ (_hidden(x, w1) > 0) · einsum("nk,hk->nh", outputs(x, w1, w2) − y, w2) in
  w1 − rate · einsum("np,nh->ph", x, blame) / N

-- The new w2 after one step of descent. Give it the same old weights as `stepFirst`.
def stepSecond(rate: Scalar, x: Tensor[N, P], y: Tensor[N, K], w1: Tensor[P, H],
               w2: Tensor[H, K]): Tensor[H, K] ≔
  w2 − rate · einsum("nh,nk->hk", _hidden(x, w1), outputs(x, w1, w2) − y) / N

def _convolved(x: Tensor[H, W, C], w: Tensor[P, Q, C, F]) ≔
  let (high, wide) ≔ require(P ≤ H ∧ Q ≤ W, (H − P + 1, W − Q + 1),
                             "convolved: a filter of {} by {} does not fit an image of {} by {}", P, Q, H, W) in
  [sum(x[i + p, j + q, c] · w[p, q, c, f] for p < P, q < Q, c < C) for i < high, j < wide, f < F]

def _hidden(x, w1) ≔ relu(einsum("np,ph->nh", x, w1))
