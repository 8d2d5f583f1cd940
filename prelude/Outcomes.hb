-- Decision processes given as lists of outcomes, for worlds that are large or that have endings.
--
-- Taking action a in state s has K outcomes. Outcome k happens with chance[s, a, k], pays
-- reward[s, a, k] and leads to successor[s, a, k]; if ends[s, a, k] is set, the episode is over
-- and nothing after it counts. Pad short lists with chance 0. Together the four tables are the
-- *world*. It takes memory in proportion to S, where the p of Decisions takes S², and it can say
-- that a reward or an ending depends on what happened.
--
-- The rules are those of Decisions: a reward of −inf forbids an action, and with gamma = 1 every
-- state must be able to end, by an outcome that ends or by staying unpaid for ever.
open Prelude.Decisions

-- The expected reward r[s, a] of each action, or −inf where it is forbidden. It also checks the
-- world: chances must form distributions, and successors must be states.
def meanRewards(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K]): Tensor[S, A] ≔
  let mass ≔ einsum("sak->sa", chance) in
  let total ≔ einsum("sak->sa", (chance > 0) · (chance · reward)) in
  let forbidden ≔ total = −inf ∨ (mass = 0 ∧ least(reward) = −inf) in
  let states ≔ einsum("s,sa->sa", positions(mass), ones(mass)) in
  let r ≔ require(
    forbidden ∨ (abs(mass − 1) ≤ 1e-5 ∧ least(chance) ≥ 0),
    if forbidden then −inf else total / mass,
    "chance for state {}, action {} is no distribution: it sums to {} and its least entry is {}",
    states, colIds(mass), mass, least(chance)) in
  let lost ≔ chance > 0 ∧ ¬ends ∧ ¬_isState(successor, rows(chance)) in
  require(forbidden ∨ most(lost) = 0, r,
          "a successor of state {}, action {} is not a whole number from 0 to {}",
          states, colIds(mass), rows(chance) − 1)

-- Value iteration. Returns (v, actions, bound), where v is within bound ≤ tol of the optimal
-- values everywhere, as for `valueIterated`. With gamma = 1 it stops once a sweep changes no value
-- by more than tol, which proves nothing, so the bound is inf.
def solvedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                   ends: Mask[S, A, K], gamma: Scalar, tol: Scalar): (Tensor[S], Index[S], Scalar) ≔
  let r ≔ meanRewards(chance, successor, reward, ends) in
  let moves ≔ _moves(chance, successor, ends, allowedActions(r)) in
  let within ≔ _tolerance(tol) in
  if _discount(gamma) < 1 then
    let (v, q, bound) ≔ _discounted(moves, r, 0, ones(r), gamma, within) in
    (v, argmax(bestActions(q)), bound)
  else
    let (v, actions) ≔ _undiscounted(moves, r, within) in (v, actions, inf)

-- The value of each state under a policy, to within tol. With gamma = 1 it stops once a sweep
-- changes no value by more than tol, and a state that never ends is an error.
def evaluatedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                      ends: Mask[S, A, K], pol: Tensor[S, A], gamma: Scalar,
                      tol: Scalar): Tensor[S] ≔
  let r ≔ meanRewards(chance, successor, reward, ends) in
  let chances ≔ checkedPolicy(pol, allowedActions(r)) in
  let moves ≔ _moves(chance, successor, ends, pol > 0) in
  let pay ≔ (pol > 0) · r in
  let within ≔ _tolerance(tol) in
  if _discount(gamma) < 1 then
    let (v, q, bound) ≔ _discounted(moves, pay, 1, chances, gamma, within) in v
  else
    let paid ≔ _reaching(moves, most(pay ≠ 0) > 0, 1) in
    let start ≔ require(_reaching(moves, ¬paid ∨ most(_mayEnd(moves)) > 0, 1), zeros(most(r)),
                        "with gamma = 1, state {} never ends: its rewards go on for ever",
                        positions(r)) in
    _settled(moves, pay, 1, chances, within, start)

-- T steps of experience under a policy: (states, actions, rewards, done). Step t spends
-- draws[t, 0] on the action and draws[t, 1] on the outcome. It begins in the state `start`, and
-- goes back there after each end.
def episodeFrom(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K], pol: Tensor[S, A], draws: Tensor[T, 2],
                start: Scalar): (Index[T], Index[T], Tensor[T], Mask[T]) ≔
  let world ≔ (chance, successor, reward, ends) in
  let blank ≔ zeros(positions(draws)) in
  _played(rows(draws), world, _playable(world, pol), draws, start, checkedStart(start, pol),
          (blank, blank, blank, blank))

-- The discounted return of the first episode that `episodeFrom` plays, or of all T steps if it
-- does not end. It stores nothing and stops at the end. Give `draws` a batch axis and average the
-- results for a Monte Carlo estimate of the policy's value.
def returnFrom(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
               ends: Mask[S, A, K], pol: Tensor[S, A], draws: Tensor[T, 2], start: Scalar,
               gamma: Scalar): Scalar ≔
  let world ≔ (chance, successor, reward, ends) in
  _earned(rows(draws), world, _playable(world, pol), draws, _discount(gamma),
          checkedStart(start, pol), 1, 0, 1 = 0)

-- What happens when action a is taken in state s, by the uniform draw u: (successor, reward,
-- ends). It checks nothing, so that it is cheap inside a loop of your own.
def outcomeOf(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
              ends: Mask[S, A, K], s: Scalar, a: Scalar, u: Scalar): (Scalar, Scalar, Mask) ≔
  let k ≔ sampledFrom(chance[s, a], u) in (successor[s, a, k], reward[s, a, k], ends[s, a, k])

-- `start`, or an error if it is no state of a table that has a row for each.
def checkedStart(start: Scalar, table: Tensor[S, A]): Scalar ≔
  require(_isState(start, rows(table)), start,
          "start must be a state, a whole number from 0 to {}, but is {}", rows(table) − 1, start)

-- Checks ------------------------------------------------------------------------------------------

def _isState(s, count) ≔ 0 ≤ s ∧ s < count ∧ s = floor(s)

def _discount(gamma) ≔
  require(0 ≤ gamma ∧ gamma ≤ 1, gamma, "gamma must be from 0 to 1, but is {}", gamma)

def _tolerance(tol) ≔ require(tol > 0, tol, "tol must be above 0, but is {}", tol)

-- Playing -----------------------------------------------------------------------------------------

-- The policy as given, so that its draws are those of `sampledFrom`, once it and the world pass.
def _playable(world, pol) ≔
  let (chance, successor, reward, ends) ≔ world in
  let checked ≔ checkedPolicy(pol, allowedActions(meanRewards(chance, successor, reward, ends))) in
  pol

def _step(world, pol, draws, t, s) ≔
  let (chance, successor, reward, ends) ≔ world in
  let a ≔ sampledFrom(pol[s], draws[t, 0]) in
  (a, outcomeOf(chance, successor, reward, ends, s, a, draws[t, 1]))

def _played(0, world, pol, draws, start, s, log) ≔ log
def _played(k, world, pol, draws, start, s, log) ≔
  let (states, actions, rewards, done) ≔ log in
  let (a, (next, pay, ended)) ≔ _step(world, pol, draws, rows(draws) − k, s) in
  let now ≔ positions(draws) = rows(draws) − k in
  _played(k − 1, world, pol, draws, start, if ended then start else next,
          (if now then s else states, if now then a else actions, if now then pay else rewards,
           if now then ended else done))

def _earned(0, world, pol, draws, gamma, s, discount, total, over) ≔ total
def _earned(k, world, pol, draws, gamma, s, discount, total, over) ≔
  if over then total
  else
    let (a, (next, pay, ended)) ≔ _step(world, pol, draws, rows(draws) − k, s) in
    _earned(k − 1, world, pol, draws, gamma, next, discount · gamma, total + discount · pay, ended)

-- Backups -----------------------------------------------------------------------------------------

-- The world, arranged for sweeps: the chances of the outcomes that go on, rescaled so that each
-- action in use sums to 1, where they go, and whether the action may end. States come last, so that
-- a sweep runs along one long axis.
def _moves(chance, successor, ends, used) ≔
  let goesOn ≔ chance > 0 ∧ ¬ends in
  let rescaled ≔ einsum("sak,sa,sa->sak", chance, used, 1 / einsum("sak->sa", chance)) in
  (einsum("sak->kas", goesOn · rescaled), einsum("sak->kas", goesOn · successor),
   used ∧ einsum("sak->sa", ends · chance) > 0)

def _mayEnd(moves) ≔ let (chance, next, mayEnd) ≔ moves in mayEnd

-- r plus the mean of v over the successors of each state and action, where an end counts as 0.
def _backup(moves, r, v) ≔
  let (chance, next, mayEnd) ≔ moves in
  r + einsum("as->sa", einsum("kas,kas->as", chance, v[next]))

-- Whether each action can lead to a state in the set.
def _leadsInto(moves, set) ≔ _backup(moves, zeros(_mayEnd(moves)), 1 · set) > 0

-- State values from action values: the policy's mean if `follows`, or else the best.
def _worth(q, follows, pol) ≔ if follows then einsum("sa,sa->s", pol, q) else most(q)

def _discounted(moves, r, follows, pol, gamma, tol) ≔
  _swept(moves, r, follows, pol, gamma, tol, most(most(_mayEnd(moves))), zeros(most(r)),
         _worth(r, follows, pol), 1)

-- Sweep until McQueen's bounds are tight. An end is one more state, whose value never changes.
def _swept(moves, r, follows, pol, gamma, tol, mayEnd, v, better, sweeps) ≔
  let (low, high) ≔ (least(better − v), most(better − v)) in
  let (shift, bound, enough) ≔
    extrapolated(better, if mayEnd then min(low, 0) else low, if mayEnd then max(high, 0) else high,
                 gamma, tol, sweeps) in
  if enough then (better + shift, _backup(moves, r, gamma · better), bound)
  else _swept(moves, r, follows, pol, gamma, tol, mayEnd, better,
              _worth(_backup(moves, r, gamma · better), follows, pol), sweeps + 1)

-- Ending, for gamma = 1 ---------------------------------------------------------------------------

-- Sweeps that start too high can stay there, because standing still keeps any value. So first
-- count only the costs, which gives values that are too low, and then climb from those.
def _undiscounted(moves, r, tol) ≔
  let rests ≔ _resting(moves, r = 0, 1) in
  let start ≔ require(_reaching(moves, most(rests ∨ _mayEnd(moves)) > 0, 1), zeros(most(r)),
                      "with gamma = 1, state {} never ends, whatever the actions", positions(r)) in
  _climbed(moves, r, rests, tol, _settled(moves, min(r, 0), 0, r, tol, start), start, inf, 64)

-- A cycle that gains would climb for ever, so pause ever more rarely to see that the policy ends.
def _climbed(moves, r, rests, tol, v, actions, change, sweeps) ≔
  if _isSmall(change, v, tol) then (v, actions)
  else
    let (higher, last) ≔ _relaxed(_patient(sweeps, change), moves, r, 0, r, tol, 1, v, inf) in
    _climbed(moves, r, rests, tol, higher, _bestEnding(moves, r, rests, tol, higher), last,
             2 · sweeps)

def _settled(moves, r, follows, pol, tol, start) ≔
  let (v, change) ≔ _relaxed(1e6, moves, r, follows, pol, tol, 0, start, inf) in
  require(_isSmall(change, v, tol), v,
          "with gamma = 1, a million sweeps still change a value by {}: raise tol", change)

def _patient(sweeps, change) ≔
  require(sweeps < 1e6, sweeps,
          "with gamma = 1, a million sweeps still change a value by {}: raise tol", change)

def _isSmall(change, v, tol) ≔ change ≤ max(tol, 1e-15 · most(abs(v)))

-- At most k undiscounted sweeps. If `climbs`, no value may fall, so none can swing to and fro.
def _relaxed(k, moves, r, follows, pol, tol, climbs, v, change) ≔
  if k = 0 ∨ _isSmall(change, v, tol) then (v, change)
  else
    let worth ≔ _worth(_backup(moves, r, v), follows, pol) in
    let better ≔ if climbs then max(v, worth) else worth in
    _relaxed(k − 1, moves, r, follows, pol, tol, climbs, better, most(abs(better − v)))

-- The states that can reach the goal.
def _reaching(moves, goal, grew) ≔
  if ¬grew then goal
  else
    let wider ≔ goal ∨ most(_leadsInto(moves, goal)) in
    _reaching(moves, wider, most(wider ≠ goal))

-- Of the unpaid actions, those after which one can stay unpaid for ever.
def _resting(moves, rests, shrank) ≔
  if ¬shrank then rests
  else
    let fewer ≔ rests ∧ ¬_leadsInto(moves, ¬most(rests)) in
    _resting(moves, fewer, most(most(fewer ≠ rests)))

-- A policy that ends, grown backwards from the ends. The choices, cheapest first: the lowest best
-- action that moves, any best action, resting where nothing is left to gain, and an action that is
-- within tol of keeping the value.
def _bestEnding(moves, r, rests, tol, v) ≔
  let (chance, next, mayEnd) ≔ moves in
  let q ≔ _backup(moves, r, v) in
  let leaves ≔ mayEnd ∨ einsum("kas->sa", chance · (next ≠ positions(v))) > 0 in
  let best ≔ bestActions(q) ∧ leaves in
  let rounding ≔ 1e-13 · most(abs(v)) in
  let toStep ≔ if best then 1 − marked(colIds(q), argmax(best))
               else if q ≥ _across(v − tol − rounding, q) then 3 else inf in
  let toRest ≔ if rests ∧ _across(v, q) ≤ rounding then 2 · _across(most(best), q) else inf in
  let actions ≔ _chosen(moves, toStep, toRest, zeros(v) − 1, 1) in
  require(actions ≥ 0, actions,
          "with gamma = 1, state {} never ends: a cycle gains, or loses less than tol a step",
          positions(v))

-- An action is on offer at the price `toRest`, or at `toStep` once it can end or reach a state that
-- has chosen. Each round takes the cheapest offers.
def _chosen(moves, toStep, toRest, actions, grew) ≔
  if ¬grew then actions
  else
    let nearer ≔ _mayEnd(moves) ∨ _leadsInto(moves, actions ≥ 0) in
    let offers ≔ min(toRest, if nearer then toStep else inf) in
    let price ≔ if actions < 0 then least(offers) else inf in
    let takes ≔ price = least(price) ∧ price < inf in
    _chosen(moves, toStep, toRest, if takes then argmax(−offers) else actions, most(takes))

def _across(x, like) ≔ einsum("s,sa->sa", x, ones(like))
