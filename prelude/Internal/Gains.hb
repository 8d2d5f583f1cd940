-- The best reward a step in the long run, for processes that settle too slowly for sweeps.
--
-- Take any bias h, and each state's best surplus under it. Rewards add up to the surpluses and a
-- change in h that stays bounded, so the gain from any start lies between the least of those
-- surpluses and the greatest (Odoni's bounds). The task is to find an h that makes them alike.
--
-- Let each step have a slight chance of ending and paying the last h. That process always stops,
-- periodic or not, and its values are the next h. One round does the work of a million sweeps or
-- more.
open Prelude.Internal.Brackets
open Prelude.Internal.Processes

-- Returns (bias, actions, low, high), where every state's gain is from low to high.
def _bestGain(process, actions, tol) ≔
  let blank ≔ zeros(actions) in
  let (u, actions, ranked, hopeful) ≔
    loop u ≔ (blank, blank), actions ≔ actions, ranked ≔ (blank, −inf, inf, 0), hopeful ≔ 1
    for round < 200 while hopeful do
      let ((anchor, fine), (best, low, high, rounding)) ≔ (u, ranked) in
      let leaking ≔ _leaking(process, max(1e-6 / 1000^round, 1e-12), (s, reward) ↦ anchor[s]) in
      let (u, actions, evaluated, endless) ≔
        _improved(leaking, (s, a) ↦ 0, u, actions, 100 + rows(actions)) in
      let (best, lowest, highest, rounding) ≔ _odoni(process, u) in
      (u, actions, (best, lowest, highest, rounding),
       evaluated ∧ highest − lowest > max(tol, 8 · rounding)
       ∧ (round < 4 ∨ highest − lowest < 0.95 · (high − low)))
  in
  let ((coarse, fine), (best, low, high, rounding)) ≔ (u, ranked) in
  ((coarse − coarse[0]) + (fine − fine[0]), best, low, high)

-- Returns (actions, low, high, rounding). The end is one more state, whose gain is 0.
def _odoni(process, u) ≔
  let (allowed, count, move) ≔ process in
  let (N, A) ≔ (rows(allowed), rows(allowed[0])) in
  let (actions, lows, highs, roundings) ≔
    [let (gain, noise, ends) ≔ [_stepGain(process, u, s, a, N − 1) for a < A] in
     let a ≔ argmax(gain + 100 · noise ≥ most(gain)) in
     (a, min(gain[a] − noise[a], if ends[a] then 0 else inf),
      max(most(gain + noise), if most(ends) then 0 else −inf), noise[a])
     for s < N − 1] in
  ([if s < N − 1 then actions[s] else −1 for s < N], least(lows), most(highs), most(roundings))

def _stepGain(process, u, s, a, end) ≔
  let (surplus, rounding, leaving) ≔ _surplus(process, u, s, a) in
  let (mass, ending) ≔ _summed(process, s, a, (chance, t, reward) ↦ (chance, (t = end) · chance)) in
  (if mass > 0 then surplus / mass else −inf, 2 · rounding, ending > 0)
