-- REINFORCE on CartPole. The cart, the network, its gradient and Adam are all in one program.
open Prelude.Calculus
open Prelude.Random
open Prelude.Returns
open Prelude.Tensors

def longest ≔ 200
def episodes ≔ 16
def units ≔ 8

-- The state (position, speed, angle, spin) after a push of 10 newtons for 0.02 seconds. The cart
-- weighs 1 kg. The pole weighs 0.1 kg, and its centre is 0.5 m from the hinge.
fn pushed(state: Tensor[4], right: Scalar) ↦
  let (speed, angle, spin) ≔ (state[1], state[2], state[3]) in
  let shove ≔ ((if right then 10 else −10) + 0.05 · spin² · sin(angle)) / 1.1 in
  let twist ≔ (9.8 · sin(angle) − cos(angle) · shove) / (0.5 · (4 / 3 − cos(angle)² / 11)) in
  state + 0.02 · [speed, shove − 0.05 · twist · cos(angle) / 1.1, spin, twist]

def isUp(state) ≔ abs(state[0]) ≤ 2.4 ∧ abs(state[2]) ≤ 12 · π / 180

-- The log-odds of pushing right.
def odds({inner, outer}, state) ≔ sum(outer[h] · tanh(inner[h] @ state) for h < units)

-- One episode's states, pushes and rewards. Rows after the pole fell are zeros.
def played(network, seed) ≔
  let (last, states, pushes, rewards) ≔
    scan state ≔ 0.1 · uniform(seed, 0, range(4)) − 0.05 for t < longest while isUp(state) do
      let right ≔ uniform(seed, 1, t) < sigmoid(odds(network, state)) in
      (pushed(state, right), state, right, 1)
  in (states, pushes, rewards)

-- A loss whose gradient is REINFORCE's: each push's surprise, times how much better than usual the
-- rest of its episode went. What was played is data, and so is frozen. Also gives the mean length.
def judged(network, γ, seed) ≔
  let (states, pushes, rewards) ≔ frozen([played(network, subseed(seed, e)) for e < episodes]) in
  let returns ≔ [episodeReturns(paid, paid = 0, γ) for paid in rewards] in
  let advantages ≔ returns − sum(each for each in returns) / episodes in
  let lengths ≔ sum(rewards) in
  let surprise(e, t) ≔ softplus((1 − 2 · pushes[e, t]) · odds(network, states[e, t])) in
  (sum(advantages[e, t] · surprise(e, t) for e < episodes, t < lengths[e]), sum(lengths) / episodes)

-- The mean length of the episodes before each update.
fn learned(updates, seed: Scalar, rate ≔ 0.03, γ ≔ 0.99) ↦
  let inner ≔ [normalFrom(subseed(seed, 0, h, i)) for h < units, i < 4] in
  let (network, moments, lengths) ≔
    scan network ≔ {inner, outer ≔ [0 for h < units]}, moments ≔ 0 for t < updates do
      let (loss, length) ≔ judged(network, γ, subseed(seed, 1, t)) in
      let (network, moments) ≔ adamStep(network, ∂ loss / ∂ network, moments, t, rate) in
      (network, moments, length)
  in lengths
