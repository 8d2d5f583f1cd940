-- Sweeps of value iteration, written with indices, on three layouts of a decision process.

fn listed(first: Index[S, A], count: Index[S, A], chance: Tensor[E], next: Index[E],
          r: Tensor[S, A], sweeps) ↦
  loop v ≔ [0 for s < S] for sweep < sweeps do
    [most(r[s, a] + 0.95 · sum(let e ≔ first[s, a] + k in chance[e] · v[next[e]] for k < count[s, a])
          for a < A)
     for s < S]

fn padded(chance: Tensor[S, A, K], next: Index[S, A, K], r: Tensor[S, A], sweeps) ↦
  loop v ≔ [0 for s < S] for sweep < sweeps do
    [most(r[s, a] + 0.95 · sum(chance[s, a, k] · v[next[s, a, k]] for k < K) for a < A) for s < S]

fn dense(p: Tensor[S, A, S], r: Tensor[S, A], sweeps) ↦
  loop v ≔ [0 for s < S] for sweep < sweeps do
    [most(r[s, a] + 0.95 · sum(p[s, a, t] · v[t] for t < S) for a < A) for s < S]

-- Each cell pays its reward, and leads to the best of its neighbours.
fn grid(reward: Tensor[N, N], sweeps) ↦
  loop v ≔ reward for t < sweeps do
    [reward[i, j] + 0.9 · max(max(v[max(i − 1, 0), j], v[min(i + 1, N − 1), j]),
                              max(v[i, max(j − 1, 0)], v[i, min(j + 1, N − 1)]))
     for i < N, j < N]
