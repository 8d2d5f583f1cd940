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
        _discounted(S, _denseSweeper(p, r, gamma), gamma, roughly, 3 · S) in actions in
  let s ≔ range(S) in
  let (v, q, actions, finished) ≔
    loop v ≔ zeros(s) − inf, q ≔ r, a ≔ first, finished ≔ 0 while ¬finished do
      let values ≔ solveLinear(_diagonal(s) − _byRow(gamma · scale[s, a]) · p[s, a], r[s, a]) in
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
  let (v, found, best) ≔ _refined(p, r, scale, gamma, first, zeros(first), zeros(r) > 0, 0, 0) in
  let moves ≔ best ∧ einsum("sat,st->sa", p, 1 − _diagonal(v)) > 0 in
  let actions ≔ if gamma < 1 then argmax(best)
                else _preferred(entering(moves), moves, v, found, most(rests)) in
  (v, if actions < 0 then argmax(rests) else actions)

def _refined(p, r, scale, gamma, actions, v, best, rounds, finished) ≔
  if finished then (v, actions, best)
  else
    let (s, a, going) ≔ (positions(r), actions, gamma · scale) in
    let (v, error, gaps, blur) ≔
      _totals(_byRow(going[s, a]) · p[s, a], zeros(s) + (1 − gamma), r[s, a], r[s, a] ≠ 0, 1) in
    let lost ≔ _across((1 − gamma) · v, r) in
    let ahead ≔ r − lost + (going > 0) · (going · einsum("sat,st->sa", p, gaps)) in
    let noise ≔
      (r > −inf) · (1e-13 · (abs(r) + abs(lost) + going · einsum("sat,st->sa", p, blur))) in
    let taken ≔ marked(_actionOf(r), a) in
    let better ≔ _pursued(rows(r), p, if taken then 0 else ahead − noise, going, a, zeros(s)) in
    _refined(p, r, scale, gamma, better, v, taken ∨ ahead ≥ −noise,
             require(rounds < 1000 + rows(r), rounds + 1,
                     "rounding keeps policy iteration from settling"), least(better = a))

-- Switch to actions that have an advantage, and then to those that lead to them, and so on.
def _pursued(k, p, advantage, going, actions, gain) ≔
  if k ≤ 0 then actions
  else
    let q ≔ _denseBackup(p, advantage, going, gain) in
    let switches ≔ most(q) > (1 + 1e-9) · q[positions(q), actions] in
    let a ≔ if switches then argmax(q) else actions in
    _pursued(if most(switches) then k − 1 else 0, p, advantage, going, a, q[positions(q), a])
