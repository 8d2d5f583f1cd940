-- Bounds on a process's values that hold with no discount, and in spite of rounding.
--
-- Given estimates u, the *surplus* of an action is its mean reward plus the mean change in u. If a
-- policy stops, and none of its actions has a surplus below 0, it earns at least u. If no action at
-- all has a surplus above 0, no policy earns more than u. Such u are found by policy iteration with
-- every reward lowered, or raised, by twice the most that rounding can hide.
--
-- An error in a surplus is repeated at every step, and there may be billions. So u is a pair
-- (high, low) whose sum has twice the digits of a float64, and only its differences are used. Then
-- rounding is in proportion to the rewards and the changes in u, however large u may be.
open Prelude.Internal.Paths
open Prelude.Internal.Processes
open Prelude.Internal.Systems

-- Returns (surplus, rounding, leaving): the most that rounding can have changed the surplus, and
-- the chance of moving to another state.
def _surplus(process, u, s, a) ≔
  let (high, low) ≔ u in
  let (surplus, size, terms, leaving) ≔ _summed(process, s, a, (chance, t, reward) ↦
    let (coarse, fine) ≔ (high[t] − high[s], low[t] − low[s]) in
    (chance · (reward + (coarse + fine)), chance · (abs(reward) + abs(coarse) + abs(fine)),
     chance > 0, (t ≠ s) · chance)) in
  (surplus, 1.12e-16 · (terms + 6) · size, max(leaving, 1e-300))

-- Policy iteration from a policy that stops, with the reward of each action lowered by margin(s, a)
-- times its rounding. Returns (u, actions, evaluated, endless): whether even the first policy could
-- be evaluated, and the states in which a better one was refused because it would never stop.
def _improved(process, margin, u, actions, rounds) ≔
  let (u, actions, evaluated, endless, changed) ≔
    loop u ≔ u, actions ≔ actions, evaluated ≔ 0, endless ≔ zeros(actions) > 0, changed ≔ 1
    for round < rounds while changed do
      let (exact, settled) ≔ _evaluated(process, margin, u, actions) in
      if ¬settled then (u, actions, evaluated, endless, 0)
      else if round = rounds − 1 then (exact, actions, 1, endless, 0)
      else
        let (higher, better) ≔ _pursued(process, margin, exact, actions) in
        let stops ≔ if least(better = actions) then ones(actions) > 0
                    else _reachers(_chainOf(process, better), better < 0) in
        if least(stops) then (higher, better, 1, endless, most(better ≠ actions))
        else (exact, actions, 1, ¬stops, 0)
  in (u, actions, evaluated, endless)

-- Solve for a policy's values, then for what that left over, and so on. Returns (u, settled).
def _evaluated(process, margin, u, actions: Tensor[N]) ≔
  let chain ≔ _chainOf(process, actions) in
  let (counts, move) ≔ chain in
  let leaving ≔ max(_expected(chain, (s, t) ↦ t ≠ s), 1e-300) in
  let onward ≔ (counts, (s, k) ↦
    let (chance, t) ≔ move(s, k) in ((t ≠ s ∧ actions[t] ≥ 0) · chance / leaving[s], t)) in
  let solve ≔ _solver(N, (start, put) ↦ _folded(onward, start, put),
                      x ↦ _expected(onward, (s, t) ↦ x[t])) in
  let (high, low) ≔ u in
  let (u, settled, hopeful) ≔
    loop u ≔ ((actions ≥ 0) · high, (actions ≥ 0) · low), settled ≔ 0, hopeful ≔ 1
    for round < 40 while hopeful do
      let grain ≔ _grain(u) in
      let (excess, noise) ≔
        [if actions[s] < 0 then (0, 0) else _excess(process, margin, u, grain, s, actions[s])
         for s < N] in
      if least(abs(excess) ≤ noise + grain) then (u, least(noise < inf), 0)
      else
        let (x, solved) ≔ solve((¬(abs(excess) ≤ (noise + grain) / 2)) · excess) in
        (_added(u, x), 0, solved ∧ most(abs(x)) < inf)
  in (u, settled)

-- How far u[s] must rise for the action's surplus to equal its margin, and the noise in that. A
-- lower bound also gives up a little for each move, to cover the last digit of u.
def _excess(process, margin, u, grain, s, a) ≔
  let (surplus, rounding, leaving) ≔ _surplus(process, u, s, a) in
  let times ≔ margin(s, a) in
  ((surplus − times · rounding) / leaving − (times > 1) · 2 · grain, rounding / leaving)

-- How far the best action of state s would raise u[s], if surely at all, and that action.
def _rise(process, margin, u, grain, s) ≔
  let (allowed, count, move) ≔ process in
  let rises ≔ [let (excess, noise) ≔ _excess(process, margin, u, grain, s, a) in
               if excess ≤ noise then 0 else excess for a < rows(allowed[0])] in
  (most(rises), argmax(rises))

-- Switch to better actions, then to those that lead to them, and so on. A sweep is far cheaper than
-- an evaluation. Returns (u, actions).
def _pursued(process, margin, u, actions: Tensor[N]) ≔
  let grain ≔ _grain(u) in
  let (u, actions, switched) ≔
    loop u ≔ u, actions ≔ actions, switched ≔ 1 for sweep < 250 while switched do
      let (rise, best) ≔ [_rise(process, margin, u, grain, s) for s < N] in
      let rises ≔ rise > 1e4 · grain in
      (_added(u, rises · rise), if rises then best else actions, most(rises ∧ best ≠ actions))
  in (u, actions)

-- Raise u until no action has a surplus, however slight, since an advantage in the last digit may
-- be repeated often enough to matter. Where u is nearly level, that would creep on for ever, so
-- make it exactly level: an unpaid move then has no surplus and no rounding. Returns (u, finished).
def _ceiling(process, margin, u) ≔
  let (allowed, count, move) ≔ process in
  let (N, grain) ≔ (rows(allowed), _grain(u)) in
  let (u, rose) ≔
    loop u ≔ u, rose ≔ 1 for sweep < 2000 + N while rose do
      let (high, low) ≔ u in
      let nearly ≔ grain · min(1e4 · 2^sweep, 1e16) in
      let (rise, level) ≔
        [let (rise, a) ≔ _rise(process, margin, u, grain, s) in
         (rise, if rise > 0 then _levelWith(process, u, s, a, nearly) else s) for s < N] in
      let (higher, lower) ≔ _added(u, (rise ≠ 0) · max(rise, grain / 100)) in
      ((if level = range(N) then higher else high[level],
        if level = range(N) then lower else low[level]), most(rise ≠ 0))
  in (u, ¬rose)

-- The highest successor of an unpaid action, if that is nearly level with s, or else s.
def _levelWith(process, u, s, a, nearly) ≔
  let ((allowed, count, move), (high, low)) ≔ (process, u) in
  let climb(k) ≔
    let (chance, t, reward) ≔ move(s, a, k) in
    if reward ≠ 0 then inf else (chance > 0) · ((high[t] − high[s]) + (low[t] − low[s])) in
  let k ≔ argmax(climb(k) for k < count(s, a)) in
  let (chance, t, reward) ≔ move(s, a, k) in
  if 0 < climb(k) ∧ climb(k) ≤ nearly then t else s

-- Pairs -------------------------------------------------------------------------------------------

-- Knuth's sum, which keeps in `low` exactly what rounding takes from `high`.
def _added(u, x) ≔
  let (high, low) ≔ u in
  let (total, lost) ≔ _split(high, x) in _split(total, lost + low)

def _split(a, b) ≔
  let total ≔ a + b in
  let share ≔ total − a in
  (total, (a − (total − share)) + (b − share))

-- A few hundred times the least change that a pair can show.
def _grain(u) ≔ let (high, low) ≔ u in 1e-29 · most(abs(high))

def _rounded(u) ≔ let (high, low) ≔ u in high
