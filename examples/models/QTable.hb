open Prelude.Temporal

-- A table of action values, which learns by Q-learning from the steps that it is shown.
model QTable(states, actions, gamma) : Learner {
  -- The estimated worth of each action in each state.
  weight q : Tensor[states, actions] from 0

  -- The best action in state s.
  def greedy(s) ≔ argmax(q[s])

  -- The ε-greedy action in state s, by the uniform draw u. A value of −inf forbids an action.
  def choice(s, eps: Scalar, u) ≔
    let allowed ≔ q[s] > −inf in
    let best ≔ actionIds(q) = greedy(s) in
    sampledFrom(allowed · (eps / sum(allowed)) + (1 − eps) · best, u)

  -- Learn from N steps, each from state s by action a to state s2.
  def train(s, a, reward, s2, terminated, rate) {
    q ≔ nudged(q, marked(stateIds(q), s), marked(actionIds(q), a),
               qTarget(q, marked(stateIds(q), s2), reward, gamma, terminated), rate)
  }
}
