open Prelude.Trajectories

-- An ε-greedy player of a many-armed bandit, which averages what each arm has paid.
model Bandit(arms, eps) : Learner {
  -- How often each arm has been pulled, and what it has paid in all.
  weight pulls : Tensor[arms] from 0
  weight paid : Tensor[arms] from 0

  -- Each arm's mean reward. One that is untried looks best.
  def values ≔ if pulls > 0 then paid / pulls else inf

  -- The arm to pull, by the uniform draw u. One that has paid −inf is never pulled again.
  def choice(u) ≔
    let allowed ≔ values > −inf in
    let greedy ≔ range(arms) = argmax(values) in
    sampledFrom(allowed · (eps / sum(allowed)) + (1 − eps) · greedy, u)

  -- Record N pulls.
  def train(arm: Index[N], reward: Tensor[N]) {
    pulls ≔ let pulls[arm] += 1 in pulls
    paid ≔ let paid[arm] += reward in paid
  }
}
