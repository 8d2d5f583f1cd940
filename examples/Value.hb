open Prelude.Trajectories

-- The total reward of the episode that the draws decide. The log tr holds the start state.
fn totalReward(p, r, pol, draws, tr) ↦ sum(turn[2] for turn in rollout(p, r, pol, draws, tr))

-- The same, of the episode that a seed decides. Each draw is made where it is used.
fn seededReward(p, r, pol, seed: Scalar, tr: Tensor[T + 1, 4]) ↦
  totalReward(p, r, pol, [uniform(seed, t, c) for t < T, c < 2], tr)
