-- Viterbi decoding: the likeliest states of a hidden Markov model, given what was seen.
-- Every chance is passed as its logarithm.

def transposed(m) ≔ einsum("ij->ji", m)

-- Forwards over the last k symbols. best[j] scores the best path so far that ends in state j, and
-- back[t, j] is where the best path to state j at time t was at time t − 1.
def scored(0, moves, emits, seen, best, back) ≔ (best, back)
def scored(k, moves, emits, seen, best, back) ≔
  let t ≔ rows(seen) − k in
  let ways ≔ transposed(moves) + best in
  scored(k − 1, moves, emits, seen, most(ways) + transposed(emits)[seen[t]],
         back + einsum("t,j->tj", positions(back) = t, argmax(ways)))

-- Backwards over the first k times, given the state at the last of them.
def traced(0, back, state, path) ≔ path
def traced(k, back, state, path) ≔
  traced(k − 1, back, back[k − 1, state], path + state · (positions(path) = k − 1))

-- The likeliest path, and the logarithm of its chance together with what was seen.
fn decoded(first: Tensor[S], moves: Tensor[S, S], emits: Tensor[S, K], seen: Index[T]) ↦
  let (best, back) ≔ scored(rows(seen) − 1, moves, emits, seen, first + transposed(emits)[seen[0]],
                            einsum("t,j->tj", zeros(seen), zeros(first))) in
  (traced(rows(seen), back, argmax(best), zeros(seen)), most(best))
