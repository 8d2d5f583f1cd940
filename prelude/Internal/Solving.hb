-- The choice of a method for the best total reward of a world.
open Prelude.Internal.Backups
open Prelude.Internal.Checks
open Prelude.Internal.Processes
open Prelude.Internal.Slopes
open Prelude.Internal.Sweeps
open Prelude.Internal.Totals

-- Returns (v, actions, bound), where the bound is true but may exceed tol. Sweeps can take time
-- in proportion to the horizon, 1 / (1 − gamma). So a long one gets only a few, and if they do not
-- suffice it is treated as a chance of ending.
def _solved(world, gamma, tol, states) ≔
  let {S, A, count, outcome, sweeperAt} ≔ world in
  let (sweeper, within) ≔ (sweeperAt(_discount(gamma)), _tolerance(tol)) in
  let (v, actions, bound) ≔
    if gamma < 1 then _bounded(S, sweeper, gamma, within, if gamma ≤ 0.999 then inf else 5000)
    else (zeros(range(S)), zeros(range(S)), inf) in
  if gamma ≤ 0.999 ∨ (gamma < 1 ∧ bound ≤ within) then (v, actions, bound)
  else
    let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔ sweeper in
    let process ≔ _processOf(S, A, count, outcome, allowed) in
    let (v, actions, bound) ≔
      _bestTotals(_leaking(process, (1 − gamma) / gamma, (s, reward) ↦ reward),
                  (s, a) ↦ pay(s, a) = 0, gamma = 1 ∧ gains > 0, within, states) in
    (v[range(S)], actions[range(S)], bound)

def _bounded(S, sweeper, gamma, tol, limit) ≔
  let (v, actions, changes, sweeps) ≔ _discounted(S, sweeper, gamma, tol, limit) in
  let (shift, spread, bound) ≔ _limitOf(changes, gamma) in
  require(bound < inf, (v + shift, actions, bound),
          "the values overflow, and are known only to within {}", bound)

-- Returns (v, bound) for the policy pol[S, A].
def _followedIn(world, pol, gamma, tol) ≔
  let mixed ≔ _mixedWorld(world, pol) in
  let (v, actions, bound) ≔ frozen(_solved(mixed, gamma, tol, world.written.states)) in
  (_slopedValues(v, mixed, actions, _mixedStepBy(world, pol), gamma), bound)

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
