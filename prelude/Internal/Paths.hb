-- Where a process can go, whatever the size of the chances. Nothing here is approximate.
open Prelude.Internal.Processes

-- The states from which a chain can reach the goal.
def _reachers(chain, goal) ≔
  _closed(goal, reached ↦ reached ∨ _expected(chain, (s, t) ↦ reached[t]) > 0)

-- The actions by which a process can stay for ever among the states that have one, or else end.
def _staying(process) ≔
  _pruned(process, kept ↦ most(kept) ∨ positions(kept) = rows(kept) − 1)

-- A policy that stops, grown backwards from where it does. State s may stop at the price toStop[s],
-- or take action a at toStep(s, a, chance), once that has some chance of leading to a state that
-- has chosen. Each round takes the offers within 1 of the cheapest. Returns (actions, chosen).
def _grown(process, toStep, toStop: Tensor[N]) ≔
  let (allowed, count, move) ≔ process in
  let (actions, chosen, grew) ≔
    loop actions ≔ zeros(toStop) − 1, chosen ≔ zeros(toStop) > 0, grew ≔ 1 while grew do
      let (step, action) ≔
        [if chosen[s] then (inf, 0)
         else
           let offers ≔ [let nearer ≔ _chanceOf(process, s, a, t ↦ chosen[t]) in
                         if nearer > 0 then toStep(s, a, nearer) else inf
                         for a < rows(allowed[0])] in
           (least(offers), argmin(offers))
         for s < N] in
      let price ≔ if chosen then inf else min(step, toStop) in
      let takes ≔ price < least(price) + 1 in
      (if takes ∧ step < toStop then action else actions, chosen ∨ takes, most(takes))
  in (actions, chosen)

-- A policy that is sure to reach the stops from every state where one can be, and those states. It
-- prefers the likeliest steps, as a long way round by rare ones would be hard to evaluate.
def _surelyStopping(process, stops) ≔
  let (allowed, count, move) ≔ process in
  let (kept, actions, safe, shrank) ≔
    loop kept ≔ allowed, actions ≔ zeros(stops), safe ≔ ones(stops) > 0, shrank ≔ 1 while shrank do
      let (actions, reached) ≔
        _grown(_restricted(process, kept), (s, a, chance) ↦ −ln(chance) / 2,
               if stops then 0 else inf) in
      if least(reached = safe) then (kept, actions, safe, 0)
      else (_staying(_restricted(process, _tableOf(process, (s, a) ↦ kept[s, a] ∧ reached[s]))),
            actions, reached, 1)
  in (actions, safe)

-- The actions of the end components: the sets of states that some policy never leaves, and tours
-- for ever. Drop the actions that can leave their state's strongly connected set, until none can.
--
-- Those sets are found by halves: states are told apart by the highest state that each can reach,
-- and by whether that one can reach them back.
def _cycling(process) ≔
  let (allowed, count, move) ≔ process in
  let (N, A) ≔ (rows(allowed), rows(allowed[0])) in
  _pruned(process, kept ↦
    let chainAt(a) ≔ _chainOf(process, [if kept[s, a] then a else −1 for s < N]) in
    let highest ≔ _closed(range(N), highest ↦
      [max(highest[s], most(let (chance, t, reward) ≔ move(s, a, k) in (chance > 0) · highest[t]
                            for a < A, k < (if kept[s, a] then count(s, a) else 0)))
       for s < N]) in
    let toured ≔ _closed(highest = range(N), set ↦
      0 < (loop hits ≔ 1 · set for a < A do
        _folded(chainAt(a), hits, (hits, s, t, chance) ↦
          let hits[t] += (set[s] ∧ highest[s] = highest[t]) · chance in hits))) in
    if toured then highest else highest + N)

-- Apply f to a vector until it changes nothing.
def _closed(start, f) ≔
  let (x, changed) ≔
    loop x ≔ start, changed ≔ 1 while changed do let next ≔ f(x) in (next, most(next ≠ x))
  in x

-- Drop the actions that stray from the labels which f gives the others, until none does.
def _pruned(process, f) ≔
  let (allowed, count, move) ≔ process in
  let (kept, changed) ≔
    loop kept ≔ allowed, changed ≔ 1 while changed do
      let strays ≔ _straying(_restricted(process, kept), f(kept)) in
      (kept ∧ ¬strays, most(most(strays)))
  in kept
