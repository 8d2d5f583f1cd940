-- Programs whose gradients are timed: each as a value alone, and with its gradient.
open Prelude.Returns
open Prelude.Tensors

def surpriseOf(rate, sharpness, q0, s, a, reward) ≔
  let (q, total) ≔
    loop q ≔ q0, total ≔ 0 for t < rows(s) do
      let logits ≔ sharpness · q[s[t]] in
      let q[s[t], a[t]] += rate · (reward[t] − q[s[t], a[t]]) in
      (q, total + ln(sum(exp(logits))) − logits[a[t]])
  in total

-- jobs/Choices.hb without its derivatives.
fn surprise(rate, sharpness, q0: Tensor[S, A], s: Index[T], a: Index[T], reward: Tensor[T]) ↦
  surpriseOf(rate, sharpness, q0, s, a, reward)

-- The same by its first table, which takes a tape.
fn surpriseSloped(rate, sharpness, q0: Tensor[S, A], s: Index[T], a: Index[T], reward: Tensor[T]) ↦
  let total ≔ surpriseOf(rate, sharpness, q0, s, a, reward) in (total, ∂ total / ∂ q0)

-- jobs/Hidden.hb without its derivative.
fn likelihood(p: Tensor[K, K], emits: Tensor[M, K], seen: Index[T]) ↦
  let (belief, total) ≔
    loop belief ≔ [1 / K for k < K], total ≔ 0 for symbol in seen do
      let joint ≔ [sum(belief[i] · p[i, j] for i < K) · emits[symbol, j] for j < K] in
      (joint / sum(joint), total + ln(sum(joint)))
  in total

-- The total of the soft optimal values, as inverse reinforcement learning needs them.
fn soft(r: Tensor[S, A], chance: Tensor[S, A, K], next: Index[S, A, K], γ: Scalar) ↦
  let worth(v, s, a) ≔ r[s, a] + γ · sum(chance[s, a, k] · v[next[s, a, k]] for k < K) in
  sum(fixedPoint(v ↦ [logSumExp([worth(v, s, a) for a < A]) for s < S], [0 for s < S], 1e-9))

fn softSloped(r: Tensor[S, A], chance: Tensor[S, A, K], next: Index[S, A, K], γ: Scalar) ↦
  let total ≔ soft(r, chance, next, γ) in (total, ∂ total / ∂ r)

-- The squared advantages of a record of experience.
fn advantages(values: Tensor[T], rewards: Tensor[T], nextValues: Tensor[T], done: Mask[T]) ↦
  sum(advantagesOf(rewards, values, nextValues, done, done, 0.99, 0.95)²)

fn advantagesSloped(values: Tensor[T], rewards: Tensor[T], nextValues: Tensor[T], done: Mask[T]) ↦
  let total ≔ advantages(values, rewards, nextValues, done) in (total, ∂ total / ∂ values)

-- The squared error of a network with two hidden layers.
fn network(w1: Tensor[P, H], w2: Tensor[H, H], w3: Tensor[H, K], x: Tensor[N, P], y: Tensor[N, K]) ↦
  let layer(x, w) ≔ einsum("ni,ij->nj", x, w) in
  sum(sum((layer(tanh(layer(tanh(layer(x, w1)), w2)), w3) − y)²))

fn networkSloped(w1: Tensor[P, H], w2: Tensor[H, H], w3: Tensor[H, K], x: Tensor[N, P],
                 y: Tensor[N, K]) ↦
  let loss ≔ network(w1, w2, w3, x, y) in (loss, ∂ loss / ∂ w1, ∂ loss / ∂ w2, ∂ loss / ∂ w3)
