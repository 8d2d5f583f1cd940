-- Modified policy iteration: a loop of sweeps inside a loop of improvements.
fn solved(chance: Tensor[S, A, K], next: Index[S, A, K], r: Tensor[S, A], tol) ↦
  let backup(v, s, a) ≔ r[s, a] + 0.95 · sum(chance[s, a, k] · v[next[s, a, k]] for k < K) in
  loop v ≔ [0 for s < S], gap ≔ inf while gap > tol do
    let policy ≔ [argmax(backup(v, s, a) for a < A) for s < S] in
    let swept ≔ loop u ≔ v for sweep < 20 do [backup(u, s, policy[s]) for s < S] in
    (swept, most(abs(swept − v)))
