-- Markov chains solved without subtraction, after Grassmann, Taksar and Heyman.
--
-- To eliminate state k, send whatever would have entered it straight on to where it would have
-- gone next. That is Gaussian elimination, which divides by 1 − chain[k, k] and so loses every
-- digit if k is seldom left. But that number is also the sum of the ways out of k, and a sum of
-- positive terms loses nothing. Chances are held as logarithms, so that none underflows.
--
-- The chain goes from s to another state t with chance moves[s, t], and stops with chance exit[s].
-- Every state must be able to stop.

-- The expected total pay from each state. Returns (v, size, gaps, blur): gaps[s, t] is
-- v[t] − v[s], found without forming either, so that it is right even where they agree to the last
-- digit. Rounding errors in v and gaps are in proportion to `size` and `blur`.
def _totalsByElimination(moves, exit, pay) ≔
  let sides ≔ einsum("s,c->sc", exit, [1, 0, 0]) + einsum("s,c->sc", max(pay, 0), [0, 1, 0])
              + einsum("s,c->sc", max(−pay, 0), [0, 0, 1]) in
  let (table, reduced, order) ≔ _eliminated(moves, sides) in
  _substituted(rows(pay), table, exp(reduced), order, zeros(pay), zeros(pay), zeros(moves),
               zeros(moves))

-- The logarithm of the expected number of visits to each state.
def _lnVisitsByElimination(moves, exit, start) ≔
  let (table, reduced, order) ≔ _eliminated(moves, einsum("s,c->sc", exit, [1])) in
  _returned(rows(start), table, order, _arrived(rows(start), table, order, ln(start)))

-- Returns (table, sides, order), where order[s] says when s was eliminated. For a later t,
-- table[s, t] is the chance that t comes next after s, table[t, s] is what t then sent to s, and
-- table[s, s] is the chance of leaving s. The first column of `sides` is the exit.
def _eliminated(moves, sides) ≔
  let leaving ≔ einsum("st->s", moves) + einsum("sc->cs", sides)[0] in
  _eliminating(rows(moves), ln(moves), ln(sides), zeros(leaving) + inf, ln(leaving),
               einsum("st,s->t", moves, 1 / leaving))

-- The state that holds the chain least goes first: little flows into it, and it is soon left. The
-- busiest stay to the end, and the gaps between the others are measured from them.
def _eliminating(0, table, sides, order, leaving, inflow) ≔ (table, sides, order)
def _eliminating(n, table, sides, order, leaving, inflow) ≔
  let k ≔ argmax(if order = inf then leaving − ln(1 + inflow) else −inf) in
  let here ≔ positions(order) = k in
  let later ≔ order = inf ∧ ¬here in
  let onward ≔ if later then table[k] − leaving[k] else −inf in
  let row ≔ if later then onward else if here then leaving[k] else table[k] in
  let (table, sides, leaving) ≔
    _rerouted(_withRow(table, k, row), _withRow(sides, k, sides[k] − leaving[k]), leaving, k,
              onward, later, later ∧ einsum("st,t->s", table, here) > −inf) in
  _eliminating(n − 1, table, sides, if here then rows(order) − n else order, leaving,
               inflow + (1 + inflow[k]) · exp(onward))

-- Only the states that lead to k need any change, and in most chains they are few.
def _rerouted(table, sides, leaving, k, onward, later, senders) ≔
  if ¬most(senders) then (table, sides, leaving)
  else
    let s ≔ argmax(senders) in
    let others ≔ positions(senders) ≠ s in
    let (row, side) ≔
      (_lnAdded(table[s], table[s, k] + onward), _lnAdded(sides[s], table[s, k] + sides[k])) in
    let left ≔ _lnAdded(_lnTotal(if later ∧ others then row else −inf), side[0]) in
    _rerouted(_withRow(table, s, row), _withRow(sides, s, side), if others then leaving else left,
              k, onward, later, senders ∧ others)

def _substituted(0, table, sides, order, v, size, gaps, blur) ≔ (v, size, gaps, blur)
def _substituted(n, table, sides, order, v, size, gaps, blur) ≔
  let here ≔ order = n − 1 in
  let (k, later) ≔ (argmax(here), order ≥ n) in
  let onward ≔ later · exp(table[k]) in
  let (exit, pay, gross) ≔ (sides[k, 0], sides[k, 1] − sides[k, 2], sides[k, 1] + sides[k, 2]) in
  let terms(x) ≔ exit · size + einsum("s,st->t", onward, x) + gross in
  let rough ≔ exit · v + einsum("s,st->t", onward, gaps) − pay in
  let gap ≔ later · _anchored(rough, terms(abs(gaps)), gaps, later) in
  let doubt ≔ later · (terms(blur) + 1e13 · abs(gap − rough)) in
  _substituted(n − 1, table, sides, order,
               if here then pay + einsum("t,t->", onward, v) else v,
               if here then gross + einsum("t,t->", onward, size) else size,
               gaps + einsum("s,t->st", here, gap) + einsum("s,t->st", −gap, here),
               blur + einsum("s,t->st", here, doubt) + einsum("s,t->st", doubt, here))

-- A state's gaps to the later ones, made to agree with theirs so that gaps add up to 0 round any
-- cycle. The gap that sums the smallest terms places the state. The rest are measured through the
-- state nearest in value, so that none is a small difference of large ones. If the gap to that one
-- may be rounding alone, it is 0. No gap is moved by more than its own rounding.
def _anchored(rough, terms, gaps, later) ≔
  let surest ≔ argmax(if later then −terms else −inf) in
  let placed ≔ rough[surest] + gaps[surest] in
  let nearest ≔ argmax(if later then −abs(placed) else −inf) in
  let gap ≔ (abs(placed[nearest]) > 1e-14 · terms[surest]) · placed[nearest] + gaps[nearest] in
  if abs(gap − rough) ≤ 2e-14 · terms then gap else rough

-- How much of the start reaches each state before any later one.
def _arrived(0, table, order, mass) ≔ mass
def _arrived(n, table, order, mass) ≔
  let k ≔ argmax(order = rows(order) − n) in
  _arrived(n − 1, table, order,
           if order > order[k] then _lnAdded(mass, mass[k] + table[k]) else mass)

-- Add what comes back from the later states.
def _returned(0, table, order, visits) ≔ visits
def _returned(n, table, order, visits) ≔
  let here ≔ order = n − 1 in
  let k ≔ argmax(here) in
  let back ≔ _lnTotal(if order ≥ n then visits + einsum("st,t->s", table, here) else −inf) in
  _returned(n − 1, table, order, if here then _lnAdded(visits[k], back) − table[k, k] else visits)

def _withRow(x, s, row) ≔ if einsum("s,t->st", positions(x) = s, ones(row) > 0) then row else x

-- ln(exp(a) + exp(b)).
def _lnAdded(a, b) ≔ max(a, b) + (min(a, b) > −inf) · ln(1 + exp(−abs(a − b)))

-- The logarithm of the sum of exp(x).
def _lnTotal(x) ≔ most(x) + ln(einsum("s->", (x > −inf) · exp(x − most(x))))
