-- An episode from a seed. No draw is stored, and no log is kept.
open Prelude.Trajectories

-- Whether taking actions[s] for so many turns leads from state 0 to the goal.
fn reached(p: Tensor[S, A, S], actions: Index[S], goal: Scalar, turns: Scalar, seed: Scalar): Mask ↦
  (loop s ≔ 0 for t < turns do drawnFrom(p[s, actions[s]], uniform(seed, t))) = goal
