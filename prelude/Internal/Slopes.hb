-- Derivatives of what the solvers find, which never look at how it was found.
--
-- A slight change to a world leaves the best policy as it is, except at a tie. So the optimal
-- values change as that one policy's do (the envelope theorem). Those are the fixed point of one
-- Bellman step, which `fixedPoint` differentiates with no record of its iterations.
--
-- The steps here leave out no outcome or action for having chance 0, since it has a derivative. But
-- the solver has not checked those, and they may be worth −inf, or nothing at all. So a step counts
-- only what is finite, and the chances of the rest make a *risk*, for `_undefinedBy`.
open Prelude.Internal.Checks
open Prelude.Internal.Paths
open Prelude.Internal.Processes

-- The mean reward of an action plus the mean worth of where it leads, which is `ended` for an end.
def _stepped(world, v, ended, s, a) ≔
  let {S, count, outcome} ≔ world in
  let (total, mass) ≔
    sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
        let later ≔ if ends then ended else _isBelow(t, S) · v[t] in
        ((abs(reward) < inf) · _weighted(chance, reward + later), chance) for k < count(s, a)) in
  if mass > 0 ∧ mass < 2 then total / mass else 0

-- The step v ↦ v of a policy that is given by its actions, and of one that is given by chances.
def _stepBy(world, actions: Tensor[S]) ≔ v ↦ [_stepped(world, v, 0, s, actions[s]) for s < S]

def _mixedStepBy(world, pol: Tensor[S, A]) ≔
  v ↦ [sum(_weighted(pol[s, a], _stepped(world, v, 0, s, a)) for a < A) / sum(pol[s]) for s < S]

-- Returns (risk, isSound): the risk of an action, and whether it has a finite worth as it stands.
-- isLost(t, ends) says whether an outcome leads somewhere that has none. Its t is −1 if that is no
-- state, and NaN if an index failed.
def _riskOf({count, written}, isLost, s, a) ≔
  let (risk, mass, lowest, faults) ≔
    sum(let ((chance, parts, reward, ends), misread) ≔ _withMisreads(written.outcome, s, a, k) in
        let (badChance, badParts, badReward, badEnds) ≔ misread in
        let t ≔ if most(flattened(badParts)) then 0 / 0
                else if least(flattened(_isBelow(parts, written.states)))
                then _packed(parts, written.states) else −1 in
        let isBad ≔ badReward ∨ ¬(abs(frozen(reward)) < inf) ∨ badEnds ∨ ends ≠ ends
                    ∨ (¬ends ∧ ¬(t ≥ 0)) ∨ isLost(t, ends ≠ 0) in
        ((isBad ∧ chance ≤ 0) · chance, chance, min(chance, 0), badChance ∨ (isBad ∧ chance > 0))
        for k < count(s, a)) in
  (risk, faults = 0 ∧ _isDistribution(mass, lowest))

-- The risk of each state, under a policy that is given by its actions or by chances.
def _risksBy(world, actions: Tensor[S]) ≔
  isLost ↦ [let (risk, isSound) ≔ _riskOf(world, isLost, s, actions[s]) in risk for s < S]

def _mixedRisksBy(world, pol: Tensor[S, A]) ≔
  isLost ↦ [sum(let (risk, isSound) ≔ _riskOf(world, isLost, s, a) in
                pol[s, a] · (if isSound ∨ pol[s, a] > 0 then risk else 1) for a < A) for s < S]

-- The isLost of an outcome that goes on to a state of the mask.
def _entering(lost) ≔ (t, ends) ↦ ¬ends ∧ t ≥ 0 ∧ lost[t]

-- The process in which only the given actions are allowed.
def _keptTo(world, actions) ≔
  let {S, A, count, outcome} ≔ world in
  _processOf(S, A, count, outcome, (s, a) ↦ a = actions[s])

-- The values v of some actions, with their derivative. With gamma = 1, the states that recur are
-- held at 0, since any reward there would go on for ever.
def _slopedValues(v: Tensor[S], world, actions, step, risks, gamma) ≔
  slopedAs(v, v ↦
    let recurs ≔ if gamma < 1 then zeros(v) > 0
                 else most(_cycling(_keptTo(world, actions)))[range(S)] in
    let moving ≔ v > −inf ∧ ¬recurs in
    let risk ≔ (v > −inf) · risks(_entering(v = −inf)) in
    _settledFrom(moving · v, v ↦ _undefinedBy(risk, moving · step(_weighted(gamma, v))),
                 gamma ≤ 0.999))

-- (gain, bias), with their derivatives. The end is one more state, which counts only if it is met.
-- The bias is measured from a busy state, where a tiny gain is no difference of large numbers.
def _slopedGain(gain, bias: Tensor[S], world, actions) ≔
  slopedAs((gain, bias), found ↦
    let ((gain, bias), process) ≔ (found, _keptTo(world, actions)) in
    let ends ≔ most(_chanceOf(process, s, actions[s], t ↦ t = S) for s < S) > 0 in
    let step(h) ≔ [if s < S then _stepped(world, h, h[S], s, actions[s]) else ends · h[S]
                   for s < S + 1] in
    let home ≔ _busiest(_chainOf(process, [if s < S then actions[s] else −1 for s < S + 1])) in
    let h ≔ _settledFrom([if s < S then bias[s] − bias[home] else 0 for s < S + 1],
                         h ↦ let next ≔ (h + step(h)) / 2 in next − next[home], 0) in
    let risk ≔ sum(_risksBy(world, actions)((t, over) ↦ over ∧ ¬ends)) in
    (_undefinedBy(risk, step(h)[home]), _undefinedBy(risk, h[range(S)] − h[0])))

-- A state, other than the end, in which a chain spends about as much time as in any.
def _busiest((counts, move)) ≔
  let (x, change) ≔
    loop x ≔ (counts > 0) / sum(counts > 0), change ≔ 1 for i < 3e5 while change > 1e-6 do
      let next ≔ _folded((counts, move), x / 2,
                         (y, s, t, chance) ↦ let y[t] += chance · x[s] / 2 in y) in
      (next, sum(abs(next − x)))
  in argmax((counts > 0) · x)

-- The long-run shares of a policy, with their derivative. Moving them one step on is the transpose
-- of a Bellman step, and so is a derivative itself. What rounding takes from their total is given
-- back to the large shares, as it would swamp a tiny one.
def _slopedShares(shares: Tensor[S], step, risks) ≔
  slopedAs(shares, shares ↦
    let pushed(x) ≔ let v ≔ zeros(x) in ∂ sum(x · step(v)) / ∂ v in
    let large ≔ _significant(shares) / sum(_significant(shares)) in
    _undefinedBy(sum(risks((t, ends) ↦ ends)),
                 _settledFrom(shares, x ↦ (x + pushed(x)) / 2 + (1 − sum(x)) · large, 0)))

-- x, with 0 for each entry that may be a solver's error alone. An entry whose limit is 0 then stays
-- there, and need not be followed as it shrinks.
def _significant(x) ≔ (abs(x) > 1e-6 · most(abs(x))) · x

-- The fixed point of an affine step. Iteration would seem to settle on a chain that hardly moves,
-- so unless the step is known to be `quick`, see first that it makes a disturbance die away.
def _settledFrom(x: Tensor[N], step, quick) ≔
  let size ≔ most(abs(x)) + 1e-100 in
  let (base, push) ≔ (frozen(step(x)), 1 + size) in
  let left ≔ if quick then zeros(x)
             else loop left ≔ 1 + range(N) / N for i < 3e5 while most(abs(left)) > 1e-6 do
               frozen(step(x + push · left) − base) / push in
  fixedPoint(step, require(most(abs(left)) ≤ 1e-6, _significant(x),
                           "the policy ends or mixes too slowly for a derivative to be found"),
             1e-12 · size)
