-- A bootstrap particle filter for stochastic volatility: x′ = ρ · x + σ · e, and y is normal with
-- variance exp(x). Each doorway gives the log likelihood, and the mean of x at each step.
open Prelude.Random
open Prelude.Tensors
open Prelude.Trajectories

def usual ≔ {ρ ≔ 0.95, σ ≔ 0.3}
def lnDensity(y, x) ≔ −(ln(2 · π) + x + y² · exp(−x)) / 2

def filtered(ancestors, ys: Tensor[T], n, seed, {ρ, σ}) ≔
  let (x, total, means) ≔ scan x ≔ [0 for i < n], total ≔ 0 for t < T do
    let x ≔ [ρ · x[i] + σ · normalFrom(subseed(seed, t, i)) for i < n] in
    let logs ≔ lnDensity(ys[t], x) in
    let w ≔ softmax(logs) in
    (x[ancestors(w, t)], total + logSumExp(logs) − ln(n), w @ x)
  in (total, means)

fn systematic(ys: Tensor[T], n, seed: Scalar, θ ≔ usual) ↦
  filtered((w, t) ↦ min(searched(cumulate(w), (range(n) + uniform(seed, t)) / n), n − 1),
           ys, n, seed, θ)

fn counted(ys: Tensor[T], n, seed: Scalar, θ ≔ usual) ↦
  filtered((w, t) ↦ [min(sum(cumulate(w) < (i + uniform(seed, t)) / n), n − 1) for i < n],
           ys, n, seed, θ)

fn multinomial(ys: Tensor[T], n, seed: Scalar, θ ≔ usual) ↦
  filtered((w, t) ↦ [sampledFrom(w, uniform(seed, t, i, 1)) for i < n], ys, n, seed, θ)
