open Prelude.Networks

-- A network with one hidden layer. Give x a column of ones to stand in for biases.
model Network(inputs, hidden, seed) : Learner {
  weight w1 : Tensor[inputs, hidden] from gaussian(seed) / sqrt(inputs)
  weight w2 : Tensor[hidden, 1] from gaussian(seed) / sqrt(hidden)

  def predict(x) ≔ outputs(x, w1, w2)

  -- Half the mean squared error.
  def loss(x, y: Tensor[N, 1]) ≔ sum(sum((predict(x) − y)²)) / (2 · N)

  -- One step of gradient descent. Both lines read the old weights.
  def train(x, y, rate) {
    w1 ≔ stepFirst(rate, x, y, w1, w2)
    w2 ≔ stepSecond(rate, x, y, w1, w2)
  }
}
