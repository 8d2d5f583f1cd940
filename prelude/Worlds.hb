-- Decision processes given by formulas or by any kind of table, and solvers whose bounds are true.
--
-- A *world* is a value that says how to compute any outcome of any action. Make one with `worldOf`,
-- `raggedWorld`, `denseWorld`, `listedWorld` or `sparseWorld`, and pass it to a solver or a
-- learner. An outcome is (chance, successor, reward, ends). If `ends` is set, the episode is over
-- and nothing after it counts.
--
-- An action with no outcomes, or with a reward of −inf, is forbidden. The chances of every other
-- must sum to 1 within 1e-5, and are rescaled to sum to 1. An outcome of chance 0 is ignored, as is
-- one that rounding has put up to 5e-7 below 0. Of actions that tie to within rounding, the lowest
-- is chosen.
--
-- Every answer is within its `tol` or `bound` of the truth, or the call raises and says why. A
-- bound exceeds tol only if tol is finer than rounding allows.
--
-- Values, gains and shares have derivatives, by anything that the world or the policy was made
-- from. They are those of the policy found, and take no record of the sweeps.
open Prelude.Decisions
open Prelude.Policies
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Gains
open Prelude.Internal.Processes
open Prelude.Internal.Shares
open Prelude.Internal.Slopes
open Prelude.Internal.Solving
open Prelude.Internal.Sweeps
open Prelude.Internal.Totals

-- The world of S states and A actions in which outcome(s, a, k) gives (chance, successor, reward,
-- ends) for each k < K. Nothing is stored, so solving it needs memory in proportion to S alone.
def worldOf(S: Scalar, A: Scalar, K: Scalar, outcome) ≔ raggedWorld(S, A, (s, a) ↦ K, outcome)

-- As `worldOf`, where action a has count(s, a) outcomes in state s.
def raggedWorld(S: Scalar, A: Scalar, count, outcome) ≔
  (S, A, count, outcome, gamma ↦ _formulaSweeper(S, A, count, outcome, gamma))

-- The world of the tables that `Prelude.Decisions` takes.
def denseWorld(p: Tensor[S, A, S], r: Tensor[S, A]) ≔
  (S, A, (s, a) ↦ if r[s, a] = −inf then 0 else S, (s, a, t) ↦ (p[s, a, t], t, r[s, a], 1 = 0),
   gamma ↦ _denseSweeper(_tableOrZero(p), r, _rescaling(p, _allowed(r)), gamma))

-- The world of the tables that `Prelude.Outcomes` takes.
def listedWorld(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K]) ≔
  (S, A, (s, a) ↦ K,
   (s, a, k) ↦ (chance[s, a, k], successor[s, a, k], reward[s, a, k], ends[s, a, k]),
   gamma ↦ _listedSweeper(chance, successor, reward, ends, gamma))

-- The world whose E outcomes are listed by state and then by action, counts[s, a] for each. It
-- costs in proportion to E, however long the longest list. An importer's `.sparse()` gives the
-- arguments.
def sparseWorld(counts: Tensor[S, A], chance: Tensor[E], successor: Tensor[E], reward: Tensor[E],
                ends: Mask[E]) ≔
  let first ≔ _firsts(counts, E) in
  let outcome(s, a, k) ≔
    let e ≔ first[s, a] + k in (chance[e], successor[e], reward[e], ends[e]) in
  (S, A, (s, a) ↦ counts[s, a], outcome,
   gamma ↦ _sparseSweeper(counts, first, chance, successor, reward, ends, outcome, gamma))

-- The most that can be earned from each state, when each reward counts gamma times as much as the
-- one before. Returns (v, actions, bound), where v is within the bound of the truth everywhere.
--
-- With gamma = 1 a policy must end, or come to states that it never leaves and that pay nothing. A
-- state that cannot avoid endless loss is worth −inf, and spoils no other. A cycle that gains is an
-- error, and so is a state that cannot end if its rewards may cancel for ever.
def optimum(world, gamma: Scalar, tol: Scalar): (Tensor[S], Index[S], Scalar) ≔
  let (v, actions, bound) ≔ frozen(_solved(world, gamma, tol)) in
  (_slopedValues(v, world, actions, _stepBy(world, actions), gamma), actions,
   _certified(bound, bound, _attainable(v, gamma, tol)))

-- The value of each state, to within tol, under the policy that takes action a with chance
-- pol[s, a]. With gamma = 1 the rules are those of `optimum`.
def worthOf(world, pol: Tensor[S, A], gamma: Scalar, tol: Scalar): Tensor[S] ≔
  let (v, bound) ≔ _followedIn(world, pol, gamma, tol) in _certified(v, bound, tol)

-- The most that can be earned a step in the long run. Returns (gain, bias, actions, bound), where
-- the gain is within the bound of the truth, and bias[s] is how much better it is to start in s
-- than in state 0. An episode that has ended earns 0 a step. It is an error if the gain depends on
-- the start.
def averageOptimum(world, tol: Scalar): (Scalar, Tensor[S], Index[S], Scalar) ≔
  let (S, A, count, outcome, sweeperAt) ≔ world in
  let (sweeper, within) ≔ (sweeperAt(1), _tolerance(tol)) in
  let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeper in
  let (bias, actions, low, high) ≔ _averaged(S, sweeper, within, 300) in
  let (bias, actions, low, high) ≔ frozen(
    if high − low ≤ within then (bias, actions, low, high)
    else
      let (bias, actions, low, high) ≔
        _bestGain(_processOf(S, A, count, outcome, allowed),
                  [if s < S then actions[s] else −1 for s < S + 1], within) in
      (bias[range(S)], actions[range(S)], low, high)) in
  let size ≔ max(high, −low) in
  let (gain, bias) ≔ _slopedGain((low + high) / 2, bias, world, actions) in
  require(high − low ≤ max(2 · within, 1e-12 · (size + gains)) ∧ size < inf,
          (gain, bias, actions, (high − low) / 2 + 2.3e-16 · size),
          "the gain depends on the start, or cannot be found to within tol: it is from {} to {}",
          low, high)

-- Backward induction over `horizon` steps, where worldAt(t) is the world of step t, and last[s] is
-- what it is worth to finish in s. Returns (v, actions): v[t, s] is the most that can still be
-- earned from s at step t, by taking actions[t, s]. A last value of −inf forbids finishing there.
def horizonOptimum(worldAt, gamma: Scalar, horizon: Scalar,
                   last: Tensor[S]): (Tensor[H + 1, S], Index[H, S]) ≔
  let final ≔ require(last < inf, last, "the last value of state {} is {}", range(S), last) in
  let discount ≔ _discount(gamma) in
  _backwards(horizon, final, (t, later) ↦ _induced(worldAt(t), discount, later))

-- The best chance of ever reaching a state of the mask `goal`, if only by an outcome that ends.
-- Returns (chances, actions, bound). Rewards play no part, except to forbid actions.
def reachOptimum(world, goal: Mask[S], tol: Scalar): (Tensor[S], Index[S], Scalar) ≔
  let (states, A, count, outcome, sweeperAt) ≔ world in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(1) in
  let wins ≔ _fitting(goal, states) in
  let scored(s, a, k) ≔
    let (chance, t, reward, ends) ≔ outcome(s, a, k) in
    let won ≔ wins[s] ∨ (_isBelow(t, S) ∧ wins[t]) in (chance, t, won, ends ∨ won) in
  let game ≔ raggedWorld(S, A, count, scored) in
  let process ≔ _processOf(S, A, count, scored, allowed) in
  let hopeless(s, a) ≔ _summed(process, s, a, (chance, t, won) ↦ won) = 0 in
  let (v, actions, bound) ≔ frozen(_bestTotals(process, hopeless, 0, _tolerance(tol))) in
  let (chances, actions) ≔ (min(max(v[range(S)], 0), 1), actions[range(S)]) in
  (_slopedValues(chances, game, actions, _stepBy(game, actions), 1), actions,
   _certified(bound, bound, _attainable(v, 1, tol)))

-- The share of its time that the policy pol[S, A] spends in each state in the long run, each to
-- within tol. It is an error if that depends on the start, or if the policy can end.
def longRunOf(world, pol: Tensor[S, A], tol: Scalar): Tensor[S] ≔
  let (states, one, count, outcome, sweeperAt) ≔ _mixedWorld(world, pol) in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(1) in
  let process ≔ _processOf(S, 1, count, outcome, allowed) in
  let (usable, counted, move) ≔ process in
  let counts ≔ [require(_chanceOf(process, s, 0, t ↦ t = S) = 0, count(s, 0),
                        "the policy can end in state {}, so it has no long run", s) for s < S] in
  let (shares, bound) ≔
    _longRun((counts, (s, k) ↦ let (chance, t, reward) ≔ move(s, 0, k) in (chance, (t < S) · t)),
             _unlessEmpty(S, _tolerance(tol))) in
  _slopedShares(_certified(shares, bound, tol), _mixedStepBy(world, pol))

-- What happens when action a is taken in state s, by the draw uniform(seed): (successor, reward,
-- ends). It reads and checks that action's outcomes alone, so the world may be of any size.
def stepOf(world, s: Scalar, a: Scalar, seed: Scalar): (Index, Scalar, Mask) ≔
  let (S, A, count, outcome, sweeperAt) ≔ world in
  let state ≔ require(_isBelow(s, S) ∧ _isBelow(a, A), s,
                      "there is no state {}, action {} in a world of {} states and {} actions",
                      s, a, S, A) in
  let (r, mayEnd, terms, gains) ≔ _checkedAction(S, count, outcome, state, a) in
  _sampled(count, outcome, require(r > −inf, state, "in state {} action {} is forbidden", s, a), a,
           uniform(seed))

-- So many steps of Q-learning, acting ε-greedily. Returns (q, rewards, done). Each episode starts
-- from the distribution start[S], and rate(t) and eps(t) are the learning rate and ε of step t. It
-- never tries a forbidden action, whose q comes back as −inf. A batch of seeds gives independent
-- runs.
def qLearnedOn(world, q: Tensor[S, A], start: Tensor[S], steps: Scalar, seed: Scalar, gamma: Scalar,
               rate, eps): (Tensor[S, A], Tensor[T], Mask[T]) ≔
  let (states, choices, count, outcome, sweeperAt) ≔ world in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(_discount(gamma)) in
  let given ≔ _fittingTable(q, states, choices) in
  let first ≔ _learnable([if allowed(s, a) then given[s, a] else −inf for s < S, a < A]) in
  let starts ≔ _checkedStart(start) in
  let (q, s, rewards, done) ≔
    scan q ≔ first, s ≔ sampledFrom(starts, uniform(seed, 0, 2)) for t < steps do
      let a ≔ sampledFrom(exploring([q[s]], eps(t))[0], uniform(seed, t, 0)) in
      let (next, reward, ends) ≔ _sampled(count, outcome, s, a, uniform(seed, t, 1)) in
      let target ≔ if ends then reward else reward + gamma · most(q[next]) in
      let q[s, a] += _rate(rate(t)) · (target − q[s, a]) in
      (q, if ends then sampledFrom(starts, uniform(seed, t + 1, 2)) else next, reward, ends)
  in (q, rewards, done)

-- One step of backward induction. An action that can lead to a value of −inf is worth that.
def _induced(world, gamma, later: Tensor[S]) ≔
  let (states, A, count, outcome, sweeperAt) ≔ world in
  let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeperAt(gamma) in
  let finite ≔ (_fitting(later, states) > −inf) · later in
  let (q, size) ≔ (backup(finite), most(abs(finite)) + gains) in
  let process ≔ _processOf(S, A, count, outcome, allowed) in
  let fails(s, a) ≔ _chanceOf(process, s, a, t ↦ t < S ∧ later[t] = −inf) > 0 in
  [let row ≔ if gamma = 0 ∨ least(later) > −inf then q(s)
             else if [fails(s, a) for a < A] then −inf else q(s) in
   (most(row), argmax(q(s) > −inf ∧ row ≥ _tying(most(row), size))) for s < S]

-- The outcome at which the running sum of the chances passes the share u of them all.
def _sampled(count, outcome, s, a, u) ≔
  let mark ≔ u · _massOf(count, outcome, s, a) in
  let (chosen, total) ≔
    loop chosen ≔ 0, total ≔ 0 for k < count(s, a) while total ≤ mark do
      let (chance, t, reward, ends) ≔ outcome(s, a, k) in
      (if chance > 0 then k else chosen, total + max(chance, 0))
  in
  let (chance, t, reward, ends) ≔ outcome(s, a, chosen) in (t, reward, ends ≠ 0)
