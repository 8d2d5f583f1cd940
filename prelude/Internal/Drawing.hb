-- Sampling an index from a row of chances, which the caller has checked.

def _drawn(row: Tensor[K], u: Scalar) ≔
  let draw ≔ expect(0 ≤ u ∧ u < 1, u, "the draw {} is outside [0, 1)", u) in
  min(einsum("k->", cumulate(row) ≤ draw), rows(row) − 1)

def _drawnWithMass(row: Tensor[K], u: Scalar) ≔
  let drawn ≔ _drawn(row, require(0 ≤ u ∧ u ≤ 1, u, "a draw must be from 0 to 1, but is {}", u)) in
  min(drawn, if row[drawn] > 0 then drawn else _lastWithMass(row))

-- Count the positions that have not yet seen all the mass. With no mass, that is past the end.
def _lastWithMass(row) ≔
  let entries ≔ einsum("k->", row > 0) in einsum("k->", cumulate(row > 0) < entries ∨ entries = 0)

-- `outcomeOf`, in a world that has been checked.
def _outcome(chance, successor, reward, ends, s: Scalar, a: Scalar, u: Scalar) ≔
  let k ≔ _drawnWithMass(chance[s, a], u) in (successor[s, a, k], reward[s, a, k], ends[s, a, k])
