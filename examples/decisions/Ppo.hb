-- PPO on CartPole: an actor and a critic, generalised advantages, a clipped loss, and Adam.
open CartPole
open Prelude.Calculus
open Prelude.Networks
open Prelude.Random
open Prelude.Returns
open Prelude.Statistics
open Prelude.Tensors

def network(width, outputs, gain, seed) ≔
  (layerOf(4, width, subseed(seed, 0), 1.4), layerOf(width, width, subseed(seed, 1), 1.4),
   layerOf(width, outputs, subseed(seed, 2), gain))
def applied((a, b, c), x) ≔ through(c, tanh(through(b, tanh(through(a, x)))))
def fresh(seed) ≔ {x ≔ 0.1 · uniform(seed, range(4)) − 0.05, age ≔ 0}

-- Four carts after 128 steps, and a row for each step of each.
def gathered({actor, critic}, carts, seed) ≔
  let (carts, steps) ≔ scan carts ≔ carts for t < 128 do
    let (logs, v) ≔ (logSoftmax(applied(actor, carts.x)), applied(critic, carts.x)) in
    [let ({x, age}, a) ≔ (carts[e], uniform(seed, 0, t, e) > exp(logs[e, 0])) in
     let done ≔ ¬isUp(pushed(x, a)) ∨ age = 499 in
     (if done then fresh(subseed(seed, 1, t, e)) else {x ≔ pushed(x, a), age ≔ age + 1},
      {x, a, log ≔ logs[e, a], v ≔ v[e, 0], done}) for e < 4] in
  let later ≔ joined(steps.v[1:], [applied(critic, carts.x)[:, 0]]) in
  let {x, a, log, v, done} ≔ [steps[:, e] for e < 4] in
  let gain ≔
    [advantagesOf(ones(v[e]), v[e], later[:, e], done[e], done[e], 0.99, 0.95) for e < 4] in
  (carts, {x ≔ shaped(flattened(x), 512, 4), a ≔ flattened(a), log ≔ flattened(log),
           gain ≔ flattened(gain), target ≔ flattened(v + gain), done ≔ flattened(done)})

def loss({actor, critic}, {x, a, log, gain, target}) ≔
  let g ≔ (gain − mean(gain)) / (sqrt(mean((gain − mean(gain))²)) + 1e-8) in
  let logs ≔ logSoftmax(applied(actor, x)) in
  let ratio ≔ exp(logs[positions(a), a] − log) in
  mean(0.25 · (applied(critic, x)[:, 0] − target)² − min(ratio · g, clipped(ratio, 0.8, 1.2) · g)
       + 0.01 · sum(exp(logs) · logs))

-- The weights w, and how many episodes ended in the 512 steps before each update.
fn trained(updates, seed: Scalar, rate ≔ 2.5e-3, width ≔ 64) ↦
  let (w, moments, carts, ended) ≔
    scan w ≔ {actor ≔ network(width, 2, 0.01, subseed(seed, 0)),
              critic ≔ network(width, 1, 1, subseed(seed, 1))},
         moments ≔ 0, carts ≔ [fresh(subseed(seed, 2, e)) for e < 4] for u < updates do
      let (carts, steps) ≔ gathered(w, carts, subseed(seed, 3, u)) in
      let ids ≔ shaped(flattened(shuffled(512, subseed(seed, 4, u, n)) for n < 4), 16, 128) in
      let (w, moments) ≔ loop w ≔ w, moments ≔ moments for k < 16 do
        adamStep(w, ∂ loss(w, steps[ids[k]]) / ∂ w, moments, 16 · u + k, rate) in
      (w, moments, carts, sum(steps.done))
  in {w, ended}
