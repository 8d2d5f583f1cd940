-- Decision processes given by formulas or by any kind of table, and solvers whose bounds are true.
--
-- A *world* describes a decision process: it says how to compute each outcome of each action. Make
-- one with `worldOf`, `raggedWorld`, `denseWorld`, `listedWorld` or `sparseWorld`, and pass it to a
-- solver or a learner. An outcome is (chance, successor, reward, ends). If `ends` is set, the
-- episode is over and nothing after it counts.
--
-- An action with no outcomes, or with a reward of −inf, is forbidden. The chances of every other
-- action must sum to 1 within 1e-5, and are rescaled to sum to 1. An outcome of chance 0 is
-- ignored, and so is one that rounding has put up to 5e-7 below 0. If actions tie to within
-- rounding, the lowest is chosen.
--
-- In `worldOf` and `raggedWorld` the states, the actions and the outcomes may each be a record of
-- counts, such as {x ≔ 10, y ≔ 5}. Then each axis S or A below is an axis for each part, in the
-- order written, and a state or a chosen action is a record.
--
-- Every answer is within its `tol` or `bound` of the truth, or the call raises and says why. A
-- bound exceeds tol only if tol is finer than rounding allows.
--
-- You can differentiate values, gains and stationary distributions by anything that the world or
-- the policy was made from. The derivative is that of the policy found, so no sweep is stored.
open Prelude.Decisions
open Prelude.Policies
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Drawing
open Prelude.Internal.Mixing
open Prelude.Internal.Processes
open Prelude.Internal.Shares
open Prelude.Internal.Slopes
open Prelude.Internal.Solving
open Prelude.Internal.Sweeps
open Prelude.Internal.Totals

-- A world of S states and A actions, where outcome(s, a, k) gives (chance, successor, reward, ends)
-- for each k < K. They are never all stored, so solving it needs memory in proportion to S. If S, A
-- or K is a record of counts, then s, a or k is a record too. The successor has the same form as s.
def worldOf(S, A, K, outcome) ≔
  let each ≔ _countOf(K) in
  _partedWorld(S, A, _fixedOr(each, _usualWidth), (s, a) ↦ each, (s, a) ↦ K, outcome)

-- As `worldOf`, where action a has count(s, a) outcomes in state s.
def raggedWorld(S, A, count, outcome) ≔
  _partedWorld(S, A, _usualWidth, (s, a) ↦ _countOf(count(s, a)),
               (s, a) ↦ _countsFrom(_ ↦ count(s, a)), outcome)

-- The world of the tables that `Prelude.Decisions` takes.
def denseWorld(p: Tensor[S, A, S], r: Tensor[S, A]) ≔
  _plainWorld(S, A, S, (s, a) ↦ if r[s, a] = −inf then 0 else S,
              (s, a, t) ↦ (p[s, a, t], t, r[s, a], 1 = 0),
              gamma ↦ _denseSweeper(_tableOrZero(p), r, _rescaling(p, _allowed(r)), gamma))

-- The world of the tables that `Prelude.Outcomes` takes.
def listedWorld(chance: Tensor[S, A, K], successor: Tensor[S, A, K], reward: Tensor[S, A, K],
                ends: Mask[S, A, K]) ≔
  _plainWorld(S, A, K, (s, a) ↦ K,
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
  _plainWorld(S, A, ceil(1.5 · E / max(S · A, 1)), (s, a) ↦ counts[s, a], outcome,
              gamma ↦ _sparseSweeper(counts, first, chance, successor, reward, ends, outcome,
                                     gamma))

-- The world in which each state s has only the action actions[s], as a solver gives them. It is a
-- Markov chain, so `worthOf` and `longRunOf` need no policy for it, and `stepOf` no action. The
-- actions that are not taken are never evaluated.
def chainOf(world, actions) ≔
  let {S, count, written} ≔ world in
  let byState(actions) ≔ _fitting(_mergedAxes(actions, written.states), S) in
  let parts ≔ _eachPart(byState, actions, written.actions) in
  let chosen ≔ require(_isBelow(parts, written.actions), _packed(parts, written.actions),
                       "state {} has no action {}", _unpacked(range(S), written.states), parts) in
  _formulaWorld(S, 1, world.width, (s, only) ↦ count(s, chosen[s]),
                {states ≔ written.states, actions ≔ 1,
                 named ≔ (s, only) ↦ written.named(s, chosen[s]),
                 outcome ≔ (s, only, k) ↦ written.outcome(s, chosen[s], k)})

-- The most that can be earned from each state, when each reward counts gamma times as much as the
-- one before. Returns (v[S], actions[S], bound), where v is within the bound of the truth
-- everywhere.
--
-- With gamma = 1 a policy must end, or reach states that pay nothing and that it never leaves. A
-- state that cannot avoid endless loss is worth −inf, and the other states still get their right
-- values. A cycle that gains is an error. So is a state that cannot end, if its rewards may cancel
-- for ever.
def optimum(world, gamma: Scalar, tol: Scalar ≔ 1e-8) ≔
  let (v, actions, bound) ≔ frozen(_solved(world, gamma, tol, world.written.states, 1 = 1)) in
  let sloped ≔
    _slopedValues(v, world, actions, _stepBy(world, actions), _risksBy(world, actions), gamma) in
  let (values, chosen) ≔ _byParts(world, sloped, actions) in
  (values, chosen, _certified(bound, bound, _attainable(v, gamma, tol)))

-- The value of each state, to within tol, under the policy that takes action a with chance
-- pol[s, a]. A world with one action, such as a `chainOf`, needs none. With gamma = 1 the rules are
-- those of `optimum`.
def worthOf(world, pol ≔ _onlyPolicy(world), gamma: Scalar, tol: Scalar ≔ 1e-8) ≔
  let {states, actions} ≔ world.written in
  let (v, bound) ≔ _followedIn(world, _mergedAxes(pol, states, actions), gamma, tol) in
  _splitAxes(_certified(v, bound, tol), states)

-- The best average reward per step, which is called the gain. Returns (gain, bias, actions, bound).
-- The gain is within the bound of the truth, and bias[s] is how much better it is to start in s
-- than in state 0. An episode that has ended earns 0 per step. It is an error if the gain is proved
-- to depend on the start, and a different error if it is not found in time.
def averageOptimum(world, tol: Scalar ≔ 1e-8) ≔
  let (bias, actions, low, high) ≔ frozen(_solvedOnAverage(world, tol)) in
  let (gain, bias) ≔ _slopedGain((low + high) / 2, bias, world, actions) in
  let (bias, actions) ≔ _byParts(world, bias, actions) in
  (gain, bias, actions, (high − low) / 2 + 2.3e-16 · max(high, −low))

-- Backward induction over `horizon` steps, where worldAt(t) is the world of step t, and last[s] is
-- what it is worth to finish in s. Returns (v, actions): v[t, s] is the most that can still be
-- earned from s at step t, by taking actions[t, s]. A last value of −inf forbids finishing there.
def horizonOptimum(worldAt, gamma: Scalar, horizon: Scalar, last) ≔
  let states ≔ _countsFrom(t ↦ worldAt(t).written.states) in
  let actions ≔ _countsFrom(t ↦ worldAt(t).written.actions) in
  let last ≔ _mergedAxes(last, states) in
  let final ≔ require(last < inf, last, "the last value of state {} is {}",
                      _unpacked(positions(last), states), last) in
  let (v, chosen) ≔ _inducedBack(worldAt, _discount(gamma), horizon, final) in
  (_splitAxes(v, horizon + 1, states), _unpacked(_splitAxes(chosen, horizon, states), actions))

-- The best chance of ever reaching a state in the mask goal[S]. An outcome that ends there counts.
-- Returns (chances, actions, bound). Rewards play no part, except to forbid actions.
def reachOptimum(world, goal, tol: Scalar ≔ 1e-8) ≔
  let {A, count, outcome, sweeperAt} ≔ world in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(1) in
  let wins ≔ _fitting(_goals(_mergedAxes(goal, world.written.states)), world.S) in
  let S ≔ rows(wins) in
  let isWon(s, t) ≔ wins[s] ∨ (_isBelow(t, S) ∧ wins[t]) in
  let scored(s, a, k) ≔
    let (chance, t, reward, ends) ≔ outcome(s, a, k) in
    let won ≔ isWon(s, t) in (chance, t, won, ends ∨ won) in
  let game ≔ raggedWorld(S, A, count, scored) in
  let process ≔ _processOf(S, A, count, scored, allowed) in
  let (usable, counted, move) ≔ process in
  -- The successor of an end counts here, so read the formula as written, with its indices checked.
  let hopes ≔ _tableOf(process, (s, a) ↦
    sum(let (chance, t, reward, ends) ≔ _numbered(world.written)(s, a, k) in
        chance > 0 ∧ isWon(s, t) ∧ reward > −inf
        for k < (if usable[s, a] then count(s, a) else 0))) in
  let hopeless(s, a) ≔ hopes[s, a] = 0 in
  let (v, actions, bound) ≔ frozen(_bestTotals(process, hopeless, 0, _tolerance(tol), S)) in
  let (chances, actions) ≔ (min(max(v[range(S)], 0), 1), actions[range(S)]) in
  let risks(isLost) ≔ _risksBy(world, actions)((t, ends) ↦ t ≠ t) in
  let (chances, chosen) ≔
    _byParts(world, _slopedValues(chances, game, actions, _stepBy(game, actions), risks, 1),
             actions) in
  (chances, chosen, _certified(bound, bound, _attainable(v, 1, tol)))

-- The share of its time that the policy pol[S, A] spends in each state in the long run, each to
-- within tol. It is an error if that depends on the start, or if the policy can end. A world with
-- one action, such as a `chainOf`, needs no policy.
def longRunOf(world, pol ≔ _onlyPolicy(world), tol: Scalar ≔ 1e-8) ≔
  let {states, actions} ≔ world.written in
  let pol ≔ _mergedAxes(pol, states, actions) in
  let {S, width, count, outcome, sweeperAt} ≔ _mixedWorld(world, pol) in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(1) in
  let process ≔ _processOf(S, 1, count, outcome, allowed) in
  let (usable, counted, move) ≔ process in
  let counts ≔ [require(_chanceOf(process, s, 0, t ↦ t = S) = 0, count(s, 0),
                        "the policy can end in state {}, so it has no long run",
                        _unpacked(s, states)) for s < S] in
  let (shares, bound) ≔
    _longRun((counts, (s, k) ↦ let (chance, t, reward) ≔ move(s, 0, k) in (chance, (t < S) · t)),
             width, _unlessEmpty(S, _tolerance(tol)), states) in
  _splitAxes(_slopedShares(_certified(shares, bound, tol), _mixedStepBy(world, pol),
                           _mixedRisksBy(world, pol)), states)

-- What happens when action a is taken in state s, by the draw uniform(seed): (successor, reward,
-- ends). It reads and checks that action's outcomes alone, so the world may be of any size.
-- A world with one action needs no a.
def stepOf(world, s, a ≔ _onlyAction(world), seed: Scalar) ≔
  let ({count, written}, {states, actions}) ≔ (world, world.written) in
  let (s, a) ≔ (_eachPart(_onePart, s, states), _eachPart(_onePart, a, actions)) in
  let (state, action) ≔
    require(_isBelow({s, a}, {s ≔ states, a ≔ actions}), (_packed(s, states), _packed(a, actions)),
            "there is no state {}, action {} in a world of {} states and {} actions",
            s, a, states, actions) in
  let (r, mayEnd, terms, gains) ≔ _checkedAction(written, count, state, action) in
  let state ≔ require(r > −inf, state, "in state {} action {} is forbidden", s, a) in
  let (successor, reward, ends) ≔
    _sampled(count, written.outcome, state, action, uniform(seed)) in
  (_eachPart(_successor, successor, states), reward, _ending(ends))

-- Runs ε-greedy Q-learning from q[S, A], for `steps` steps. Returns (q, rewards, done). Each
-- episode starts from the distribution start[S]. rate(t) and eps(t) are the learning rate and ε of
-- step t. It never tries a forbidden action, whose q comes back as −inf. A batch of seeds gives
-- independent runs.
def qLearnedOn(world, q, start, steps: Scalar, seed: Scalar, gamma: Scalar, rate, eps) ≔
  let {states, actions} ≔ world.written in
  let (q, rewards, done) ≔ _learntOn(world, _mergedAxes(q, states, actions),
                                     _mergedAxes(start, states), steps, seed, gamma, rate, eps) in
  (_splitAxes(q, states, actions), rewards, done)

def _learntOn(world, q: Tensor[S, A], start: Tensor[S], steps, seed, gamma, rate,
              eps): (Tensor[S, A], Tensor[T], Mask[T]) ≔
  let {count, outcome, sweeperAt} ≔ world in
  let (allowed, pay, backup, following, facts) ≔ sweeperAt(_discount(gamma)) in
  let given ≔ _fittingTable(q, world.S, world.A) in
  let first ≔ _learnable([if allowed(s, a) then given[s, a] else −inf for s < S, a < A],
                         world.written.states) in
  let starts ≔ _checkedStart(start) in
  let (q, s, rewards, done) ≔
    scan q ≔ first, s ≔ _drawnWithMass(starts, uniform(seed, 0, 2)) for t < steps do
      let a ≔ _drawnWithMass(exploring([q[s]], eps(t))[0], uniform(seed, t, 0)) in
      let (next, reward, ends) ≔ _sampled(count, outcome, s, a, uniform(seed, t, 1)) in
      let target ≔ if ends then reward else reward + gamma · most(q[next]) in
      let q[s, a] += _rate(rate(t)) · (target − q[s, a]) in
      (q, if ends then _drawnWithMass(starts, uniform(seed, t + 1, 2)) else next, reward, ends)
  in (q, rewards, done)

-- Numbers the states, actions and outcomes that have named parts. `count(s, a)` is the number of
-- outcomes, and `counts(s, a)` has that of each part.
def _partedWorld(states, actions, width, count, counts, outcome) ≔
  let named(s, a) ≔ (_unpacked(s, states), _unpacked(a, actions)) in
  let outcomeOf(s, a, k) ≔
    let (s, a) ≔ named(s, a) in
    let (chance, successor, reward, ends) ≔ outcome(s, a, _unpacked(k, counts(s, a))) in
    (chance, _eachPart(part ↦ part, successor, states), reward, ends) in
  _formulaWorld(_countOf(states), _countOf(actions), width,
                (s, a) ↦ let (s, a) ≔ named(s, a) in count(s, a),
                {states, actions, named, outcome ≔ outcomeOf})

-- A solver's values and actions, with an axis for each part of a state.
def _byParts({written}, v: Tensor[S], chosen: Tensor[S]) ≔
  (_splitAxes(v, written.states),
   _unpacked(_splitAxes(_indices(chosen), written.states), written.actions))

def _onlyPolicy({S, A, written}) ≔
  require(A = 1, _splitAxes([1 for s < S, a < 1], written.states, ones(written.actions)),
          "a world of {} actions needs a policy; `chainOf` makes one that does not", A)

def _onlyAction({A, written}) ≔
  require(A = 1, zeros(written.actions), "a world of {} actions needs an action", A)

def _indices(x: Tensor[S]): Index[S] ≔ x

def _goals(goal: Mask[S]) ≔ goal

def _onePart(part: Scalar) ≔ part

def _successor(part: Scalar): Index ≔ part

def _ending(ends): Mask ≔ ends

def _inducedBack(worldAt, gamma, horizon, last: Tensor[S]): (Tensor[H + 1, S], Index[H, S]) ≔
  _backwards(horizon, last, (t, later) ↦ _induced(worldAt(t), gamma, later))

-- One step of backward induction. An action that can lead to a value of −inf is worth that.
def _induced(world, gamma, later: Tensor[S]) ≔
  let {A, count, outcome, sweeperAt} ≔ world in
  let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeperAt(gamma) in
  let finite ≔ (_fitting(later, world.S) > −inf) · later in
  let (q, size) ≔ (backup(finite), most(abs(finite)) + gains) in
  let process ≔ _processOf(S, A, count, outcome, allowed) in
  let fails(s, a) ≔ _chanceOf(process, s, a, t ↦ t < S ∧ later[t] = −inf) > 0 in
  let (values, chosen) ≔
    [let row ≔ if gamma = 0 ∨ least(later) > −inf then q(s)
               else if [fails(s, a) for a < A] then −inf else q(s) in
     (most(row), argmax(q(s) > −inf ∧ row ≥ _tying(most(row), size))) for s < S] in
  (slopedAs(values, values ↦
     let hidden ≔ [(gamma = 0 ∧ fails(s, chosen[s])) · gamma for s < S] in
     let risks ≔ _risksBy(world, chosen)(_entering(gamma > 0 ∧ later = −inf)) + hidden in
     (values > −inf) · _undefinedBy(risks, _stepBy(world, chosen)(_weighted(gamma, finite)))),
   chosen)

-- The outcome at which the running sum of the chances passes the share u of them all.
def _sampled(count, outcome, s, a, u) ≔
  let mark ≔ u · _massOf(count, outcome, s, a) in
  let (chosen, total) ≔
    loop chosen ≔ 0, total ≔ 0 for k < count(s, a) while total ≤ mark do
      let (chance, t, reward, ends) ≔ outcome(s, a, k) in
      (if chance > 0 then k else chosen, total + max(chance, 0))
  in
  let (chance, t, reward, ends) ≔ outcome(s, a, chosen) in (t, reward, ends ≠ 0)
