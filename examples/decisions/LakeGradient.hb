-- Exact policy gradient: the world is known, so the value of a policy is a formula to climb.
open Prelude.Calculus
open Prelude.Decisions
open Prelude.Tensors

def γ ≔ 0.99

-- The value of the softmax policy θ, from the start distribution.
fn worth(p: Tensor[S, A, S], r: Tensor[S, A], start: Tensor[S], θ: Tensor[S, A]) ↦
  start @ evaluated(p, r, softmax(θ), γ)

-- Climb from the uniform policy. Returns the last policy, and the value before each step.
fn climbed(p: Tensor[S, A, S], r: Tensor[S, A], start: Tensor[S], steps, rate ≔ 0.1) ↦
  let (θ, moments, values) ≔
    scan θ ≔ zeros(r), moments ≔ 0 for t < steps do
      let value ≔ worth(p, r, start, θ) in
      let (θ, moments) ≔ adamStep(θ, −∂ value / ∂ θ, moments, t, rate) in
      (θ, moments, value)
  in (softmax(θ), values)
