-- Decision processes given as lists of outcomes, for worlds that are large or that have endings.
--
-- Taking action a in state s has K outcomes. Outcome k happens with chance[s, a, k], pays
-- reward[s, a, k] and leads to successor[s, a, k]. If ends[s, a, k] is set, the episode is over and
-- nothing after it counts. Pad short lists with chance 0. The four tables take memory in proportion
-- to S, while the p of Decisions takes S². They can also say that a reward or an ending depends on
-- the outcome. `listedWorld` makes a world of them.
--
-- The rules are those of Decisions. A reward of −inf forbids an action. With gamma = 1 every state
-- must be able to end, either by an outcome that ends or by earning nothing for ever.
open Prelude.Decisions
open Prelude.Worlds
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Drawing
open Prelude.Internal.Solving

-- The expected reward r[s, a] of each action, or −inf where it is forbidden. It also checks the
-- world: chances must form distributions, and successors must be states.
def meanRewards(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K]): Tensor[S, A] ≔
  slopedAs(_listedMeans(chance, successor, reward, ends), r ↦
    let isFinite ≔ abs(reward) < inf in
    (r > −inf) · _undefinedBy(sum((¬isFinite) · chance),
                              sum(isFinite · _weighted(chance, reward)) / sum(chance)))

-- The optimal values and actions, by `optimum`. Returns (v, actions, bound), where v is within
-- bound ≤ tol of the optimal values everywhere, as for `valueIterated`. With gamma = 1 it is still
-- within tol, though the bound is given as inf, and a state that never ends is an error.
def solvedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                   ends: Mask[S, A, K], gamma: Scalar,
                   tol: Scalar ≔ 1e-8): (Tensor[S], Index[S], Scalar) ≔
  let (v, actions, bound) ≔ optimum(listedWorld(chance, successor, reward, ends), gamma, tol) in
  require(v > −inf, (v, actions, if gamma < 1 then bound else inf),
          "with gamma = 1, state {} never ends, whatever the actions", range(S))

-- The value of each state under a policy, to within tol. With gamma = 1, a state that never ends is
-- an error.
def evaluatedOutcomes(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                      ends: Mask[S, A, K], pol: Tensor[S, A], gamma: Scalar,
                      tol: Scalar ≔ 1e-8): Tensor[S] ≔
  let (v, bound) ≔ _followedIn(listedWorld(chance, successor, reward, ends), pol, gamma, tol) in
  require(v > −inf, _certified(v, bound, _attainable(v, gamma, tol)),
          "with gamma = 1, state {} never ends: its rewards go on for ever", range(S))

-- T steps of experience under a policy. Returns (states, actions, rewards, done). Step t uses
-- draws[t, 0] to pick the action, and draws[t, 1] to pick the outcome. Every episode begins in the
-- state `start`.
def episodeFrom(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K], pol: Tensor[S, A], draws: Tensor[T, 2],
                start: Scalar): (Index[T], Index[T], Tensor[T], Mask[T]) ≔
  let play ≔ _player(chance, successor, reward, ends, pol) in
  let (s, states, actions, rewards, done) ≔ scan s ≔ checkedStart(start, pol) for t < T do
    let (a, (next, pay, ended)) ≔ play(s, draws[t, 0], draws[t, 1]) in
    (if ended then start else next, s, a, pay, ended)
  in (states, actions, rewards, done)

-- The discounted return of the first episode that `episodeFrom` plays, or of all T steps if it
-- does not end. It stores nothing and stops at the end. Give `draws` a batch axis and average the
-- results for a Monte Carlo estimate of the policy's value.
def returnFrom(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
               ends: Mask[S, A, K], pol: Tensor[S, A], draws: Tensor[T, 2], start: Scalar,
               gamma: Scalar): Scalar ≔
  let (play, factor) ≔ (_player(chance, successor, reward, ends, pol), _discount(gamma)) in
  let (s, discount, total, over) ≔
    loop s ≔ checkedStart(start, pol), discount ≔ 1, total ≔ 0, over ≔ 1 = 0
    for t < T while ¬over do
      let (a, (next, pay, ended)) ≔ play(s, draws[t, 0], draws[t, 1]) in
      (next, discount · factor, total + discount · pay, ended)
  in total

-- What happens when action a is taken in state s, by the uniform draw u: (successor, reward,
-- ends). It checks only that row of chances, so that it is cheap inside a loop of your own.
def outcomeOf(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
              ends: Mask[S, A, K], s: Scalar, a: Scalar, u: Scalar): (Scalar, Scalar, Mask) ≔
  let k ≔ sampledFrom(chance[s, a], u) in (successor[s, a, k], reward[s, a, k], ends[s, a, k])

-- Returns `start`, after checking that it is a state, which is to say a row number of the table.
def checkedStart(start: Scalar, table: Tensor[S, A]): Scalar ≔
  require(_isBelow(start, rows(table)), start,
          "start must be a state, a whole number from 0 to {}, but is {}", rows(table) − 1, start)

-- Check the world and the policy. Returns the function that takes a step from state s by two draws,
-- and gives (action, (successor, reward, ends)). The draws are those of `sampledFrom`, so it reads
-- the policy as it was given.
def _player(chance, successor, reward, ends, pol) ≔
  let checked ≔ checkedPolicy(pol, allowedActions(meanRewards(chance, successor, reward, ends))) in
  (s, u, w) ↦
    let a ≔ _drawnWithMass(pol[s], u) in (a, _outcome(chance, successor, reward, ends, s, a, w))
