-- Each method is a loop or a comprehension, and so a kernel on the Numba target.
model Planner(states, gamma) : Learner {
  weight v : Tensor[states] from 0

  def gaps ≔ [sum(abs(v[s] − v[t]) for t < s) for s < states]

  def train(rewards: Tensor[T]) {
    v ≔ loop v ≔ v for t < T do
      let s ≔ mod(t, states) in
      let v[s] ≔ rewards[t] + gamma · v[mod(s + 1, states)] in v
  }
}
