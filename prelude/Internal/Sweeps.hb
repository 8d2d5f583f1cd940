-- Solving a world by backing up every state, again and again.
open Prelude.Internal.Checks

-- Modified policy iteration, for gamma < 1. A sweep that tries every action is dear, so between two
-- of them the best actions are followed for a while. Returns (v, actions, bound).
--
-- It stops by McQueen's bounds. If a sweep changed every value by between `low` and `high`, the
-- next would change each by between gamma · low and gamma · high, and so on. The limit is therefore
-- known as soon as the changes are *alike*, long before they are small.
def _discounted(S, sweeper, gamma, tol, rounds) ≔
  let (allowed, unpaid, backup, following, facts) ≔ sweeper in
  let horizon ≔ gamma / (1 − gamma) in
  let blank ≔ zeros(range(S)) in
  let (v, actions, tied, bound, finished) ≔
    loop v ≔ blank, actions ≔ blank − 1, tied ≔ blank, bound ≔ inf, finished ≔ 0
    for round < rounds while ¬finished do
      let (better, greedy, tied) ≔ _greedy(S, backup(v), most(abs(v))) in
      let (low, high, rounding) ≔ _changes(v, better, facts) in
      -- Where the changes straddle 0, shifting gains little and would spoil terminal zeros.
      let middle ≔ (low > 0 ∨ high < 0) · (low + high) / 2 in
      let spread ≔ max(high − middle, middle − low) in
      let bound ≔ horizon · spread + (rounding + 5e-16 · abs(middle)) / (1 − gamma) in
      if ¬(bound > tol ∧ spread > rounding / 4)
      then (better + horizon · middle, greedy, tied, bound, 1)
      else
        -- The fewer actions have changed, the further it pays to trust them.
        let unsure ≔ sum(greedy ≠ actions) / S in
        let enough ≔ max(spread · max(unsure, 1e-4), max(tol / horizon / 2, rounding / 8)) in
        (_followed(following(greedy), better, enough, if unsure > 0.01 then 3 else 30, round < 100,
                   facts),
         greedy, tied, bound, 0)
  in
  require(bound < inf, (v, tied, bound), "the values overflow, and are known only to within {}",
          bound)

-- Take steps, six at a time, until the changes are alike enough. What is left after a few steps
-- fades slowly and steadily, so if `leaps`, begin each batch where the last two were heading
-- (Anderson's extrapolation). A leap may miss, so return the values that changed most alike. The
-- bounds hold for any values, and only plain steps are sure to converge.
def _followed(step, v: Tensor[S], enough, batches, leaps, facts) ≔
  let (best, spread, start, ended, moved) ≔
    loop best ≔ v, spread ≔ inf, start ≔ v, ended ≔ v, moved ≔ v
    for batch < batches while spread > enough do
      let (before, v) ≔ loop before ≔ start, v ≔ start for i < 6 do (v, step(v)) in
      let (low, high, rounding) ≔ _changes(before, v, facts) in
      let now ≔ if low > 0 ∨ high < 0 then (high − low) / 2 else max(high, −low) in
      let move ≔ v − start in
      let turn ≔ (move − moved) − sum(move − moved) / S in
      let back ≔ sum(move · turn) / sum(turn²) in
      (if now < spread ∨ ¬leaps then v else best, min(now, spread),
       if leaps ∧ batch > 0 ∧ abs(back) < 1000 then v − back · (v − ended) else v, v, move)
  in best

-- Relative value iteration, for the reward a step in the long run. Every state's gain lies between
-- the least and the greatest change in a sweep. Taking only part of each change keeps a periodic
-- chain from swinging for ever. Returns (bias, actions, low, high).
def _averaged(S, sweeper, tol, sweeps) ≔
  let (allowed, unpaid, backup, following, facts) ≔ sweeper in
  let blank ≔ zeros(range(S)) in
  let (bias, next, actions, low, high) ≔
    loop bias ≔ blank, next ≔ blank, actions ≔ blank, low ≔ −inf, high ≔ inf
    for sweep < sweeps while high − low > tol do
      let (better, greedy, tied) ≔ _greedy(S, backup(next), most(abs(next))) in
      let (low, high, rounding) ≔ _changes(next, better, facts) in
      (next, next + 0.75 · (better − next), tied, low − rounding, high + rounding)
  in (bias − bias[0], actions, low, high)

-- For each state: the best of q(s), the action that gives it, and the lowest that ties with that.
def _greedy(S, q, size) ≔
  [let row ≔ q(s) in (most(row), argmax(row), argmax(row ≥ _tying(most(row), size))) for s < S]

-- The least and the greatest change from v, and the most that rounding can have added to one. The
-- end is one more state, whose value never changes.
def _changes(v, better, facts) ≔
  let (mayEnd, terms, gains) ≔ facts in
  let (low, high) ≔ (least(better − v), most(better − v)) in
  (if mayEnd then min(low, 0) else low, if mayEnd then max(high, 0) else high,
   1.12e-16 · (terms + 4) · (2 · most(abs(v)) + max(high, −low) + 2 · gains))
