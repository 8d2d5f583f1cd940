-- Markov chains held as matrices: chain[s, t] is the chance that t follows s.
--
-- Their linear systems can be too ill-conditioned for `solveUnchecked`, which then returns nonsense.
-- So its answer is tested, and if it fails the test the slower elimination is used instead.
open Prelude.Internal.Elimination
open Prelude.Internal.Paths

-- The expected total pay from each state, where a row of the chain lacks the chance exit[s] of
-- stopping. `paid` marks the states that pay anything, even if it averages 0. Returns (v, error,
-- gaps, blur). v is right to within `error`. If `withGaps`, gaps[s, t] is v[t] − v[s] to within
-- 1e-13 · blur[s, t].
def _totals(chain, exit, pay, paid, withGaps) ≔
  let unfinished ≔ _reaching(chain, paid) in
  let live ≔ require(_reaching(chain, ¬unfinished ∨ exit > 0), unfinished,
                     "with gamma = 1, state {} never ends: its rewards go on for ever",
                     positions(chain)) in
  let moves ≔ einsum("s,t->st", live, live) · _moves(chain) in
  let stops ≔ if live then exit + einsum("st,t->s", chain, 1 − live) else 1 in
  let (quick, slip, longest) ≔ _totalsBySolving(moves, stops, pay) in
  let (v, blur) ≔ (live · quick, _sums(abs(quick) + 1e13 · slip)) in
  let gaps ≔ (¬withGaps ∨ abs(_gaps(v)) > 1e-13 · blur) · _gaps(v) in
  let (imbalance, scale) ≔ _balance(moves, stops, pay, v, gaps) in
  let allowed ≔ 1e-11 · scale + (¬withGaps) · 1e-15 · abs(v) · (stops + einsum("st->s", moves)) in
  if longest < 1e7 ∧ least(abs(imbalance) ≤ allowed) then (v, slip, gaps, _moves(blur))
  else
    let (v, size, gaps, blur) ≔ _totalsByElimination(moves, stops, pay) in
    (v, 1e-13 · size, gaps, blur)

-- The discounted share of its time that the chain spends in each state. With gamma = 1, find how
-- much of the start enters each class, and share that out as are the visits of one round trip
-- from the class's first state.
def _occupancy(chain, together, start, gamma) ≔
  let recurrent ≔ most(together) > 0 in
  let first ≔ recurrent ∧ argmax(together) = positions(start) in
  let cut ≔ first ∨ einsum("s,t->st", ¬recurrent, recurrent) in
  let lnVisits ≔ _lnVisits(_moves(gamma · ((¬cut) · chain)), 1 − gamma + einsum("st->s", cut · chain),
                           if recurrent then first else start) in
  let entering ≔ start + einsum("st->t", einsum("s,t->st", ¬recurrent, recurrent)
                                         · exp(_byRow(lnVisits) + ln(chain))) in
  let trip ≔ exp(lnVisits − most(if together then lnVisits else −inf)) in
  if gamma < 1 then (1 − gamma) · exp(lnVisits)
  else recurrent · (trip · einsum("st,t->s", together, entering) / einsum("st,t->s", together, trip))

-- Whether s and t are in one recurrent class: a set that, once entered, is toured for ever.
def _classes(chain) ≔
  let leads ≔ _closure(chain > 0 ∨ _diagonal(positions(chain)), 1) in
  leads ∧ _byRow(most(leads ∧ ¬einsum("st->ts", leads))) = 0

-- The quick way -----------------------------------------------------------------------------------

-- Solve, and then solve for what that left over. Returns (v, error, longest), where `longest` is
-- the most moves that any state expects to make. It is the factor by which rounding can grow.
def _totalsBySolving(moves, exit, pay) ≔
  let system ≔ _system(moves, exit) in
  let rough ≔ solveUnchecked(system, pay) in
  let (imbalance, scale) ≔ _balance(moves, exit, pay, rough, _gaps(rough)) in
  let sides ≔ einsum("s,c->sc", imbalance, [1, 0, 0]) + einsum("s,c->sc", scale, [0, 1, 0])
              + einsum("s,c->sc", exit + einsum("st->s", moves), [0, 0, 1]) in
  let solved ≔ einsum("sc->cs", solveUnchecked(system, sides)) in
  let longest ≔ most(abs(solved[2])) in
  (rough + solved[0], 1e-15 · abs(solved[1]) + 2e-14 · longest · most(abs(solved[0])), longest)

-- The logarithm of the expected visits to each state. The second solution bounds the error of the
-- first, provided that it roughly solves its own system.
def _lnVisits(moves, exit, start) ≔
  let system ≔ einsum("st->ts", _system(moves, exit)) in
  let leaving ≔ exit + einsum("st->s", moves) in
  let rough ≔ solveUnchecked(system, start) in
  let imbalance ≔ start + einsum("s,st->t", rough, moves) − leaving · rough in
  let doubt ≔ abs(imbalance) + 1e-15 · leaving · abs(rough) + 1e-300 in
  let sides ≔ einsum("s,c->sc", imbalance, [1, 0]) + einsum("s,c->sc", doubt, [0, 1]) in
  let solved ≔ einsum("sc->cs", solveUnchecked(system, sides)) in
  let (visits, error) ≔ (rough + solved[0], solved[1]) in
  let covers ≔ (1 − 1e-14) · leaving · error − einsum("s,st->t", error, moves) ≥ doubt / 2 in
  if least(covers ∧ 0 ≤ error ∧ error ≤ 1e-8 · visits + 1e-280) then ln(max(visits, 0))
  else _lnVisitsByElimination(moves, exit, start)

-- The identity minus the chain. The slight excess keeps rounding from making it singular.
def _system(moves, exit) ≔ _diagonal(exit) · ((1 + 1e-14) · (exit + einsum("st->s", moves))) − moves

-- What Bellman's equation leaves over in each state, and the size of the terms that it adds.
def _balance(moves, exit, pay, v, gaps) ≔
  (pay + einsum("st,st->s", moves, gaps) − exit · v,
   abs(pay) + einsum("st,st->s", moves, abs(gaps)) + exit · abs(v))

-- v, if each error is small beside the values and the pay of the states that its own leads to. So a
-- large penalty elsewhere excuses nothing.
def _meaningful(v, error, pay, leads) ≔
  let isSmall(size) ≔ error ≤ 1e-7 · size + 1e-23 · most(size) in
  let (size, grew) ≔
    loop size ≔ max(abs(v), abs(pay)), grew ≔ 1 while grew ∧ ¬least(isSmall(size)) do
      let further ≔ most((leads > 0) · size) in (max(size, further), most(further > size) > 0)
  in
  require((size = 0 ∨ isSmall(size)) ∧ abs(v) < inf, v,
          "the rewards from state {} are too large, or cancel too nearly, for float64 to sum them",
          positions(v))

-- The plain way, for derivatives ------------------------------------------------------------------

-- With gamma = 1, the states that recur are held at 0, since any reward there would go on for ever.
def _plainValues(chain, pay, gamma) ≔
  let moving ≔ if gamma < 1 then ones(pay) > 0 else ¬most(_classes(chain)) in
  let system ≔ _diagonal(pay) − gamma · einsum("s,st->st", moving, chain) in
  _preconditioned(_inverseOf(system), system, moving · pay)

-- The expected number of visits to each state, before the chain stops.
def _plainVisits(chain, start) ≔
  let system ≔ _diagonal(start) − chain in
  _preconditioned(einsum("st->ts", _inverseOf(system)), einsum("st->ts", system), start)

-- Exchanging rows would bury a tiny entry in the rounding of large ones. So solve a system that is
-- all but the identity, for which neither mode of derivative exchanges any.
def _preconditioned(inverse, system, b) ≔
  solveUnchecked(einsum("st,tu->su", inverse, system), einsum("st,t->s", inverse, b))

-- Nearly the inverse of the identity minus a chain, in every entry however small. In the transpose
-- the diagonal outweighs the rest of its column, so no rows are exchanged there either.
def _inverseOf(system) ≔
  let unit ≔ 1 · _diagonal(positions(system)) in
  let inverse ≔ einsum("st->ts", solveUnchecked(einsum("st->ts", system) + 1e-14 · unit, unit)) in
  frozen(require(most(sum(abs(inverse))) < 1e9, inverse,
                 "the policy ends or mixes too slowly for a derivative to be found"))

-- Paths -------------------------------------------------------------------------------------------

-- The chain of the actions a, where `weights` multiplies each row of p.
def _denseChain(p, weights, a) ≔ let s ≔ positions(a) in _byRow(weights[s, a]) · p[s, a]

-- The total pay from each state, unchecked. A chain that never stops gives huge ones, and no error.
def _roughTotals(chain, pay) ≔ solveUnchecked((1 + 1e-14) · _diagonal(pay) − chain, pay)

-- The states from which the chain can reach the goal.
def _reaching(chain, goal) ≔ _closed(goal, set ↦ set ∨ einsum("st,t->s", chain, 1 · set) > 0)

-- Each squaring doubles the length of the paths found.
def _closure(leads, grew) ≔
  if ¬grew then leads
  else
    let further ≔ einsum("st,tu->su", leads, leads) > 0 in
    _closure(further, most(most(further ≠ leads)) > 0)

-- Small tensors -----------------------------------------------------------------------------------

def _byRow(x) ≔ einsum("s,t->st", x, ones(x))

def _diagonal(x) ≔ marked(positions(x), positions(x))

def _moves(chain) ≔ (¬_diagonal(chain)) · chain

def _gaps(v) ≔ v − _byRow(v)

def _sums(v) ≔ v + _byRow(v)
