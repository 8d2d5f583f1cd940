open Prelude.Trajectories

-- Roll out one episode. Row t of the result is the state, action, reward and successor of turn t.
fn episodeOf(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)

-- Sample an index from a row of probabilities with one uniform draw.
fn sampledIndex(row, u) ↦ drawnFrom(row, u)

-- Gather a minibatch of rows from a replay buffer.
fn replayRows(x, ids) ↦ pickedRows(x, ids)
