-- A network with one hidden layer, trained by gradient descent.
--
-- Each row of x[N, P] is an input and the same row of y[N, K] is its target. The weights are
-- w1[P, H] and w2[H, K]. There are no biases: give x a column of ones to stand in for them.
-- The loss is half the squared error, summed over the K outputs and averaged over the N rows.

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

def _hidden(x, w1) ≔ relu(einsum("np,ph->nh", x, w1))
