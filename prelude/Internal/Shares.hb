-- The share of its time that a chain spends in each state, in the long run.
--
-- Shares are in proportion to the visits made on one round trip from any state that recurs. Those
-- obey a linear system, which is best behaved if the trip starts from the busiest state. A state's
-- moves to itself are left out, so that one which is seldom left is no harder than the others.
open Prelude.Internal.Elimination
open Prelude.Internal.Paths
open Prelude.Internal.Processes
open Prelude.Internal.Systems

-- Returns (shares, bound), where no share is further than the bound from the truth. An error
-- names a state by its parts, whose counts are `states`.
def _longRun(chain, tol, states) ≔
  let (counts, move) ≔ chain in
  let N ≔ rows(counts) in
  let (mass, leaving) ≔ (_expected(chain, (s, t) ↦ 1), _expected(chain, (s, t) ↦ t ≠ s)) in
  let stay ≔ mass / max(leaving, 1e-290) in
  let jumps ≔ (counts, (s, k) ↦
    let (chance, t) ≔ move(s, k) in (if t = s ∨ chance = 0 then 0 else chance / leaving[s], t)) in
  let (inflow, senders) ≔
    _folded(chain, (zeros(mass), zeros(mass)), (totals, s, t, chance) ↦
      let (inflow, senders) ≔ totals in
      let inflow[t] += chance in
      let senders[t] += chance > 0 in (inflow, senders)) in
  let rounding ≔ 1.12e-16 · (senders + most(counts) + 6) in
  let (home, visits, bound) ≔
    loop home ≔ _recurrent(chain, inflow, states), visits ≔ mass, bound ≔ inf
    for attempt < 3 while ¬(bound ≤ tol) do
      let (visits, error) ≔ _roundTrip(jumps, home, rounding) in
      let (time, doubt) ≔ (visits · stay, error · stay) in
      let bound ≔ most(doubt + time / sum(time) · sum(doubt)) / max(sum(time) − sum(doubt), 0) in
      (if most(visits) < inf then argmax(visits) else home, visits, bound + 3e-16)
  in
  if bound ≤ tol ∨ N > _mostEliminated then (visits · stay / sum(visits · stay), bound)
  else _byElimination(jumps, home, stay)

-- A state that every other reaches, and a busy one if there is a choice. The states that miss one
-- candidate never leave their own number, so a recurrent state is among them.
def _recurrent(chain, busy, states) ≔
  let (home, reached, left) ≔
    loop home ≔ 0, reached ≔ busy < 0, left ≔ busy ≥ 0 while most(left) do
      let home ≔ argmax(if left then busy else −1) in
      let reached ≔ _reachers(chain, positions(busy) = home) in
      (home, reached, left ∧ ¬reached)
  in
  require(least(reached), home,
          "states {} and {} never reach each other, so the long run depends on the start",
          _unpacked(min(home, argmin(reached)), states),
          _unpacked(max(home, argmin(reached)), states))

-- The visits to each state on one trip from home, and the most that each can be wrong by. That is
-- the solution of the same system for what the visits leave over, once it has passed its own test.
def _roundTrip(jumps, home, rounding: Tensor[N]) ≔
  let entries(start, put) ≔ _folded(jumps, start, (x, s, t, q) ↦ put(x, t, s, (t ≠ home) · q)) in
  let times(x) ≔ entries(zeros(x), (y, t, s, q) ↦ let y[t] += q · x[s] in y) in
  let solve ≔ _solver(N, entries, times) in
  let start ≔ 1 · (range(N) = home) in
  let (visits, left, size, hopeful) ≔
    loop visits ≔ zeros(start), left ≔ start, size ≔ inf, hopeful ≔ 1 for round < 8 while hopeful do
      let (x, solved) ≔ solve(left) in
      let visits ≔ max(visits + x, 0) in
      let left ≔ start + times(visits) − visits in
      (visits, left, sum(abs(left)),
       solved ∧ sum(rounding · visits) / 4 < sum(abs(left)) ∧ sum(abs(left)) < size / 2)
  in
  let doubt ≔ abs(left) + rounding · visits in
  let (error, solved) ≔ solve(doubt + 1e-8 · most(doubt)) in
  let covers ≔ error > 0 ∧ (1 − rounding) · error − times(error) ≥ doubt / 2 in
  (visits, if least(covers) then 2 · error else inf)

def _mostEliminated ≔ 1000

-- For chains that nearly fall apart. Logarithms are rounded in proportion to their size.
def _byElimination(jumps, home, stay: Tensor[N]) ≔
  let M ≔ min(N, _mostEliminated) in
  let Q ≔ _folded(jumps, [0 for s < M, t < M], (Q, s, t, q) ↦ let Q[s, t] += q in Q) in
  let isHome ≔ range(M) = home in
  let exit ≔ if isHome ∧ sum(Q) = 0 then 1 else einsum("st,t->s", Q, isHome) in
  let lnTime ≔ _lnVisitsByElimination((¬isHome) · Q, exit, 1 · isHome)[range(N)] + ln(stay) in
  let time ≔ exp(lnTime − most(lnTime)) in
  (time / sum(time), 1e-15 · (N + most(most((Q > 0) · abs(ln(Q)))) + abs(most(lnTime))))
