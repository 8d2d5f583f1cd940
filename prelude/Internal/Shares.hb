-- The share of its time that a chain spends in each state, in the long run.
--
-- Shares are in proportion to the visits made on one round trip from any state that recurs. Those
-- obey a linear system, which is best behaved if the trip starts from the busiest state. A state's
-- moves to itself are left out, so that one which is seldom left is no harder than the others.
--
-- Three methods are tried in turn: sweeps, a linear solver, and elimination. The first two also
-- solve for what their visits leave over, which bounds the error.
open Prelude.Internal.Elimination
open Prelude.Internal.Paths
open Prelude.Internal.Processes
open Prelude.Internal.Sweeps
open Prelude.Internal.Systems

-- Returns (shares, bound), where no share is further than the bound from the truth. Few states have
-- more than `width` moves. An error names a state by its parts, whose counts are `states`.
def _longRun(chain, width, tol, states) ≔
  let (counts, move) ≔ chain in
  let N ≔ rows(counts) in
  let (mass, leaving) ≔ (_expected(chain, (s, t) ↦ 1), _expected(chain, (s, t) ↦ t ≠ s)) in
  let stay ≔ mass / max(leaving, 1e-290) in
  let jumps ≔ (counts, (s, k) ↦
    let (chance, t) ≔ move(s, k) in (if t = s ∨ chance = 0 then 0 else chance / leaving[s], t)) in
  let pushed ≔ _pusher(jumps, width) in
  let senders ≔ pushed(ones(mass), q ↦ q > 0) in
  let rounding ≔ 1.12e-16 · (senders + most(counts) + 6) in
  -- A small chain is swept to its last digits, and so is one whose first bound is too wide.
  let aim ≔ (sum(counts) > 1e4) · tol / (8 · N) in
  -- Sweeps give way once they have taken about as long as a direct solution would.
  let farthest ≔ most(let (chance, t) ≔ move(s, k) in (chance > 0) · abs(t − s)
                      for s < N, k < counts[s]) in
  let limit ≔
    if _isDirect(N, farthest) then 300 + N · _blockLength(N)² / (20 · sum(counts)) else 1e6 in
  let (busy, shares, bound) ≔
    loop busy ≔ ones(mass) / N, shares ≔ mass, bound ≔ 0
    for attempt < 2 while attempt = 0 ∨ (tol < bound ∧ bound < inf ∧ aim > 0) do
      let (busy, visits, error) ≔ _sweptTrip(x ↦ pushed(x, q ↦ q), busy, rounding, most(senders),
                                             tol, (attempt = 0) · aim, limit) in
      let (shares, bound) ≔ _sharesOf(visits, error, stay) in (busy, shares, bound)
  in
  if bound ≤ tol then (shares, bound)
  else
    let (home, shares, bound) ≔
      loop home ≔ _recurrent(chain, busy, states), shares ≔ mass, bound ≔ inf
      for attempt < 3 while ¬(bound ≤ tol) do
        let (visits, error) ≔ _roundTrip(jumps, home, rounding) in
        let (shares, bound) ≔ _sharesOf(visits, error, stay) in
        (if most(visits) < inf then argmax(visits) else home, shares, bound)
    in
    if bound ≤ tol ∨ N > _mostEliminated then (shares, bound) else _byElimination(jumps, home, stay)

-- Returns (shares, bound), where each visit lasts so long a `stay`.
def _sharesOf(visits, error, stay) ≔
  let (time, doubt) ≔ (visits · stay, error · stay) in
  let shares ≔ time / sum(time) in
  (shares, most(doubt + shares · sum(doubt)) / max(sum(time) − sum(doubt), 0) + 3e-16)

-- Returns pushed(x, f), which sends x[s] · f(chance) along each move. The first moves of each state
-- are kept in tables, of up to 16 for each state or 4 million in all.
def _pusher((counts, move), width) ≔
  let N ≔ rows(counts) in
  let W ≔ min(width, max(floor(4e6 / N), 16)) in
  let (chances, successors) ≔ [if k < counts[s] then move(s, k) else (0, s) for s < N, k < W] in
  (x, f) ↦
    let y ≔ zeros(x) in
    let y[successors] += einsum("sk,s->sk", f(chances), x) in
    if most(counts) ≤ W then y
    else _folded((max(counts − W, 0), (s, k) ↦ move(s, W + k)), y, (y, s, t, chance) ↦
      let y[t] += f(chance) · x[s] in y)

-- As `_roundTrip`, by the power method from `first`, for about `limit` sweeps at most. Returns
-- (busy, visits, error), where `busy` is the larger where the chain has gathered.
--
-- The error is the visits of a trip that starts from the `doubt`. Sweeping those directly would take
-- as long as a trip does. So draw off at home as much as is put in: that settles as soon as the
-- chain has mixed, on the same visits but for a multiple of those of a round trip.
def _sweptTrip(pushed, first: Tensor[N], rounding, terms, tol, aim, limit) ≔
  let (x, visits, error, source, doubt, aim, hopeful) ≔
    loop x ≔ first, visits ≔ rounding, error ≔ rounding + inf, source ≔ zeros(rounding),
         doubt ≔ rounding, aim ≔ aim, hopeful ≔ 1
    for stage < 2 while hopeful do
      let settled ≔ _settled(z ↦ source + pushed(z), (stage = 0) · x, terms, aim, limit) in
      let x ≔ if stage = 0 then (if settled > 0 then settled else 0) else x in
      let home ≔ argmax(x) in
      let (visits, isHome) ≔ (x / x[home], range(N) = home) in
      let tested ≔ if stage = 0 then visits else settled + (doubt[home] − settled[home]) · visits in
      let next ≔ (¬isHome) · pushed(tested) in
      if stage = 0 then
        let left ≔ abs(isHome + next − visits) + rounding · visits in
        let doubt ≔ left + sum(left) / N in
        (x, visits, error, doubt − sum(doubt) · isHome, doubt, least(doubt) / 4,
         most(left) < tol · sum(visits))
      else (x, visits, _errorIf(tested, next, doubt, rounding), source, doubt, aim, 0)
  in
  -- A state that is left for good has no visits at all.
  let isSeen ≔ visits > error in (x, isSeen · visits, error + (¬isSeen) · visits)

-- Take steps from x until they change it by no more than `aim`, or by rounding, or stop improving.
def _settled(step, x: Tensor[N], terms, aim, limit) ≔
  let (x, sweeps, progress, hopeful) ≔
    loop x ≔ x, sweeps ≔ 0, progress ≔ _noProgress, hopeful ≔ 1 while hopeful do
      let enough ≔ max(aim, 4.5e-16 · (terms + 4) · most(abs(x))) in
      let (x, change, steps) ≔
        _followed(step, x, enough, 10, 1e5, (1 = 1, terms, 0), length ≔ 12, damps ≔ 1) in
      let (progress, improves) ≔ _progressed(progress, change, sweeps + steps, N, factor ≔ 0.2) in
      (x, sweeps + steps, progress, change > enough ∧ improves ∧ sweeps + steps < limit)
  in x

-- A bound on the error of some visits. `next` is `error` one move on, and the difference must cover
-- the `doubt` that the visits leave. That also proves that every state reaches home.
def _errorIf(error, next, doubt, rounding) ≔
  if least(error > 0 ∧ (1 − rounding) · error − next ≥ doubt / 2) then 2 · error else inf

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
  -- The last round solves for the error, so that the solver is compiled once.
  let (visits, error, left, size, refines, finished) ≔
    loop visits ≔ zeros(start), error ≔ start, left ≔ start, size ≔ inf, refines ≔ 1, finished ≔ 0
    for round < 9 while ¬finished do
      let doubt ≔ abs(left) + rounding · visits in
      let (x, solved) ≔ solve(if refines then left else doubt + 1e-8 · most(doubt)) in
      let x ≔ if refines then max(visits + x, 0) else x in
      let next ≔ times(x) in
      if refines then
        let left ≔ start + next − x in
        let now ≔ sum(abs(left)) in
        (x, error, left, now, round < 7 ∧ solved ∧ sum(rounding · x) / 4 < now ∧ now < size / 2, 0)
      else (visits, _errorIf(x, next, doubt, rounding), left, size, 0, 1)
  in (visits, error)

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
