-- Checks of the arguments that decision processes have in common.

def _discount(gamma) ≔
  require(0 ≤ gamma ∧ gamma ≤ 1, gamma, "gamma must be from 0 to 1, but is {}", gamma)

def _tolerance(tol) ≔ require(tol > 0, tol, "tol must be above 0, but is {}", tol)

def _rate(rate) ≔ require(0 ≤ rate ∧ rate ≤ 1, rate, "rate must be from 0 to 1, but is {}", rate)

def _unlessEmpty(S, x) ≔ require(S > 0, x, "the world has no states")

def _horizon(steps) ≔
  require(_isBelow(steps, inf), steps, "the horizon must be a whole number from 0, not {}", steps)

-- Whether i is one of the whole numbers 0 … n − 1.
def _isBelow(i, n) ≔ 0 ≤ i ∧ i < n ∧ i = floor(i)

-- The tolerances admit chances that were rounded to float32.
def _isDistribution(mass, lowest) ≔ abs(mass − 1) ≤ 1e-5 ∧ lowest ≥ −5e-7

-- A chance that has rounded to just below 0, as 1 − 0.9 − 0.1 does, is 0. It keeps its derivative.
def _orZero(chance) ≔ chance − frozen(min(chance, 0))

-- The same for a table [S, A, K], which is copied only if it must be. An entry further below 0
-- stays, to be refused.
def _tableOrZero(p) ≔
  if most(most(least(p) < 0)) then let below ≔ min(p, 0) in p − frozen((below ≥ −5e-7) · below)
  else p

-- x, with a derivative that is NaN wherever that of `risk` is not 0. A risk is a sum of chances that
-- are 0, and that would make an answer infinite or an error if they were above 0. The square and
-- the product with x spoil second derivatives too, and π lets nothing cancel.
def _undefinedBy(risk, x) ≔
  let rise ≔ risk − frozen(risk) in x + _weighted(_weighted(rise + π · rise², 0 / 0), π + x)

def _checkedStart(start) ≔
  require(_isDistribution(sum(start), least(start)), _orZero(start) / sum(_orZero(start)),
          "start is no distribution: it sums to {} and its least entry is {}",
          sum(start), least(start))

def _allowed(r) ≔
  let allowed ≔ require(r < inf, r > −inf, "the reward of state {}, action {} is {}",
                        _stateOf(r), _actionOf(r), r) in
  require(most(allowed) > 0, allowed, "state {} has no allowed action", positions(r))

def _learnable(q, states ≔ rows(q)) ≔
  require(abs(most(q)) < inf, q, "q must be finite, but its maximum in state {} is {}",
          _unpacked(positions(q), states), most(q))

-- `states` and `actions` are the world's counts, by whose parts an error names its place.
def _policyMass(pol, states, actions) ≔
  let mass ≔ sum(_orZero(pol)) in
  require(_isDistribution(mass, least(pol)), mass,
          "the policy in state {} is no distribution: it sums to {}, and action {} has chance {}",
          _unpacked(positions(pol), states), sum(pol), _unpacked(argmin(pol), actions), least(pol))

def _takenIf(isFine, x, s, a, states, actions) ≔
  require(isFine, x, "in state {} the policy takes action {}, which is forbidden",
          _unpacked(s, states), _unpacked(a, actions))

def _checkedPolicy(pol: Tensor[S, A], allowed) ≔
  let chances ≔ _orZero(pol) / _across(_policyMass(pol, S, A), pol) in
  _takenIf(allowed ∨ pol ≤ 0, chances, _stateOf(pol), _actionOf(pol), S, A)

-- The factor that makes each needed row of `_tableOrZero(p)` sum to 1. Applying it to results spares
-- a copy of p.
def _rescaling(p, needed) ≔
  let mass ≔ einsum("sat->sa", _tableOrZero(p)) in
  require(¬needed ∨ _isDistribution(mass, least(p)), needed · (1 / mass),
          "p for state {}, action {} is no distribution: it sums to {} and its least entry is {}",
          _stateOf(mass), _actionOf(mass), mass, least(p))

-- The matrix shaped as `like` whose row s is all x[s].
def _across(x, like) ≔ einsum("s,sa->sa", x, ones(like))

-- The state and the action of each cell of a table, for messages.
def _stateOf(table) ≔ _across(positions(table), table)

def _actionOf(table: Tensor[S, A]) ≔ range(A)

-- The least q that ties with the best, where no state's value is larger than `size`. A value near
-- 0 may carry the rounding of larger ones. That allowance is capped, lest a huge penalty in one
-- state hide real differences in all the others.
def _tying(best, size) ≔ best − 1e-13 · abs(best) − min(1e-14 · size, 1e-11)

def _nearBest(q) ≔ q ≥ _across(_tying(most(q), most(abs(most(q)))), q)

-- A world's sizes are numbers, so no annotation can hold a tensor to them.
def _fitting(x: Tensor[N], states) ≔
  require(N = states, x, "a vector has {} entries, but the world has {} states", N, states)

def _fittingTable(x: Tensor[S, A], states, actions) ≔
  require(S = states ∧ A = actions, x,
          "a table is {} × {}, but the world has {} states and {} actions", S, A, states, actions)
