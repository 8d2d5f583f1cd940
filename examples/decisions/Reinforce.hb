-- REINFORCE: play, then make each action likelier in proportion to the return that followed it.
open Prelude.Outcomes
open Prelude.Policies
open Prelude.Returns

def γ ≔ 0.95
def rate ≔ 0.5

-- The policy before each of N updates, which take T steps of experience each.
fn learned(chance, successor, reward, ends, theta: Tensor[S, A], draws: Tensor[N, T, 2]) ↦
  let (theta, policies) ≔
    scan theta ≔ theta for n < N do
      let pol ≔ softened(theta, 1) in
      let (states, actions, rewards, done) ≔
        episodeFrom(chance, successor, reward, ends, pol, draws[n], 0) in
      let returns ≔ episodeReturns(rewards, done, γ) in
      let credit ≔ [(a = actions[t]) · returns[t] for t < T, a < A] in
      (theta + rate · scoreOf(theta, marked(stateIds(theta), states), credit), pol)
  in policies

-- The value of a policy from state 0.
fn worth(chance, successor, reward, ends, pol) ↦
  evaluatedOutcomes(chance, successor, reward, ends, pol, γ, 1e-4)[0]
