-- Viterbi decoding: the likeliest states of a hidden Markov model, given what was seen.
-- Every chance is passed as its logarithm.
open Prelude.LinearAlgebra

-- The likeliest path, and the logarithm of its chance together with what was seen.
fn decoded(first: Tensor[S], moves: Tensor[S, S], emits: Tensor[S, K], seen: Index[T]) ↦
  let evidence ≔ transpose(emits) in
  -- Forwards. best[j] scores the best path so far that ends in state j, and back[t, j] is where
  -- the best path to state j at time t + 1 was at time t.
  let (best, back) ≔
    scan best ≔ first + evidence[seen[0]] for t < T − 1 do
      let ways ≔ [moves[i, j] + best[i] for j < S, i < S] in
      (most(ways) + evidence[seen[t + 1]], argmax(ways)) in
  -- Backwards, from the best of the last states.
  let (path, state) ≔
    loop path ≔ [argmax(best) for t < T], state ≔ argmax(best) for k < T − 1 do
      let t ≔ T − 2 − k in
      let path[t] ≔ back[t, state] in
      (path, back[t, state])
  in (path, most(best))
