-- Policy iteration on dense tables, exact to rounding however long the episodes.
--
-- `scale` is what makes each allowed row of p sum to 1.
open Prelude.Internal.Backups
open Prelude.Internal.Chains
open Prelude.Internal.Checks
open Prelude.Internal.Paths
open Prelude.Internal.Sweeps

-- For short horizons. Returns (v, q), where q is the backup of v. Where a solve is dear, sweeps
-- find the first policy. An action is dropped only for a better one, and a round that gains nothing
-- is the last, so ties cannot make this cycle.
def _quickOptimum(p, r: Tensor[S, A], scale, gamma) ≔
  let first ≔
    if S < 200 then argmax(r)
    else
      let roughly ≔ 1e-5 · most(abs(most(r))) / (1 − gamma) in
      let (v, actions, changes, sweeps) ≔
        _discounted(S, _denseSweeper(p, r, scale, gamma), gamma, roughly, 3 · S) in actions in
  let s ≔ range(S) in
  let (v, q, actions, finished) ≔
    loop v ≔ zeros(s) − inf, q ≔ r, a ≔ first, finished ≔ 0 while ¬finished do
      -- Not `_denseChain`: on NumPy a named chain outlives its use, which slows this loop.
      let values ≔
        solveUnchecked(_diagonal(s) − _byRow(gamma · scale[s, a]) · p[s, a], r[s, a]) in
      let q ≔ _denseBackup(p, r, gamma · scale, values) in
      let kept ≔ _nearBest(q)[s, a] in
      (values, q, if kept then a else argmax(q), least(kept) ∨ ¬(sum(values − v) > 0))
  in (v, q)

-- For long horizons, where an advantage too slight to show in the values may be repeated so often
-- that it decides them. Returns (v, actions). With gamma = 1 the first policy must end. Improving
-- it keeps that so, unless a cycle gains.
def _carefulOptimum(p, r: Tensor[S, A], scale, gamma) ≔
  let entering(kept) ≔
    set ↦ let chances ≔ kept · einsum("sat,t->sa", p, 1 · set) in s ↦ chances[s] in
  let rests ≔ if gamma < 1 then zeros(r) > 0 else _staying(r = 0, entering, 1 = 0) in
  let first ≔
    if gamma < 1 then argmax(r)
    else
      let (actions, ends) ≔
        _grown(entering(r > −inf), (s, a, chance) ↦ 1, if most(rests) then 0 else inf) in
      require(ends, if actions < 0 then argmax(rests) else actions,
              "with gamma = 1, state {} never ends, whatever the actions", range(S)) in
  let (v, found, best) ≔ _refined(p, r, gamma · scale, gamma, first) in
  let moves ≔ best ∧ einsum("sat,st->sa", p, 1 − _diagonal(v)) > 0 in
  let actions ≔ if gamma < 1 then argmax(best)
                else
                  let tidy ≔ _preferred(entering(moves), moves, v, found, most(rests)) in
                  if _endsSoon(p, scale, tidy) then tidy else found in
  (v, if actions < 0 then argmax(rests) else actions)

-- Whether a policy, in which −1 is to stop, takes too few steps for what its ties lose to add up.
def _endsSoon(p, scale, actions) ≔
  let chain ≔ _byRow(actions ≥ 0) · _denseChain(p, scale, max(actions, 0)) in
  most(abs(_roughTotals(chain, ones(actions)))) < 1e6

-- An advantage can lie below the last digit of the values, as when two gambles are worth the same
-- and a long climb leads from one to the other. So while a tie is open, take the values out of the
-- rewards and solve for what is left. If that gains anything, start afresh from the new actions.
-- Returns (v, actions, ties).
def _refined(p, r: Tensor[S, A], going, gamma, first) ≔
  let (pay, a, depth, (v, error, actions, ties), finished) ≔
    loop pay ≔ r, a ≔ first, depth ≔ 0, best ≔ _noAnswer(r), finished ≔ 0 while ¬finished do
      let (answer, isOpen) ≔ _improved(p, pay, r ≠ 0 ∨ pay ≠ 0, going, gamma, a, depth > 0) in
      let ((w, slip, found, foundTies), (v, error, actions, ties)) ≔ (answer, best) in
      let rises ≔ depth = 0 ∧ _beats(answer, best) in
      let best ≔ if rises then answer else best in
      if depth > 0 ∧ most(w − slip > error + 1e-11 · abs(v)) then (r, found, 0, best, 0)
      else if ¬isOpen ∨ depth = 3 ∨ (depth = 0 ∧ ¬rises) then (pay, found, depth, best, 1)
      else (_shaped(p, pay, going, gamma, w), found, depth + 1, best, 0)
  in
  let hidden ≔ if most(sum(ties)) > 1 ∧ most(most(ties ∧ r > 0)) ∧ most(most(ties ∧ r < 0))
               then 1e-13 · _extraTurnover(p, r, going, gamma, actions, ties) else 0 in
  (_meaningful(v, max(error, hidden), most(ties · abs(r)), einsum("sa,sat->st", ties, p)), actions,
   ties)

-- A tie may hide an advantage of 1e-13 of the rewards around it. Round a cycle whose rewards cancel,
-- that can be repeated until it outweighs the values. So find, by policy iteration, how much more
-- than the given actions any tied ones can be paid, if losses count as gains. With gamma = 1, a
-- cycle that never ends earns nothing, so the actions that keep to one are left out of the count.
def _extraTurnover(p, r: Tensor[S, A], going, gamma, actions, ties) ≔
  let s ≔ range(S) in
  let endless ≔ _pruned(ties ∧ gamma = 1, kept ↦
    let leads ≔ _closure(einsum("sa,sat->st", kept, p) > 0 ∨ _diagonal(s), 1) in
    kept ∧ einsum("sat,ts->sa", p, 1 − leads) > 0) in
  let gross ≔ if ties then (¬endless) · abs(r) else −inf in
  let (a, own, total, switched) ≔
    loop a ≔ actions, own ≔ zeros(s), total ≔ zeros(s), switched ≔ 1
    for round < 8 + S while switched do
      let total ≔ _roughTotals(_denseChain(p, going, a), gross[s, a]) in
      let q ≔ _denseBackup(p, gross, going, total) in
      let switches ≔ most(q) > q[s, a] + 1e-9 · abs(total) in
      (if switches then argmax(q) else a, if round = 0 then total else own, total, most(switches))
  in abs(total − own)

-- An answer is (v, error, actions, ties). One that has overflowed is kept, to be refused.
def _beats(answer, best) ≔
  let ((v, error, actions, ties), (record, slip, chosen, tied)) ≔ (answer, best) in
  ¬least(v − error ≤ record + slip)

def _noAnswer(r) ≔ (zeros(most(r)) − inf, zeros(most(r)), zeros(most(r)), zeros(r) > 0)

-- The rewards under which every policy is worth about v less. Values that differ by rounding alone
-- are taken out alike, and a reward that is rounding alone is 0.
def _shaped(p, r, going, gamma, v) ≔
  let level ≔ v[argmax(abs(_gaps(v)) ≤ 1e-13 · abs(v))] in
  let (ahead, doubt, rounding) ≔
    _advantages(p, r, going, (1 − gamma) · level, _gaps(level), zeros(_gaps(level))) in
  (abs(ahead) > rounding) · ahead

-- Switch actions while any advantage is beyond doubt. But the gap between two sets of states that
-- seldom meet is known only as well as their values, and may hide a cycle through both that gains.
-- So then make trials of doubtful actions, which join the sets and make their gap plain. Trials may
-- lose, and could go on for ever, so keep the best answer and stop after 20 that do not beat it.
-- Returns (answer, isOpen), where a tie is open if its doubt could matter.
def _improved(p, r: Tensor[S, A], paid, going, gamma, first, isShaped) ≔
  let s ≔ range(S) in
  let chainOf(a) ≔ _denseChain(p, going, a) in
  let (a, (best, isOpen), trials, finished) ≔
    loop a ≔ first, kept ≔ (_noAnswer(r), 0), trials ≔ 0, finished ≔ 0
    for round < 1000 + S while ¬finished do
      let (v, error, gaps, blur) ≔
        _totals(chainOf(a), zeros(s) + (1 − gamma), r[s, a], paid[s, a], 1) in
      let (ahead, doubt, rounding) ≔ _advantages(p, r, going, (1 − gamma) · v, gaps, blur) in
      let other ≔ ¬marked(_actionOf(r), a) in
      let isSure ≔ most(most(other ∧ ahead > doubt)) in
      let advantage ≔ if other then ahead − (if isSure then doubt else rounding) else 0 in
      let better ≔ _pursued(S, p, advantage, going, a, zeros(s)) in
      -- Only a sure advantage in the true rewards proves that a cycle gains.
      let better ≔ if (isSure ∧ ¬isShaped) ∨ gamma < 1 then better
                   else _stillEnding(chainOf, paid[s, a], a, better) in
      -- A tie may be taken at every step, so it must lose next to nothing of a step's worth.
      let slight ≔ min(doubt, 1e5 · rounding) in
      let (answer, (best, isOpen)) ≔ ((v, error, a, ¬other ∨ ahead ≥ −slight), kept) in
      let rises ≔ (¬isSure ∨ least(better = a)) ∧ _beats(answer, best) in
      let trials ≔ if rises then 0 else trials + (¬isSure) in
      (better, if rises then (answer, most(most(other ∧ ahead ≥ −doubt ∧ doubt > slight)))
               else kept,
       trials, least(better = a) ∨ trials ≥ 20)
  in require(finished, (best, isOpen), "rounding keeps policy iteration from settling")

-- Returns (ahead, doubt, rounding): how much more each action is worth than its state, the most
-- that this can be wrong by, and the most if the gaps were right.
def _advantages(p, r, going, lost, gaps, blur) ≔
  let onward(x) ≔ (going > 0) · (going · einsum("sat,st->sa", p, x)) in
  let noise(x) ≔ (r > −inf) · (1e-13 · (abs(r) + _across(abs(lost), r) + onward(x))) in
  (r − _across(lost, r) + onward(gaps), noise(blur), noise(abs(gaps)))

-- The new actions, but for the states that would then never end.
def _stillEnding(chainOf, paid, old, new) ≔
  if _reaching(chainOf(new), new = old ∧ ¬_reaching(chainOf(old), paid)) then new else old

-- Switch to actions that have an advantage, and then to those that lead to them, and so on.
def _pursued(k, p, advantage, going, actions, gain) ≔
  if k ≤ 0 then actions
  else
    let q ≔ _denseBackup(p, advantage, going, gain) in
    let switches ≔ most(q) > (1 + 1e-9) · q[positions(q), actions] in
    let a ≔ if switches then argmax(q) else actions in
    _pursued(if most(switches) then k − 1 else 0, p, advantage, going, a, q[positions(q), a])
