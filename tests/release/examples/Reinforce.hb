-- REINFORCE: play, then make each action likelier in proportion to the return that followed it.
open Prelude.Outcomes
open Prelude.Policies
open Prelude.Returns

def γ ≔ 0.95
def rate ≔ 0.5

-- theta after one update, from the experience that `draws` gives.
def improved(world, theta, draws) ≔
  let (chance, successor, reward, ends) ≔ world in
  let (states, actions, rewards, done) ≔
    episodeFrom(chance, successor, reward, ends, softened(theta, 1), draws, 0) in
  let credit ≔ einsum("t,ta->ta", episodeReturns(rewards, done, γ),
                      marked(actionIds(theta), actions)) in
  theta + rate · scoreOf(theta, marked(stateIds(theta), states), credit)

def trained(0, world, draws, theta, policies) ≔ policies
def trained(k, world, draws, theta, policies) ≔
  let n ≔ rows(draws) − k in
  trained(k − 1, world, draws, improved(world, theta, draws[n]),
          policies + einsum("n,sa->nsa", positions(draws) = n, softened(theta, 1)))

-- The policy before each of N updates, which take T steps of experience each.
fn learned(chance, successor, reward, ends, theta: Tensor[S, A], draws: Tensor[N, T, 2]) ↦
  trained(rows(draws), (chance, successor, reward, ends), draws, theta,
          zeros(einsum("n,sa->nsa", positions(draws), theta)))

-- The value of a policy from state 0.
fn worth(chance, successor, reward, ends, pol) ↦
  evaluatedOutcomes(chance, successor, reward, ends, pol, γ, 1e-4)[0]
