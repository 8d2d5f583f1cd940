open Prelude.Trajectories

-- The total reward of the episode that the draws decide. The log tr holds the start state.
fn totalReward(p, r, pol, draws, tr) ↦
  einsum("tc,c->", rollout(p, r, pol, draws, tr), colIds(tr) = 2)
