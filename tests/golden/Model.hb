-- The mean reward of each arm of a bandit.
model Means(arms) : Learner {
  weight pulls : Tensor[arms] from 0
  weight mean : Tensor[arms] from 0

  def observe(arm: Index, reward: Scalar) {
    pulls ≔ let pulls[arm] += 1 in pulls
    mean ≔ let mean[arm] += (reward − mean[arm]) / (pulls[arm] + 1) in mean
  }

  def best ≔ argmax(mean)
}
