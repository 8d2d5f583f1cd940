-- One arm runs a loop that updates the table in place, and the other starts it afresh.
fn tallied(counts: Tensor[N], visits: Index[T, K], reset: Mask[T]) ↦
  loop counts ≔ counts for t < T do
    if reset[t] then zeros(counts)
    else loop counts ≔ counts for k < K do let counts[visits[t, k]] += 1 in counts
