open Prelude.Temporal
open Prelude.Trajectories

fn episodeOf(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)

fn summary(x: Tensor[N], scale: Scalar) ↦ (scale · cumulate(x), argmax(x), x > scale)

model Table(states, actions, gamma) : Learner {
  weight q : Tensor[states, actions] from 0
  weight steps : Scalar from 0

  def best ≔ most(q)

  def train(s, a, reward, s2, done, rate) {
    q ≔ nudged(q, marked(stateIds(q), s), marked(actionIds(q), a),
               qTarget(q, marked(stateIds(q), s2), reward, gamma, done), rate)
    steps ≔ steps + rows(s)
  }
}
