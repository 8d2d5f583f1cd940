-- `@`, and names that end in primes.

-- > products([[1, 2], [3, 4], [5, 6]], [1, -1], [1, 0, 2]) gives ([-1, -1, -1], [11, 14], 2, -3)
fn products(m: Tensor[N, K], v: Tensor[K], u: Tensor[N]) ↦ (m @ v, u @ m, v @ v, u @ m @ v)

-- It binds as `·` does.
-- > bound([[1, 2], [3, 4]], [1, 2]) gives ([[7, 10], [15, 22]], [9, 19], [5, 22], [-3, -9])
fn bound(m: Tensor[N, N], v: Tensor[N]) ↦ (m @ m, v · m @ v, m @ v · v, 2 + −m @ v)

-- > expected([[[1, 0], [0.5, 0.5]]], [2, 4]) gives [[2, 3]]
fn expected(p: Tensor[S, A, S'], v: Tensor[S']) ↦ p @ v + 0 · S'

-- > inferred([1, 2], [3, 4]) gives 11
-- > batch inferred([[1, 2]], [3, 4]) raises "annotate"
fn inferred(a, b) ↦ a @ b

-- > masked([1, 0], [3, inf]) gives 3
fn masked(m: Mask[N], x: Tensor[N]) ↦ m @ x

-- > gradient([[1, 2], [3, 4]], [1, 1]) gives [7, 13]
fn gradient(m: Tensor[N, N], x: Tensor[N]) ↦ ∂ (x @ m @ x) / ∂ x

-- > primes(1, 2) gives (5, 6, 7)
fn primes(a, a') ↦
  let (a'', or', inf') ≔ (a + a'², 6, 7) in (loop s' ≔ 0 for t' < 1 do next'(a′) · 0 + a'', or', inf')
def next'(x) ≔ x + 1
