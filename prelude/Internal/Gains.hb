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
open Prelude.Internal.Paths
open Prelude.Internal.Processes

-- Improve on the bias and the actions that sweeps found. Returns (bias, actions, low, high, apart),
-- where every state's gain is from low to high, and those two must be at least so far `apart`.
-- Unless a round `isQuick`, see first whether that rules out success.
def _bestGain(process, bias, actions, tol, isQuick) ≔
  let blank ≔ zeros(actions) in
  let (u, actions, best, low, high, apart, hopeful) ≔
    loop u ≔ (bias, blank), actions ≔ actions, best ≔ blank, low ≔ −inf, high ≔ inf, apart ≔ 0,
         hopeful ≔ 1
    for round < 200 while hopeful do
      let (anchor, fine) ≔ u in
      let leaking ≔ _leaking(process, max(1e-3 / 1000^round, 1e-12), (s, reward) ↦ anchor[s]) in
      let (u, actions, evaluated, endless) ≔
        _improved(leaking, (s, a) ↦ 0, u, actions, (round > 0) · (100 + rows(actions))) in
      let (best, lows, highs, rounding) ≔ _odoni(process, u) in
      let gap ≔ most(highs) − least(lows) in
      let hopeful ≔ (round = 0 ∨ (evaluated ∧ gap > 8 · rounding)) ∧ gap > tol
                    ∧ (round < 5 ∨ gap < 0.95 · (high − low)) in
      let apart ≔ if gap > 2 · tol ∧ (¬hopeful ∨ (round = 0 ∧ ¬isQuick))
                  then _provedApart(process, best, lows, highs) else 0 in
      (u, actions, best, least(lows), most(highs), apart, hopeful ∧ ¬(apart > 2 · tol))
  in
  let (coarse, fine) ≔ u in ((coarse − coarse[0]) + (fine − fine[0]), best, low, high, apart)

-- How far apart the bounds must stay. If that is above 0, the gain depends on the start.
--
-- The bounds hold as well among the states that one can reach: by the given actions for the lower,
-- and by any for the upper. An end gains 0, and any chance of it draws a state's gain that way. So a
-- state that may end gains more than the poorest, if that loses. And one that must risk ending to
-- leave some states gains less than the richest, if that gains more than 0 and all of them.
def _provedApart(process, actions, lows: Tensor[S], highs) ≔
  let (allowed, count, move) ≔ process in
  let ends ≔ [_chanceOf(process, s, a, t ↦ t = S) > 0 for s < S, a < rows(allowed[0])] in
  let greatestAhead(x, takes) ≔ _closed(x, x ↦
    [max(x[s], most(let (chance, t, reward) ≔ move(s, a, k) in if t < S then x[t] else −inf
                    for a < rows(allowed[0]), k < (if takes(s, a) then count(s, a) else 0)))
     for s < S]) in
  let atLeast ≔ −greatestAhead(if lows > −inf then −lows else inf, (s, a) ↦ a = actions[s]) in
  let stays ≔ allowed[range(S)] ∧ ¬ends in
  let atMost ≔
    greatestAhead(most(stays) · (if highs < inf then highs else inf), (s, a) ↦ stays[s, a]) in
  max(most(atLeast), if most(most(ends)) then 0 else −inf) − least(atMost)

-- Returns (actions, lows, highs, rounding), with the bounds that each state's surpluses call for.
-- The end is one more state, whose gain is 0.
def _odoni(process, u) ≔
  let (allowed, count, move) ≔ process in
  let (N, A) ≔ (rows(allowed), rows(allowed[0])) in
  let (actions, lows, highs, roundings) ≔
    [let (gain, noise, ends) ≔ [_stepGain(process, u, s, a, N − 1) for a < A] in
     let a ≔ argmax(gain + 100 · noise ≥ most(gain)) in
     (a, min(gain[a] − noise[a], if ends[a] then 0 else inf),
      max(most(gain + noise), if most(ends) then 0 else −inf), noise[a])
     for s < N − 1] in
  ([if s < N − 1 then actions[s] else −1 for s < N], lows, highs, most(roundings))

def _stepGain(process, u, s, a, end) ≔
  let (surplus, rounding, leaving) ≔ _surplus(process, u, s, a) in
  let (mass, ending) ≔ _summed(process, s, a, (chance, t, reward) ↦ (chance, (t = end) · chance)) in
  (if mass > 0 then surplus / mass else −inf, 2 · rounding, ending > 0)
