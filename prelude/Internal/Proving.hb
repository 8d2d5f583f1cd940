-- A test of values that a plain solver found for dense tables.
--
-- `going` is the discount of each row of p, times what makes it sum to 1.
open Prelude.Internal.Backups
open Prelude.Internal.Chains
open Prelude.Internal.Checks

-- Returns (v, actions, isProved). It is proved if both the optimal values and those of the actions
-- are within 1e-8 of each entry of v. A step can put them out by what it leaves of Bellman's
-- equation, and by the rounding of that. So look for an error that covers one more step of any
-- action. Those that tie differ in how long they take, and a few rounds find the longest.
def _proved(p, r: Tensor[S, A], going, rough, actions) ≔
  let s ≔ range(S) in
  let v ≔ _reaching(_denseChain(p, going, actions), r[s, actions] ≠ 0) · rough in
  let rounding ≔ 2e-15 · _denseBackup(p, _across(abs(v), r), going, abs(v)) in
  let ahead ≔ _denseBackup(p, r, going, v) − _across(v, r) in
  let miss ≔ if marked(_actionOf(r), actions) then abs(ahead) else ahead in
  -- Rounding seldom uses its allowance, but what lies beyond it is really lost, so count that more.
  let slip ≔ miss + rounding + 10 · max(miss − rounding, 0) in
  let (a, isSmall, covers) ≔
    loop a ≔ actions, isSmall ≔ 1, covers ≔ 0 for round < 8 while isSmall ∧ ¬covers do
      let error ≔ _totalOf(_denseChain(p, going, a), max(slip[s, a] + rounding[s, a], 0)) in
      let q ≔ _denseBackup(p, slip, going, error) in
      (if most(q) > error then argmax(q) else a, least(abs(error) ≤ 1e-8 · abs(v) ∧ abs(v) < inf),
       least(most(q) ≤ error))
  in (v, actions, isSmall ∧ covers)

-- The total pay from each state, which is exactly 0 where none can be reached.
def _totalOf(chain, pay) ≔
  let live ≔ _reaching(chain, pay ≠ 0) in
  live · _roughTotals(live · chain, pay)
