-- The choice of a method for the best total or average reward of a world. Sweeps come first, and
-- policy iteration in doubled precision takes over only where they fail.
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Diagonals
open Prelude.Internal.Gains
open Prelude.Internal.Mixing
open Prelude.Internal.Processes
open Prelude.Internal.Slopes
open Prelude.Internal.Sweeps
open Prelude.Internal.Systems
open Prelude.Internal.Totals

-- Returns (v, actions, bound), where the bound is true but may exceed tol. Sweeps can take time
-- in proportion to the horizon. So if they do not suffice for a long one, policy iteration takes
-- over, and treats a discount as a chance of ending.
--
-- That is slow on a large world that took many sweeps. So if only rounding kept those from tol, and
-- the caller `showsBound`, their answer stands.
def _solved(world, gamma, tol, states, showsBound) ≔
  let {S, A, count, outcome, sweeperAt} ≔ world in
  let (sweeper, within) ≔ (sweeperAt(_discount(gamma)), _tolerance(tol)) in
  let (v, actions, bound, tookLong) ≔
    if gamma < 1 then _bounded(world, sweeper, gamma, within)
    else
      let (v, actions, bound) ≔ _undiscounted(S, sweeper, _endedIn(world, sweeper), within) in
      (v, actions, bound, 1 = 0) in
  let stands ≔
    if gamma ≤ 0.999 ∨ bound ≤ within then 1 = 1
    else if showsBound ∧ tookLong ∧ bound ≤ _attainable(v, gamma, within)
    then ¬_isQuickToSolve(world, actions) else 1 = 0 in
  if stands then (v, actions, bound)
  else
    let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeper in
    let process ≔ _processOf(S, A, count, outcome, allowed) in
    let (exact, chosen, proved) ≔
      _bestTotals(_leaking(process, (1 − gamma) / gamma, (s, reward) ↦ reward),
                  (s, a) ↦ pay(s, a) = 0, gamma = 1 ∧ gains > 0, within, states) in
    if bound < inf ∧ ¬(proved < bound) then (v, actions, bound)
    else (exact[range(S)], chosen[range(S)], proved)

-- The states that no action leaves or is paid in.
def _endedIn({S, A, count, outcome}, (allowed, pay, backup, following, facts)) ≔
  let leaves(s, a) ≔ most(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
                          chance > 0 ∧ (reward ≠ 0 ∨ (¬ends ∧ t ≠ s)) for k < count(s, a)) > 0 in
  [sum(allowed(s, a) ∧ leaves(s, a) for a < A) = 0 for s < S]

-- Solves by sweeps, and bounds the error. Returns (v, actions, bound, tookLong), where the last says
-- that many sweeps ended at rounding.
def _bounded(world, sweeper, gamma, tol) ≔
  let (v, actions, changes, sweeps) ≔
    _discounted(world.S, sweeper, gamma, tol, if gamma ≤ 0.999 then inf else 5000,
                (actions, sweeps) ↦ if gamma ≤ 0.999 then 1 = 0
                                    else _isWorthSweeping(world, actions, sweeps),
                _followerOf(world, gamma)) in
  let ((low, high, rounding), (shift, spread, bound)) ≔ (changes, _limitOf(changes, gamma)) in
  require(bound < inf, (v + shift, actions, bound, sweeps > 2000 ∧ spread ≤ 10 · rounding),
          "the values overflow, and are known only to within {}", bound)

-- Returns (bias, actions, low, high), where every state's gain is from low to high. Those are
-- within 2 · tol of each other, or as near as rounding allows.
def _solvedOnAverage(world, tol) ≔
  let {S, A, count, outcome, sweeperAt} ≔ world in
  let (sweeper, within) ≔ (sweeperAt(1), _tolerance(tol)) in
  let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeper in
  let (bias, actions, low, high) ≔
    _averaged(S, sweeper, within, (actions, sweeps) ↦ _isWorthSweeping(world, actions, sweeps),
              _followerOf(world, 1)) in
  if high − low ≤ within then (bias, actions, low, high)
  else
    let (bias, actions, low, high, apart) ≔
      _bestGain(_processOf(S, A, count, outcome, allowed), [(s < S) · bias[s] for s < S + 1],
                [if s < S then actions[s] else −1 for s < S + 1], within,
                _isQuickToSolve(world, actions)) in
    let size ≔ max(high, −low) in
    let isFound ≔ high − low ≤ max(2 · within, 1e-12 · (size + gains)) ∧ size < inf in
    let alike ≔ require(isFound ∨ ¬(apart > within), (bias[range(S)], actions[range(S)], low, high),
                        "the gain depends on the start: it is from {} to {}", low, high) in
    require(isFound, alike, "the gain was not found in time: it is from {} to {}, so raise tol",
            low, high)

-- Sweeps that still improve give way soon if policy iteration would be quick, and otherwise late.
def _isWorthSweeping(world, actions: Tensor[S], sweeps) ≔
  if sweeps < 300 + 4 · S then 1 = 1
  else sweeps < min(100 · S, 1e6) ∧ ¬_isQuickToSolve(world, actions)

def _isQuickToSolve({count, outcome}, actions: Tensor[S]) ≔
  _isDirect(S + 1, most(let (chance, t, reward, ends) ≔ outcome(s, actions[s], k) in
                        (chance > 0 ∧ ¬ends) · abs(t − s) for s < S, k < count(s, actions[s])))

-- Returns (v, bound) for the policy pol[S, A].
def _followedIn(world, pol, gamma, tol) ≔
  let mixed ≔ _mixedWorld(world, pol) in
  let (v, actions, bound) ≔ frozen(_solved(mixed, gamma, tol, world.written.states, 1 = 0)) in
  (_slopedValues(v, mixed, actions, _mixedStepBy(world, pol), _mixedRisksBy(world, pol), gamma),
   bound)

-- x, once the bound is no more than the limit.
def _certified(x, bound, limit) ≔
  let known ≔ require(bound < inf, bound,
                      "no bound can be proved in float64: the process ends or mixes too slowly") in
  require(known ≤ limit, x,
          "rounding, or the limit of a million sweeps, leaves an error of up to {}: raise tol",
          bound)

-- The limit for a solver that returns its bound. That may exceed a tol which asks for the last few
-- digits of the values.
def _attainable(v, gamma, tol) ≔
  if gamma ≤ 0.999 then inf
  else max(tol, (if gamma < 1 then 1e-9 else 1e-12) · most((v > −inf) · abs(v)))
