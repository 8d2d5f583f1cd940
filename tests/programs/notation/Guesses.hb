-- A parameter with no annotation that meets a vector is still one number inside an entry.

-- > inEntries([1, 2], 10) gives [20, 40]
-- > batch inEntries([1, 2], [10, 0]) gives [[20, 40], [0, 0]]
fn inEntries(w: Tensor[N], β) ↦ β · w + [β · w[i] for i < N]

-- > inSums([[0, 1], [1, 0]], [1, 2], 0.5) gives [1.5, 1.5]
fn inSums(p: Tensor[S, S], r: Tensor[S], γ) ↦
  loop v ≔ r for k < 2 do (1 − γ) · v + [γ · sum(p[s, t] · v[t] for t < S) for s < S]

-- > inRecords([1, 2], 2) gives ([4, 8], [2, 4])
fn inRecords(w: Tensor[N], β) ↦ scan v ≔ w for t < 2 do (β · v, β · (t + 1))

-- > inUpdates([1, 2], 10) gives [20, 20]
fn inUpdates(w: Tensor[N], β) ↦ let v ≔ β · w in let v[0] += β in v

-- It has the axes of an entry that is a row.
-- > inRows([[1, 2], [3, 4]], [10, 20]) gives [[11, 22], [13, 24]]
-- > inRows([[1, 2], [3, 4]], 10) gives [[11, 12], [13, 14]]
fn inRows(q: Tensor[S, A], b) ↦ [row + b for row in q]

-- One that is indexed is never padded, so it keeps the rank of what it meets.
-- > indexed([[1, 2]], [[10, 20]]) gives ([[11, 22]], [[1, 2]])
fn indexed(q, r: Tensor[S, A]) ↦ (q + r, [q[s] for s < S])
