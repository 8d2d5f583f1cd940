-- Temporal-difference learning: improving action values from experience, with no model.
--
-- After a step from state s by action a, the reward plus the estimated worth of the next state is
-- a better guess at q[s, a] than q[s, a] itself, since part of it really happened. That guess is
-- the *target*, and learning is nudging q towards it. Methods differ in how they value the next
-- state: by its best action (Q-learning), by the action taken next (SARSA), or by the policy's
-- mean (expected SARSA).
--
-- The targets and `nudged` take N steps at once, as one-hots. hs and ha are each step's state and
-- action, and hs2 and ha2 are the next state and action. Set `done` only where an episode ended for
-- good, and not at a time limit. The target of such a step is the reward alone.
open Prelude.Policies
open Prelude.Internal.Checks
open Prelude.Internal.Drawing
open Prelude.Outcomes

-- The Q-learning target, reward + gamma · max q[s2]. It learns the values of the best policy,
-- whichever policy gathered the steps.
def qTarget(q: Tensor[S, A], hs2: Tensor[N, S], reward: Tensor[N], gamma: Scalar,
            done: Mask[N]): Tensor[N] ≔
  _target(reward, gamma, done, most(_rowsOf(q, hs2)))

-- The SARSA target, reward + gamma · q[s2, a2]. It learns the values of the policy being followed,
-- exploration and all.
def sarsaTarget(q: Tensor[S, A], hs2: Tensor[N, S], ha2: Tensor[N, A], reward: Tensor[N],
                gamma: Scalar, done: Mask[N]): Tensor[N] ≔
  _target(reward, gamma, done, _cellsOf(q, hs2, ha2))

-- The expected SARSA target, which averages q[s2] under `pol` and so is less noisy than SARSA's.
def expectedTarget(q: Tensor[S, A], pol: Tensor[S, A], hs2: Tensor[N, S], reward: Tensor[N],
                   gamma: Scalar, done: Mask[N]): Tensor[N] ≔
  let chances ≔ _rowsOf(pol, hs2) in
  _target(reward, gamma, done, _mean(chances, _rowsOf(q, hs2)))

-- q with each q[s, a] moved a fraction `rate` of the way to its target. Every step reads the old
-- q, and the moves of a cell that is named twice add up. A forbidden action's −inf stays as it is.
def nudged(q: Tensor[S, A], hs: Tensor[N, S], ha: Tensor[N, A], target: Tensor[N],
           rate: Scalar): Tensor[S, A] ≔
  let old ≔ _cellsOf(q, hs, ha) in
  q + einsum("ns,na,ns,na,n->sa", hs ≠ 0, ha ≠ 0, hs, ha, (old ≠ −inf) · (rate · (target − old)))

-- T steps of Q-learning in a world of outcome lists, acting ε-greedily. Returns (q, rewards, done).
-- Draws and restarts are as in `episodeFrom`. It never tries a forbidden action, whose q comes back
-- as −inf. Give `draws` a batch axis for many independent runs.
def qLearned(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
             ends: Mask[S, A, K], q: Tensor[S, A], draws: Tensor[T, 2], start: Scalar,
             gamma: Scalar, rate: Scalar, eps: Scalar): (Tensor[S, A], Tensor[T], Mask[T]) ≔
  let (gamma, rate, eps) ≔ _settings(gamma, rate, eps) in
  let (s, q, rewards, done) ≔
    scan s ≔ checkedStart(start, q), q ≔ _forbidding(chance, successor, reward, ends, q)
    for t < T do
      let a ≔ _drawnWithMass(_chances(q[s], eps), draws[t, 0]) in
      let (landed, pay, ended) ≔ _outcome(chance, successor, reward, ends, s, a, draws[t, 1]) in
      let s2 ≔ if ended then start else landed in
      let q[s, a] += rate · (_target(pay, gamma, ended, most(q[s2])) − q[s, a]) in
      (s2, q, pay, ended)
  in (q, rewards, done)

-- T steps of SARSA, with the same arguments as `qLearned`. The next action is drawn before the
-- update that uses it. The last step has no draw for a next action, so it uses the policy's mean.
def sarsaLearned(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                 ends: Mask[S, A, K], q: Tensor[S, A], draws: Tensor[T, 2], start: Scalar,
                 gamma: Scalar, rate: Scalar, eps: Scalar): (Tensor[S, A], Tensor[T], Mask[T]) ≔
  let (gamma, rate, eps) ≔ _settings(gamma, rate, eps) in
  -- `drawn` is the action that the previous step drew for this one, or −1 as an episode begins.
  let (s, drawn, q, rewards, done) ≔
    scan s ≔ checkedStart(start, q), drawn ≔ −1, q ≔ _forbidding(chance, successor, reward, ends, q)
    for t < T do
      let a ≔ if drawn < 0 then _drawnWithMass(_chances(q[s], eps), draws[t, 0]) else drawn in
      let (landed, pay, ended) ≔ _outcome(chance, successor, reward, ends, s, a, draws[t, 1]) in
      let s2 ≔ if ended then start else landed in
      let chances ≔ _chances(q[s2], eps) in
      let a2 ≔ _drawnWithMass(chances, draws[min(t + 1, T − 1), 0]) in
      let later ≔ if t < T − 1 then q[s2, a2] else _mean(chances, q[s2]) in
      let q[s, a] += rate · (_target(pay, gamma, ended, later) − q[s, a]) in
      (s2, if ended then −1 else a2, q, pay, ended)
  in (q, rewards, done)

def _target(reward, gamma, done, later) ≔ if done then reward else reward + gamma · later

-- An action with no chance adds nothing, even if its value is −inf. Otherwise its chance still has
-- a derivative.
def _mean(chances, values) ≔ sum((chances ≠ 0 ∨ abs(values) < inf) · (chances · values))

-- One-hots that come from Python are numbers. The masks keep their zeros from meeting a q of −inf.
def _rowsOf(q, hs) ≔ einsum("ns,ns,sa->na", hs ≠ 0, hs, q)

def _cellsOf(q, hs, ha) ≔ einsum("ns,na,ns,na,sa->n", hs ≠ 0, ha ≠ 0, hs, ha, q)

def _settings(gamma, rate, eps) ≔
  (_discount(gamma), _rate(rate),
   require(0 ≤ eps ∧ eps ≤ 1, eps, "eps must be from 0 to 1, but is {}", eps))

-- Check the world, and mark its forbidden actions in q. A q of −inf forbids an action too.
def _forbidding(chance, successor, reward, ends, q) ≔
  _learnable(if allowedActions(meanRewards(chance, successor, reward, ends)) then q else −inf)

-- One row of `exploring`, over the allowed actions.
def _chances(values, eps) ≔
  let (best, allowed) ≔ (values = most(values), values > −inf) in
  best · ((1 − eps) · (1 / sum(best))) + allowed · (eps / sum(allowed))
