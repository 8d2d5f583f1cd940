-- Where a process can go, whatever the size of the chances. Nothing here is approximate.
open Prelude.Internal.Processes

-- The states from which a chain can reach the goal.
def _reachers(chain, goal) ≔
  _closed(goal, reached ↦ reached ∨ _expected(chain, (s, t) ↦ reached[t]) > 0)

-- For the actions of a mask, entering(kept)(set)(s) is the chance that each leads from s into a set
-- of states. That is all that `_staying`, `_grown` and `_preferred` ask, so a table can serve too.
def _entering(process) ≔
  kept ↦ set ↦ s ↦
    [_chanceOf(_restricted(process, kept), s, a, t ↦ set[t]) for a < rows(kept[0])]

-- Of some actions, those by which one can stay for ever among the states that have one, or else
-- come to the states that are `ended`.
def _staying(kept, entering, ended) ≔
  _pruned(kept, kept ↦
    let leaving ≔ entering(kept)(¬(most(kept) ∨ ended)) in [leaving(s) > 0 for s < rows(kept)])

-- A policy that stops, grown backwards from where it does. State s may stop at the price toStop[s],
-- or take action a at toStep(s, a, chance), once that has some chance of leading to a state that
-- has chosen. Each round takes the offers within 1 of the cheapest. Returns (actions, chosen).
def _grown(into, toStep, toStop: Tensor[N]) ≔
  let (actions, chosen, grew) ≔
    loop actions ≔ zeros(toStop) − 1, chosen ≔ zeros(toStop) > 0, grew ≔ 1 while grew do
      let chancesAt ≔ into(chosen) in
      let (step, action) ≔
        [if chosen[s] then (inf, 0)
         else
           let nearer ≔ chancesAt(s) in
           let offers ≔ if nearer > 0 then toStep(s, positions(nearer), nearer) else inf in
           (least(offers), argmin(offers))
         for s < N] in
      let price ≔ if chosen then inf else min(step, toStop) in
      let takes ≔ price < least(price) + 1 in
      (if takes ∧ step < toStop then action else actions, chosen ∨ takes, most(takes) > 0)
  in (actions, chosen)

-- Standing still loses no value, so it always ties with the best move. Take the lowest best action
-- that moves; failing that, any best action that gets nearer a stop; failing that, stop. `found` is
-- kept if rounding leaves no such policy.
def _preferred(into, moves, v, found, stops) ≔
  let lowest ≔ argmax(moves) in
  let (actions, chosen) ≔
    _grown(into, (s, a, chance) ↦ a ≠ lowest[s],
           if stops ∧ v ≤ 1e-13 · most(abs(v)) then 2 · most(moves) else inf) in
  if least(chosen) then actions else found

-- The same as `_staying`, for a process, whose last state is the end.
def _stayingIn(process, kept) ≔
  _staying(kept, _entering(process), positions(kept) = rows(kept) − 1)

-- A policy that is sure to reach the stops from every state where one can be, and those states. It
-- prefers the likeliest steps, as a long way round by rare ones would be hard to evaluate.
def _surelyStopping(process, stops) ≔
  let (allowed, count, move) ≔ process in
  let (kept, actions, safe, shrank) ≔
    loop kept ≔ allowed, actions ≔ zeros(stops), safe ≔ ones(stops) > 0, shrank ≔ 1 while shrank do
      let (actions, reached) ≔
        _grown(_entering(process)(kept), (s, a, chance) ↦ −ln(chance) / 2,
               if stops then 0 else inf) in
      if least(reached = safe) then (kept, actions, safe, 0)
      else (_stayingIn(process, _tableOf(process, (s, a) ↦ kept[s, a] ∧ reached[s])), actions,
            reached, 1)
  in (actions, safe)

-- The actions of the end components: the sets of states that some policy never leaves, and tours
-- for ever. Drop the actions that can leave their state's strongly connected set, until none can.
--
-- Those sets are found by halves: states are told apart by the highest state that each can reach,
-- and by whether that one can reach them back.
def _cycling(process) ≔
  let (allowed, count, move) ≔ process in
  let (N, A) ≔ (rows(allowed), rows(allowed[0])) in
  _pruned(allowed, kept ↦
    let chainAt(a) ≔ _chainOf(process, [if kept[s, a] then a else −1 for s < N]) in
    let highest ≔ _closed(range(N), highest ↦
      [max(highest[s], most(let (chance, t, reward) ≔ move(s, a, k) in (chance > 0) · highest[t]
                            for a < A, k < (if kept[s, a] then count(s, a) else 0)))
       for s < N]) in
    let toured ≔ _closed(highest = range(N), set ↦
      0 < (loop hits ≔ 1 · set for a < A do
        _folded(chainAt(a), hits, (hits, s, t, chance) ↦
          let hits[t] += (set[s] ∧ highest[s] = highest[t]) · chance in hits))) in
    _straying(_restricted(process, kept), if toured then highest else highest + N))

-- Apply f to a vector until it changes nothing.
def _closed(start, f) ≔
  let (x, changed) ≔
    loop x ≔ start, changed ≔ 1 while changed do let next ≔ f(x) in (next, most(next ≠ x) > 0)
  in x

-- Drop the actions that f says stray, until none does.
def _pruned(allowed, f) ≔
  let (kept, changed) ≔
    loop kept ≔ allowed, changed ≔ 1 while changed do
      let strays ≔ f(kept) in (kept ∧ ¬strays, most(most(strays)) > 0)
  in kept
