-- Derivatives of what the solvers find, which never look at how it was found.
--
-- A slight change to a world leaves the best policy as it is, except at a tie. So the optimal
-- values change as that one policy's do (the envelope theorem). Those are the fixed point of one
-- Bellman step, which `fixedPoint` differentiates with no record of its iterations.
--
-- The steps here leave out no outcome or action for having chance 0, since it has a derivative.
open Prelude.Internal.Checks
open Prelude.Internal.Paths
open Prelude.Internal.Processes

-- The mean reward of an action plus the mean worth of where it leads, which is `ended` for an end.
def _stepped(world, v, ended, s, a) ≔
  let {S, count, outcome} ≔ world in
  let (total, mass) ≔
    sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
        let later ≔ if ends then ended else _isBelow(t, S) · v[t] in
        ((abs(reward) < inf) · (chance · (reward + later)), chance) for k < count(s, a)) in
  if mass > 0 then total / mass else 0

-- The step v ↦ v of a policy that is given by its actions, and of one that is given by chances.
def _stepBy(world, actions: Tensor[S]) ≔ v ↦ [_stepped(world, v, 0, s, actions[s]) for s < S]

def _mixedStepBy(world, pol: Tensor[S, A]) ≔
  v ↦ [sum(pol[s, a] · _stepped(world, v, 0, s, a) for a < A) / sum(pol[s]) for s < S]

-- The process in which only the given actions are allowed.
def _keptTo(world, actions) ≔
  let {S, A, count, outcome} ≔ world in
  _processOf(S, A, count, outcome, (s, a) ↦ a = actions[s])

-- The values v of some actions, with their derivative. With gamma = 1, the states that recur are
-- held at 0, since any reward there would go on for ever.
def _slopedValues(v: Tensor[S], world, actions, step, gamma) ≔
  slopedAs(v, v ↦
    let recurs ≔ if gamma < 1 then zeros(v) > 0
                 else most(_cycling(_keptTo(world, actions)))[range(S)] in
    let moving ≔ v > −inf ∧ ¬recurs in
    _settledFrom(moving · v, v ↦ moving · step(gamma · v), gamma ≤ 0.999))

-- (gain, bias), with their derivatives. The end is one more state, which counts only if it is met.
def _slopedGain(gain, bias: Tensor[S], world, actions) ≔
  slopedAs((gain, bias), found ↦
    let (gain, bias) ≔ found in
    let ends ≔ most(_chanceOf(_keptTo(world, actions), s, actions[s], t ↦ t = S) for s < S) > 0 in
    let step(h) ≔ [if s < S then _stepped(world, h, h[S], s, actions[s]) else ends · h[S]
                   for s < S + 1] in
    let h ≔ _settledFrom([if s < S then bias[s] else 0 for s < S + 1],
                         h ↦ let next ≔ (h + step(h)) / 2 in next − next[0], 0) in
    (step(h)[0], h[range(S)]))

-- The long-run shares of a policy, with their derivative. Moving them one step on is the transpose
-- of a Bellman step, and so is a derivative itself.
def _slopedShares(shares: Tensor[S], step) ≔
  slopedAs(shares, shares ↦
    let pushed(x) ≔ let v ≔ zeros(x) in ∂ sum(x · step(v)) / ∂ v in
    _settledFrom(shares, x ↦ (x + pushed(x)) / 2 + (1 − sum(x)) / S, 0))

-- The fixed point of an affine step. Iteration would seem to settle on a chain that hardly moves,
-- so unless the step is known to be `quick`, see first that it makes a disturbance die away.
def _settledFrom(x: Tensor[N], step, quick) ≔
  let size ≔ most(abs(x)) + 1e-100 in
  let (base, push) ≔ (frozen(step(x)), 1 + size) in
  let left ≔ if quick then zeros(x)
             else loop left ≔ 1 + range(N) / N for i < 3e5 while most(abs(left)) > 1e-6 do
               frozen(step(x + push · left) − base) / push in
  fixedPoint(step, require(most(abs(left)) ≤ 1e-6, x,
                           "the policy ends or mixes too slowly for a derivative to be found"),
             1e-12 · size)
