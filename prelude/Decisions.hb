-- Exact answers for a finite decision process whose tables are known.
--
-- In state s, action a pays r[s, a] and leads to state t with chance p[s, a, t]. A policy takes
-- action a with chance pol[s, a]. The value v[s] is the expected sum of all rewards from s on,
-- each counting gamma times as much as the one before. Values obey Bellman's equation: a state is
-- worth what its action pays, plus gamma times the mean worth of where it leads. For a given
-- policy that is a linear system. For the best policy it has a maximum in it, and takes iteration.
--
-- A reward of −inf forbids an action, whose row of p is then ignored. Every other row must sum to
-- 1 within 1e-5, which admits float32 data, and is rescaled to sum to 1.
--
-- With gamma = 1 the sum is finite only if the rewards stop. An episode *ends* on reaching states
-- that pay nothing and that the policy never leaves, usually one absorbing state.
--
-- Values and shares have derivatives. Those of optimal values are those of the policy found.
open Prelude.Internal.Chains
open Prelude.Internal.Checks
open Prelude.Trajectories

-- One backup: the worth q[s, a] of taking action a in state s, if successors are worth v.
def actionValues(p: Tensor[S, A, S], r: Tensor[S, A], v: Tensor[S], gamma: Scalar): Tensor[S, A] ≔
  _backup(p, r, _discount(gamma) · _rescaling(p, allowedActions(r)), v)

-- The exact value of each state under a policy, by solving Bellman's linear system. With
-- gamma = 1, a state that never ends is an error.
def evaluated(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], gamma: Scalar): Tensor[S] ≔
  let allowed ≔ allowedActions(r) in
  let chances ≔ checkedPolicy(pol, allowed) in
  let pay ≔ (pol > 0) · r in
  let (chain, mean) ≔ (_chain(p, chances, allowed), einsum("sa,sa->s", chances, pay)) in
  let v ≔ if _isShort(_discount(gamma)) then solveLinear(_diagonal(mean) − gamma · chain, mean)
          else
            let (v, error, gaps, blur) ≔
              _totals(gamma · chain, zeros(mean) + (1 − gamma), mean, most(pay ≠ 0) > 0, 0) in v in
  slopedAs(v, v ↦
    _plainValues(_plainChain(p, chances, allowed), sum(chances · (allowed · r)), gamma))

-- Value iteration: back up every state, again and again. Returns (v, actions, bound), where v is
-- within bound ≤ tol of the optimal values everywhere. The bound exceeds tol only if tol is finer
-- than float64 can resolve. With gamma = 1 a small change proves nothing, so the sweeps are those
-- of `policyIterated`, which go on until one changes nothing, and the bound is inf.
def valueIterated(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar,
                  tol: Scalar): (Tensor[S], Index[S], Scalar) ≔
  let scale ≔ _rescaling(p, allowedActions(r)) in
  let within ≔ _tolerance(tol) in
  let (v, actions, bound) ≔ frozen(
    if _discount(gamma) < 1 then
      let (v, q, bound) ≔ _swept(p, r, gamma · scale, gamma, within, zeros(most(r)), r, 1) in
      (v, argmax(bestActions(q)), bound)
    else
      let (v, actions) ≔ _carefulOptimum(p, r, scale, 1) in (v, actions, inf)) in
  (_enveloped(v, p, r, scale, gamma, actions), actions, bound)

-- Policy iteration: solve for a policy's values, switch to actions that beat them, and repeat
-- until none does. Returns the optimal (v, actions), exact to rounding. Prefer it to
-- `valueIterated` when gamma is near 1.
def policyIterated(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar): (Tensor[S], Index[S]) ≔
  let scale ≔ _rescaling(p, allowedActions(r)) in
  let (v, actions) ≔ frozen(
    if _isShort(_discount(gamma)) then
      let (v, q) ≔ _improved(p, r, scale, gamma, zeros(most(r)) − 1, r, zeros(most(r)) − inf, 0) in
      (v, argmax(bestActions(q)))
    else _carefulOptimum(p, r, scale, gamma)) in
  (_enveloped(v, p, r, scale, gamma, actions), actions)

-- Backward induction for an episode of exactly `horizon` turns. Returns (v, actions): v[t, s] is
-- the most that can still be earned from state s at turn t, by taking actions[t, s]. The last row
-- of v, when time is up, is zero.
def plannedFor(p: Tensor[S, A, S], r: Tensor[S, A], gamma: Scalar,
               horizon: Scalar): (Tensor[H + 1, S], Index[H, S]) ≔
  let discounts ≔ _discount(gamma) · _rescaling(p, allowedActions(r)) in
  let turns ≔ rows(range(_horizon(horizon))) in
  let blank ≔ zeros(most(r)) in
  _planned(turns, p, r, discounts, blank, _repeated(turns + 1, blank), _repeated(turns, blank))

-- The share of its time that a policy spends in each state in the long run. It is an error if that
-- depends on the start, as it does with two absorbing states: use `occupancyOf` then.
def stationaryOf(p: Tensor[S, A, S], pol: Tensor[S, A]): Tensor[S] ≔
  let chain ≔ _chainOf(p, pol) in
  let together ≔ _classes(chain) in
  let recurrent ≔ most(together) > 0 in
  let first ≔ argmax(recurrent) in
  let start ≔ require(
    together[first] ∨ ¬recurrent, positions(p) = first,
    "states {} and {} never reach each other, so the long run depends on the start",
    first, positions(p)) in
  slopedAs(_occupancy(chain, together, start, 1), shares ↦
    _solvedSafely(_diagonal(shares) − _inflows(p, pol) + 1 / S, ones(shares) / S))

-- The discounted share of its time that a policy spends in each state, when the first state is
-- drawn from the distribution `start`: (1 − gamma) Σ gamma^t Pr(state at turn t). With gamma = 1
-- it is the limit of that, the long-run share from this start.
def occupancyOf(p: Tensor[S, A, S], pol: Tensor[S, A], start: Tensor[S], gamma: Scalar): Tensor[S] ≔
  let chain ≔ _chainOf(p, pol) in
  let first ≔ _checkedStart(start) in
  let together ≔ if _discount(gamma) < 1 then zeros(chain) > 0 else _classes(chain) in
  slopedAs(_occupancy(chain, together, first, gamma), shares ↦
    let below ≔ require(gamma < 1, gamma,
                        "with gamma = 1, `occupancyOf` has no derivative: use `stationaryOf`") in
    _solvedSafely(_diagonal(shares) − below · _inflows(p, pol), (1 − below) · first))

-- The actions that a reward of −inf does not forbid. A state with none is an error, and so is a
-- reward of NaN or +inf.
def allowedActions(r: Tensor[S, A]): Mask[S, A] ≔
  let allowed ≔ require(r < inf, r > −inf, "the reward of state {}, action {} is {}",
                        _across(positions(r), r), colIds(r), r) in
  require(most(allowed) > 0, allowed, "state {} has no allowed action", positions(r))

-- A policy with each row rescaled to sum to 1. A row that is no distribution is an error, and so
-- is any chance of an action that is not allowed.
def checkedPolicy(pol: Tensor[S, A], allowed: Mask[S, A]): Tensor[S, A] ≔
  let mass ≔ einsum("sa->s", pol) in
  let chances ≔ require(
    _isDistribution(mass, least(pol)), pol / _across(mass, pol),
    "the policy in state {} is no distribution: it sums to {}, and action {} has chance {}",
    positions(pol), mass, argmax(−pol), least(pol)) in
  require(allowed ∨ pol = 0, chances, "in state {} the policy takes action {}, which is forbidden",
          _across(positions(pol), pol), colIds(pol))

-- The actions whose q is the best of their state's, to within rounding. Its `argmax` is the lowest
-- of them, which is the one that the solvers choose.
def bestActions(q: Tensor[S, A]): Mask[S, A] ≔
  q ≥ _across(_tying(most(q), most(abs(most(q)))), q)

-- McQueen's bounds, for gamma < 1. If a sweep changed every value by between `low` and `high`, the
-- next changes each by between gamma · low and gamma · high, and so on. The limit is therefore
-- known as soon as the changes are *alike*, long before they are small. Returns (shift, bound,
-- enough): the limit is within bound of v + shift, and `enough` says that this meets tol, or that
-- rounding lets it get no closer. `sweeps` counts those so far; a million is an error.
def extrapolated(v: Tensor[S], low: Scalar, high: Scalar, gamma: Scalar, tol: Scalar,
                 sweeps: Scalar): (Scalar, Scalar, Mask) ≔
  -- Where the changes straddle 0, shifting gains little and would spoil terminal zeros.
  let middle ≔ (low > 0 ∨ high < 0) · (low + high) / 2 in
  let spread ≔ gamma / (1 − gamma) · max(high − middle, middle − low) in
  let rounding ≔ 4.4e-16 · (most(abs(v)) + max(high, −low)) / (1 − gamma) in
  let bound ≔ spread + rounding in
  let enough ≔ bound ≤ tol ∨ spread ≤ rounding / 16 ∨ gamma^sweeps < 1e-17 · (1 − gamma) in
  require(bound < inf ∧ (enough ∨ sweeps < 1e6), (gamma / (1 − gamma) · middle, bound, enough),
          "after {} sweeps the values are known only to within {}: lower gamma or raise tol",
          sweeps, bound)

-- Rounding grows with the horizon, 1 / (1 − gamma). Up to this one it needs no watching.
def _isShort(gamma) ≔ gamma ≤ 0.9999

-- Small tensors -----------------------------------------------------------------------------------

-- The matrix shaped as `like` whose row s is all x[s].
def _across(x, like) ≔ einsum("s,sa->sa", x, ones(like))

def _repeated(n, x) ≔ einsum("n,s->ns", ones(range(n)), x)

-- Backups -----------------------------------------------------------------------------------------

def _backup(p, r, discounts, v) ≔ r + (discounts > 0) · (discounts · einsum("sat,t->sa", p, v))

-- Sweep until McQueen's bounds are tight. q is the backup of v.
def _swept(p, r, discounts, gamma, tol, v, q, sweeps) ≔
  let better ≔ most(q) in
  let (shift, bound, enough) ≔
    extrapolated(better, least(better − v), most(better − v), gamma, tol, sweeps) in
  if enough then (better + shift, q, bound)
  else _swept(p, r, discounts, gamma, tol, better, _backup(p, r, discounts, better), sweeps + 1)

-- Fill in rows k − 1 down to 0, given the values `later` of row k.
def _planned(0, p, r, discounts, later, v, actions) ≔ (v, actions)
def _planned(k, p, r, discounts, later, v, actions) ≔
  let q ≔ _backup(p, r, discounts, later) in
  _planned(k − 1, p, r, discounts, most(q),
           v + einsum("t,s->ts", positions(v) = k − 1, most(q)),
           actions + einsum("t,s->ts", positions(actions) = k − 1, argmax(bestActions(q))))

-- Markov chains: a process whose policy is fixed --------------------------------------------------

def _chain(p, chances, needed) ≔
  einsum("sa,sa,sat->st", chances > 0, chances · _rescaling(p, needed), p)

-- With no rewards to say what is forbidden, an empty row will do if the policy never takes it.
def _chainOf(p, pol) ≔
  _chain(p, checkedPolicy(pol, ones(pol)), pol > 0 ∨ einsum("sat->sa", p) > 0)

-- Derivatives -------------------------------------------------------------------------------------

-- A slight change leaves the best actions as they are, so the optimal values change as theirs do.
def _enveloped(v: Tensor[S], p, r, scale, gamma, actions) ≔
  let (s, a) ≔ (range(S), actions) in
  slopedAs(v, v ↦ _plainValues(_byRow(scale[s, a]) · p[s, a], r[s, a], gamma))

-- As `_chain`, but an action of chance 0 is not left out, since it has a derivative.
def _plainChain(p, chances, known) ≔ einsum("sa,sa,sat->st", known, chances / sum(p), p)

def _inflows(p, pol) ≔
  einsum("st->ts", _plainChain(p, pol / _across(sum(pol), pol), sum(p) > 0))

-- Policy iteration --------------------------------------------------------------------------------

-- v is the value of `actions`, where −1 is none yet, and q its backup. An action is dropped only for
-- a better one, and a round that gains nothing is the last, so ties cannot make this cycle.
def _improved(p, r, scale, gamma, actions, q, v, finished) ≔
  if finished then (v, q)
  else
    let (s, a) ≔ (positions(r), _switched(8, p, r, gamma · scale, actions, q)) in
    let values ≔ solveLinear(_diagonal(s) − _byRow(gamma · scale[s, a]) · p[s, a], r[s, a]) in
    let next ≔ _backup(p, r, gamma · scale, values) in
    _improved(p, r, scale, gamma, a, next, values,
              least(bestActions(next)[s, a]) ∨ ¬(einsum("s->", values − v) > 0))

-- Switch to better actions. A solve is dear, so for up to k rounds, and as long as the policy keeps
-- changing, estimate its values with ever more cheap steps and switch again.
def _switched(k, p, r, discounts, actions, q) ≔
  let kept ≔ bestActions(q)[positions(q), actions] in
  let (s, a) ≔ (positions(q), if kept then actions else argmax(q)) in
  if k ≤ 0 ∨ least(kept) then a
  else
    let estimate ≔ if least(actions) < 0 then most(q)
                   else _followed(12 · (9 − k), p[s, a], discounts[s, a], r[s, a], q[s, a]) in
    _switched(k − 1, p, r, discounts, a, _backup(p, r, discounts, estimate))

def _followed(0, chain, discounts, pay, v) ≔ v
def _followed(k, chain, discounts, pay, v) ≔
  _followed(k − 1, chain, discounts, pay, pay + discounts · einsum("st,t->s", chain, v))

-- Policy iteration for long horizons, where an advantage too slight to show in the values may be
-- repeated so often that it decides them. With gamma = 1 the first policy must end. Improving it
-- keeps that so, unless a cycle gains.
def _carefulOptimum(p, r, scale, gamma) ≔
  let rests ≔ if gamma < 1 then zeros(r) > 0 else _resting(p, r = 0, 1) in
  let first ≔ if gamma < 1 then argmax(r)
              else _ending(p, if r > −inf then 1 else inf, if rests then 0 else inf) in
  let (v, best) ≔ _refined(p, r, scale, gamma, first, zeros(first), zeros(r) > 0, 0, 0) in
  (v, if gamma < 1 then argmax(best) else _bestEnding(p, v, best, rests))

def _refined(p, r, scale, gamma, actions, v, best, rounds, finished) ≔
  if finished then (v, best)
  else
    let (s, a, going) ≔ (positions(r), actions, gamma · scale) in
    let (v, error, gaps, blur) ≔
      _totals(_byRow(going[s, a]) · p[s, a], zeros(s) + (1 − gamma), r[s, a], r[s, a] ≠ 0, 1) in
    let lost ≔ _across((1 − gamma) · v, r) in
    let ahead ≔ r − lost + (going > 0) · (going · einsum("sat,st->sa", p, gaps)) in
    let noise ≔ (r > −inf) · (1e-13 · (abs(r) + abs(lost) + going · einsum("sat,st->sa", p, blur))) in
    let taken ≔ marked(colIds(r), a) in
    let better ≔ _pursued(rows(r), p, if taken then 0 else ahead − noise, going, a, zeros(s)) in
    _refined(p, r, scale, gamma, better, v, taken ∨ ahead ≥ −noise,
             require(rounds < 1000 + rows(r), rounds + 1,
                     "rounding keeps policy iteration from settling"), least(better = a))

-- Switch to actions that have an advantage, and then to those that lead to them, and so on.
def _pursued(k, p, advantage, going, actions, gain) ≔
  if k ≤ 0 then actions
  else
    let q ≔ _backup(p, advantage, going, gain) in
    let switches ≔ most(q) > (1 + 1e-9) · q[positions(q), actions] in
    let a ≔ if switches then argmax(q) else actions in
    _pursued(if most(switches) then k − 1 else 0, p, advantage, going, a, q[positions(q), a])

-- Ending, for gamma = 1 ---------------------------------------------------------------------------

-- Of the unpaid actions, those after which one can stay unpaid for ever.
def _resting(p, rests, shrank) ≔
  if ¬shrank then rests
  else
    let fewer ≔ rests ∧ einsum("sat,t->sa", p, 1 − most(rests)) = 0 in
    _resting(p, fewer, most(most(fewer ≠ rests)))

-- Standing still loses no value, so it always ties with the best move. Take the lowest best action
-- that moves; failing that, any best action that gets nearer an end; failing that, rest.
def _bestEnding(p, v, best, rests) ≔
  let moves ≔ best ∧ einsum("sat,st->sa", p, 1 − _diagonal(v)) > 0 in
  let worthless ≔ _across(v ≤ 1e-13 · most(abs(v)), best) in
  _ending(p, if moves then 1 − marked(colIds(best), argmax(moves)) else inf,
          if rests ∧ worthless then 2 · _across(most(moves), best) else inf)

-- A policy that ends, grown backwards from the ends. An action is on offer at the price `toRest`,
-- or at `toStep` once it can reach a state that has chosen. Each round takes the cheapest offers.
def _ending(p, toStep, toRest) ≔
  let actions ≔ _chosen(p, toStep, toRest, zeros(most(toStep)) − 1, 1) in
  require(actions ≥ 0, actions, "with gamma = 1, state {} never ends, whatever the actions",
          positions(p))

def _chosen(p, toStep, toRest, actions, grew) ≔
  if ¬grew then actions
  else
    let nearer ≔ einsum("sat,t->sa", p, 1 · (actions ≥ 0)) > 0 in
    let offers ≔ min(toRest, if nearer then toStep else inf) in
    let price ≔ if actions < 0 then least(offers) else inf in
    let takes ≔ price = least(price) ∧ price < inf in
    _chosen(p, toStep, toRest, if takes then argmax(−offers) else actions, most(takes))
