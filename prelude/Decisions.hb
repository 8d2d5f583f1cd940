-- Exact answers for a finite decision process whose tables are known.
--
-- In state s, action a pays r[s, a] and leads to state t with chance p[s, a, t]. A policy takes
-- action a with chance pol[s, a]. The value v[s] is the expected sum of all rewards from s on,
-- each counting gamma times as much as the one before. Values obey Bellman's equation: a state is
-- worth what its action pays, plus gamma times the mean worth of where it leads. For a given
-- policy that is a linear system. For the best policy it has a maximum in it, and takes iteration.
--
-- A reward of −inf forbids an action, whose row of p is then ignored. Every other row must sum to
-- 1 within 1e-5, which admits float32 data, and is rescaled to sum to 1. A chance that rounding
-- has put up to 5e-7 below 0 is 0.
--
-- With gamma = 1 the sum is finite only if the rewards stop. An episode *ends* on reaching states
-- that pay nothing and that the policy never leaves, usually one absorbing state.
--
-- Values and state distributions have derivatives. The derivative of the optimal values is that of
-- the policy that was found.
open Prelude.Internal.Backups
open Prelude.Internal.Chains
open Prelude.Internal.Checks
open Prelude.Internal.Improving
open Prelude.Internal.Proving
open Prelude.Internal.Sweeps
open Prelude.Trajectories

-- One backup: the worth q[s, a] of taking action a in state s, if successors are worth v. A
-- successor of chance 0 is ignored, even if it is worth −inf.
def actionValues(p: Tensor[S, A, S], r: Tensor[S, A], v: Tensor[S], gamma: Scalar): Tensor[S, A] ≔
  let (p, discounts) ≔ (_tableOrZero(p), _discount(gamma) · _rescaling(p, allowedActions(r))) in
  let isFinite ≔ abs(v) < inf in
  let q ≔ _denseBackup(p, r, discounts, isFinite · v) in
  if least(isFinite) then q
  else
    let beyond ≔ frozen((discounts > 0) · einsum("sat,t->sa", p > 0, (¬isFinite) · v)) in
    if beyond ≠ 0 then beyond
    else slopedAs(q, _ ↦ _undefinedBy((r > −inf) · gamma · einsum("sat,t->sa", p, ¬isFinite), q))

-- The exact value of each state under a policy, by solving Bellman's linear system. With
-- gamma = 1, a state that never ends is an error.
def evaluated(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], gamma: Scalar): Tensor[S] ≔
  let allowed ≔ allowedActions(r) in
  let chances ≔ checkedPolicy(pol, allowed) in
  let pay ≔ (pol > 0) · r in
  let (chain, mean) ≔ (_chain(p, chances, allowed), einsum("sa,sa->s", chances, pay)) in
  let v ≔ if _isShort(_discount(gamma)) then solveUnchecked(_diagonal(mean) − gamma · chain, mean)
          else
            let (v, error, gaps, blur) ≔
              _totals(gamma · chain, zeros(mean) + (1 − gamma), mean, most(pay ≠ 0) > 0, 0) in
            _meaningful(v, error, mean, chain) in
  slopedAs(v, v ↦
    let leads ≔ if least(least(allowed)) then _diagonal(v)
                else _closure(gamma · chain > 0 ∨ _diagonal(v), 1) in
    _undefinedBy(
      einsum("st,t->s", leads, sum((¬allowed) · pol)),
      _plainValues(_plainChain(p, chances, allowed), sum(_weighted(chances, allowed · r)), gamma)))

-- Value iteration, by the same method as `optimum`. Returns (v, actions, bound), where every value
-- is within bound ≤ tol of the optimum. The bound exceeds tol only if tol is finer than float64 can
-- resolve. With gamma = 1 a small change proves nothing, so this uses `policyIterated` instead, and
-- gives the bound as inf.
def valueIterated(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar,
                  tol: Scalar ≔ 1e-8): (Tensor[S], Index[S], Scalar) ≔
  let (p, scale) ≔ (_tableOrZero(p), _rescaling(p, allowedActions(r))) in
  let within ≔ _tolerance(tol) in
  let (v, actions, bound) ≔ frozen(
    if _discount(gamma) < 1 then
      let (allowed, pay, backup, following, facts) ≔ _denseSweeper(p, r, scale, gamma) in
      let facts ≔ (1 = 0, _termsOf(p, r, gamma, within), 0) in
      let (v, actions, changes, sweeps) ≔
        _discounted(S, (allowed, pay, backup, following, facts), gamma, within, 1e6) in
      let (shift, spread, bound) ≔ _limitOf(changes, gamma) in
      (v + shift, actions, _unlessGivenUp(bound, bound, bound ≤ within, sweeps))
    else
      let (v, actions) ≔ _carefulOptimum(p, r, scale, 1) in (v, actions, inf)) in
  (_enveloped(v, p, r, scale, gamma, actions), actions, bound)

-- Policy iteration: solve for a policy's values, switch to actions that beat them, and repeat
-- until none does. Returns the optimal (v, actions), right to 1e-7 however long the horizon, and
-- usually to rounding. Prefer it to `valueIterated` when gamma is near 1.
def policyIterated(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar): (Tensor[S], Index[S]) ≔
  let (p, scale) ≔ (_tableOrZero(p), _rescaling(p, allowedActions(r))) in
  let (v, actions) ≔ frozen(
    let (v, actions, isProved) ≔
      -- So near 1, rounding can make the plain system singular.
      if _discount(gamma) > 1 − 1e-14 then (zeros(range(S)), zeros(range(S)), 0)
      else
        let (v, q) ≔ _quickOptimum(p, r, scale, gamma) in
        let actions ≔ argmax(bestActions(q)) in
        if _isShort(gamma) then (v, actions, 1) else _proved(p, r, gamma · scale, v, actions) in
    if isProved then (v, actions) else _carefulOptimum(p, r, scale, gamma)) in
  (_enveloped(v, p, r, scale, gamma, actions), actions)

-- Backward induction for an episode of exactly `horizon` turns. Returns (v, actions): v[t, s] is
-- the most that can still be earned from state s at turn t, by taking actions[t, s]. The last row
-- of v, when time is up, is zero.
def plannedFor(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar,
               horizon: Scalar): (Tensor[H + 1, S], Index[H, S]) ≔
  let discounts ≔ _discount(gamma) · _rescaling(p, allowedActions(r)) in
  _backwards(horizon, zeros(range(S)), (t, later) ↦
    let q ≔ _denseBackup(_tableOrZero(p), r, discounts, later) in
    let actions ≔ argmax(bestActions(q)) in
    (slopedAs(most(q), _ ↦ q[range(S), actions]), actions))

-- The share of its time that a policy spends in each state in the long run. It is an error if that
-- depends on the start, as it does with two absorbing states: use `occupancyOf` then.
def stationaryOf(p: Tensor[S, A, S], pol: Tensor[S, A]): Tensor[S] ≔
  let chain ≔ _checkedChain(p, pol) in
  let together ≔ _classes(chain) in
  let recurrent ≔ most(together) > 0 in
  let first ≔ argmax(recurrent) in
  let start ≔ require(
    together[first] ∨ ¬recurrent, positions(p) = first,
    "states {} and {} never reach each other, so the long run depends on the start",
    first, positions(p)) in
  slopedAs(_occupancy(chain, together, start, 1), shares ↦
    -- The shares are those of one round trip from the busiest state.
    let home ≔ range(S) = argmax(shares) in
    let visits ≔ _plainVisits((¬home) · _policyChain(p, pol), 1 · home) in
    _undefinedBy(_emptyRisk(p, pol), visits / sum(visits)))

-- The discounted share of its time that a policy spends in each state, when the first state is
-- drawn from the distribution `start`: (1 − gamma) Σ gamma^t Pr(state at turn t). With gamma = 1
-- it is the limit of that, the long-run share from this start.
def occupancyOf(p: Tensor[S, A, S], pol: Tensor[S, A], start: Tensor[S], gamma: Scalar): Tensor[S] ≔
  let chain ≔ _checkedChain(p, pol) in
  let first ≔ _checkedStart(start) in
  let together ≔ if _discount(gamma) < 1 then zeros(chain) > 0 else _classes(chain) in
  slopedAs(_occupancy(chain, together, first, gamma), shares ↦
    let below ≔ require(gamma < 1, gamma,
                        "with gamma = 1, `occupancyOf` has no derivative: use `stationaryOf`") in
    _undefinedBy(_emptyRisk(p, pol),
                 _plainVisits(below · _policyChain(p, pol), (1 − below) · first)))

-- A mask of the allowed actions, which are those whose reward is not −inf. A state with none is an
-- error, and so is a reward of NaN or +inf.
def allowedActions(r: Tensor[S, A]): Mask[S, A] ≔ _allowed(r)

-- The policy, with each row rescaled to sum to 1. It is an error if a row is not a distribution, or
-- gives any chance to an action that is not allowed.
def checkedPolicy(pol: Tensor[S, A], allowed: Mask[S, A]): Tensor[S, A] ≔
  _checkedPolicy(pol, allowed)

-- A mask of the best actions in each state, to within rounding. Its `argmax` is the lowest of them,
-- which is the one that the solvers choose.
def bestActions(q: Tensor[S, A]): Mask[S, A] ≔ _nearBest(q)

-- McQueen's bounds, for gamma < 1. If a sweep changed every value by between `low` and `high`, the
-- next changes each by between gamma · low and gamma · high, and so on. So the limit is known as
-- soon as the changes are nearly equal, long before they are small. Returns (shift, bound, enough).
-- The limit is within bound of v + shift. `enough` says that the bound meets tol, or that rounding
-- lets it get no smaller. `sweeps` counts the sweeps so far, and a million is an error. The bound
-- allows for a few roundings of each value in a sweep; a sum of hundreds of terms may make more.
def extrapolated(v: Tensor[S], low: Scalar, high: Scalar, gamma: Scalar, tol: Scalar,
                 sweeps: Scalar): (Scalar, Scalar, Mask) ≔
  let rounding ≔ 4.4e-16 · (most(abs(v)) + max(high, −low)) in
  let (shift, spread, bound) ≔ _limitOf((low, high, rounding), gamma) in
  let enough ≔ bound ≤ tol ∨ gamma · spread ≤ rounding / 16 ∨ gamma^sweeps < 1e-17 · (1 − gamma) in
  _unlessGivenUp((shift, bound, enough), bound, enough, sweeps)

def _unlessGivenUp(x, bound, enough, sweeps) ≔
  require(bound < inf ∧ (enough ∨ sweeps < 1e6), x,
          "after {} sweeps the values are known only to within {}: lower gamma or raise tol",
          min(sweeps, 1e6), bound)

-- At least as many terms as any backup adds. Counting them takes a pass over p, so it is done only
-- if the rounding of S terms could come near tol.
def _termsOf(p, r: Tensor[S, A], gamma, tol) ≔
  if 1e-14 · S · most(abs(most(r))) < tol · (1 − gamma)² then S
  else most(most((r > −inf) · sum(p > 0)))

-- Rounding grows with the horizon, 1 / (1 − gamma). Up to this one it needs no watching.
def _isShort(gamma) ≔ gamma ≤ 0.9999

-- Markov chains: a process whose policy is fixed --------------------------------------------------

def _chain(p, chances, needed) ≔
  einsum("sa,sa,sat->st", chances > 0, chances · _rescaling(p, needed), _tableOrZero(p))

-- With no rewards to say what is forbidden, an empty row will do if the policy never takes it.
def _checkedChain(p, pol) ≔
  _chain(p, checkedPolicy(pol, ones(pol)), pol > 0 ∨ einsum("sat->sa", p) > 0)

-- Derivatives -------------------------------------------------------------------------------------

-- A slight change leaves the best actions as they are, so the optimal values change as theirs do.
def _enveloped(v: Tensor[S], p, r, scale, gamma, actions) ≔
  slopedAs(v, v ↦ _plainValues(_denseChain(p, scale, actions), r[range(S), actions], gamma))

-- As `_chain`, but an action of chance 0 is not left out, since it has a derivative.
def _plainChain(p, chances, known) ≔ einsum("sa,sa,sat->st", known, chances / sum(p), p)

-- The chance that a policy gives to the actions whose rows are empty.
def _emptyRisk(p, pol) ≔ einsum("sa,sa->", ¬(sum(p) > 0), pol)

def _policyChain(p, pol) ≔ _plainChain(p, pol / _across(sum(pol), pol), sum(p) > 0)
