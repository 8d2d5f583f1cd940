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
open Prelude.Worlds
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Solving

-- The expected reward r[s, a] of each action, or −inf where it is forbidden. It also checks the
-- world: chances must form distributions, and successors must be states.
def meanRewards(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K]): Tensor[S, A] ≔
  _listedMeans(chance, successor, reward, ends)

-- The optimal values and actions, by `optimum`. Returns (v, actions, bound), where v is within
-- bound ≤ tol of the optimal values everywhere, as for `valueIterated`. With gamma = 1 it is still
-- within tol, though the bound is given as inf, and a state that never ends is an error.
def solvedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                   ends: Mask[S, A, K], gamma: Scalar, tol: Scalar): (Tensor[S], Index[S], Scalar) ≔
  let (v, actions, bound) ≔ optimum(listedWorld(chance, successor, reward, ends), gamma, tol) in
  require(v > −inf, (v, actions, if gamma < 1 then bound else inf),
          "with gamma = 1, state {} never ends, whatever the actions", range(S))

-- The value of each state under a policy, to within tol. With gamma = 1, a state that never ends is
-- an error.
def evaluatedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                      ends: Mask[S, A, K], pol: Tensor[S, A], gamma: Scalar,
                      tol: Scalar): Tensor[S] ≔
  let (v, bound) ≔ _followedIn(listedWorld(chance, successor, reward, ends), pol, gamma, tol) in
  require(v > −inf, _certified(v, bound, _attainable(v, gamma, tol)),
          "with gamma = 1, state {} never ends: its rewards go on for ever", range(S))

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
  require(_isBelow(start, rows(table)), start,
          "start must be a state, a whole number from 0 to {}, but is {}", rows(table) − 1, start)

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
