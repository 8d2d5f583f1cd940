-- Solving a world by backing up every state, again and again.
open Prelude.Internal.Checks

-- Modified policy iteration, for gamma < 1. A sweep that tries every action is dear, so between two
-- of them the best actions are followed for a while. It stops once `_limitOf` meets tol and the
-- ties are known, or rounding stalls it. After `limit` sweeps it goes on only while it improves and
-- isWorthMore(actions, sweeps). `follow` is a `_followerOf`. Returns (v, actions, changes, sweeps),
-- where the changes are those of the sweep that gave v.
def _discounted(S, sweeper, gamma, tol, limit, isWorthMore ≔ (actions, sweeps) ↦ 1 = 0,
                follow ≔ (actions, isSlow, step, run) ↦ run(step)) ≔
  let (allowed, pay, backup, following, facts) ≔ sweeper in
  let blank ≔ _unlessEmpty(S, zeros(range(S))) in
  let (v, actions, changes, sweeps, pace, progress, finished) ≔
    loop v ≔ blank, actions ≔ blank − 1, changes ≔ (0, 0, 0), sweeps ≔ 0, pace ≔ (inf, 0, 0),
         progress ≔ _noProgress, finished ≔ 0
    for round < inf while ¬finished do
      let (q, size, (record, stalls, resume)) ≔ (backup(v), most(abs(v)), pace) in
      let (better, greedy) ≔ [let row ≔ q(s) in (most(row), argmax(row)) for s < S] in
      let changes ≔ _changes(v, better, facts) in
      let ((low, high, rounding), (shift, spread, bound)) ≔ (changes, _limitOf(changes, gamma)) in
      let (stalls, isAdrift, isSpent) ≔
        _stalling(better, size, changes, gamma, (record ≤ spread) · (stalls + 1)) in
      let (progress, improves) ≔ _progressed(progress, spread, sweeps, S) in
      let hopeful ≔
        ¬isSpent ∧ bound < inf ∧ (sweeps < limit ∨ (improves ∧ isWorthMore(greedy, sweeps))) in
      let tied ≔ if hopeful ∧ bound > tol then blank − 1
                 else _lowestBest(S, q, pay, size, hopeful · (2 · bound)) in
      let finished ≔ least(tied) ≥ 0 in
      let (next, steps, resume) ≔
        if finished ∨ isAdrift ∨ stalls > 0 ∨ (round < resume ∧ spread > record / 2) then
          -- Values can swing round a cycle for as long as the horizon, or with rounding for ever.
          -- Half a step damps that. It would slow the news of a goal, so wait until that is known.
          let damps ≔ stalls > 0 ∨ (round > S ∧ mod(round, 4) = 0) in
          (better + (¬finished) · (isAdrift · shift − damps / 2 · (better − v)), 0, resume)
        else
          -- The fewer actions have changed, the further it pays to trust them.
          let unsure ≔ sum(greedy ≠ actions) / S in
          let aim ≔ max((bound > tol) · tol · (1 − gamma) / gamma / 2, rounding) in
          let (next, reached, steps) ≔
            follow(greedy, gamma ≥ 0.99 ∧ sweeps > 100 ∧ unsure ≤ 0.01, following(greedy), step ↦
              _followed(step, better, max(spread · max(unsure, 1e-4), aim),
                        if unsure > 0.01 then 3 else 30, (round < 100) / (1 − gamma), facts)) in
          -- While news of a far goal spreads one state a sweep, following moves nothing. So pause.
          let isIdle ≔ most(next − better) − least(next − better) ≤ 2 · spread in
          (next, steps, isIdle · (1.5 · round + 1)) in
      let (next, actions) ≔ if finished then (next, tied) else (_centred(next, facts), greedy) in
      (next, actions, changes, sweeps + steps + 1,
       (if isAdrift then inf else min(spread, record), stalls, resume), progress, finished)
  in (v, actions, changes, sweeps)

def _noProgress ≔ (inf, 0)

-- Note the error after so many sweeps of S states. Returns (progress, improves). It improves if it
-- has lately shrunk by the factor: in the later half of the sweeps, or in as many as cross a grid
-- of S states several times.
def _progressed((record, when), error, sweeps, S, factor ≔ 0.99) ≔
  let (record, when) ≔ if error < factor · record then (error, sweeps) else (record, when) in
  ((record, when), sweeps − when < max(when, 300 + 30 · sqrt(S)))

-- Where nothing ends, adding a constant to the values alters only their rounding, which grows with
-- their size. So bring the nearest to 0.
def _centred(v, facts) ≔
  let (mayEnd, terms, gains) ≔ facts in v − (¬mayEnd) · (max(least(v), 0) + min(most(v), 0))

-- Judges whether rounding has stopped the sweeps from improving. Those that set no record are
-- *stalls* if rounding may be the cause, and prove it once they are so many that exact ones must
-- have set a record. But leaps may have carried all the values far from their limit alike. The
-- rounding of such values is no reason to stop, as a shift will bring them back. Returns (stalls,
-- isAdrift, isSpent).
def _stalling(v, size, changes, gamma, sweeps) ≔
  let ((low, high, rounding), (shift, spread, bound)) ≔ (changes, _limitOf(changes, gamma)) in
  if spread > rounding / (1 − gamma) then (0, 0, 0)
  else if shift ≠ 0 ∧ size > 2 · most(abs(v + shift)) then (0, 1, 0)
  else (sweeps, 0, spread = 0 ∨ sweeps ≥ (if spread ≤ rounding then 4 else 30 / (1 − gamma)))

-- McQueen's bounds. If a sweep changed every value by between `low` and `high`, the next would
-- change each by between gamma · low and gamma · high, and so on. The limit is therefore known as
-- soon as the changes are *alike*, long before they are small. Returns (shift, spread, bound): the
-- limit is within the bound of the values plus the shift.
def _limitOf(changes, gamma) ≔
  let (low, high, rounding) ≔ changes in
  -- Where the changes straddle 0, shifting gains little and would spoil terminal zeros.
  let middle ≔ (low > 0 ∨ high < 0) · (low + high) / 2 in
  let spread ≔ max(high − middle, middle − low) in
  (gamma / (1 − gamma) · middle, spread, gamma / (1 − gamma) · spread + rounding / (1 − gamma))

-- The lowest of each state's best actions, or −1 if that is not yet known. Following one of two
-- actions that mirror each other gives it a lead, which fades only as the values converge. So a
-- lower action that pays the same, and trails by no more than the doubt, may yet turn out to tie.
def _lowestBest(S, q, pay, size, doubt) ≔
  [let row ≔ q(s) in
   let tie ≔ _tying(most(row), size) in
   let (a, close) ≔ (argmax(row ≥ tie), row ≥ tie − doubt) in
   let rivals ≔ sum(close[b] ∧ abs(pay(s, b) − pay(s, a)) ≤ 1e-13 · abs(pay(s, a))
                    for b < (argmax(close) < a) · a) in
   if rivals > 0 then −1 else a for s < S]

-- Take steps, a batch at a time, until the changes are alike enough. What is left after a few steps
-- fades slowly and steadily, so begin each batch where the last two were heading (Anderson's
-- extrapolation), if that is less than `reach` batches on. A leap may miss, so return the values
-- that changed most alike. The bounds hold for any values, and only plain steps are sure to
-- converge. Returns (v, spread, steps).
--
-- With no discount, values can swing round a cycle for ever, so `damps` halves the last step of
-- each batch. Leaps can also undo each other, unless a `spacing` of some batches lets each settle.
def _followed(step, v: Tensor[S], enough, batches, reach, facts, length ≔ 6, spacing ≔ 1, damps ≔ 0) ≔
  let (best, spread, start, ended, moved, steps) ≔
    loop best ≔ v, spread ≔ inf, start ≔ v, ended ≔ v, moved ≔ v, steps ≔ 0
    for batch < batches while spread > enough do
      let (before, v) ≔ loop before ≔ start, v ≔ start for i < length do (v, step(v)) in
      let (low, high, rounding) ≔ _changes(before, v, facts) in
      let (shift, seen, bound) ≔ _limitOf((low, high, rounding), 0) in
      let now ≔ max(seen, rounding) in
      let v ≔ if damps then (before + v) / 2 else v in
      let move ≔ v − start in
      let turn ≔ (move − moved) − sum(move − moved) / S in
      let back ≔ sum(move · turn) / sum(turn²) in
      let isDue ≔ batch > 0 ∧ (spacing = 1 ∨ mod(batch − 1, spacing) = 0) in
      let leaps ≔ isDue ∧ abs(back) < reach in
      (if now < spread ∨ reach = 0 then v else best, min(now, spread),
       if leaps then v − back · (v − ended) else v, v, move, steps + length)
  in (best, spread, steps)

-- Modified policy iteration for the reward a step in the long run. Every state's gain lies between
-- the least and the greatest change in a sweep. It stops once those are within tol and the ties are
-- known, or they no longer improve. The last two parameters are those of `_discounted`. Returns
-- (bias, actions, low, high).
def _averaged(S, sweeper, tol, isWorthMore, follow) ≔
  let (allowed, pay, backup, following, facts) ≔ sweeper in
  let blank ≔ _unlessEmpty(S, zeros(range(S))) in
  let (v, actions, low, high, sweeps, progress, finished) ≔
    loop v ≔ blank, actions ≔ blank − 1, low ≔ −inf, high ≔ inf, sweeps ≔ 0, progress ≔ _noProgress,
         finished ≔ 0
    for round < inf while ¬finished do
      let (q, size) ≔ (backup(v), most(abs(v))) in
      let (better, greedy) ≔ [let row ≔ q(s) in (most(row), argmax(row)) for s < S] in
      let (low, high, rounding) ≔ _changes(v, better, facts) in
      let gap ≔ high − low + 2 · rounding in
      let ((record, when), improves) ≔ _progressed(progress, gap, sweeps, S) in
      let hopeful ≔ high − low > rounding / 2 ∧ gap < inf ∧ improves ∧ isWorthMore(greedy, sweeps) in
      -- An error in the changes adds up in the bias for about as many steps as it has lasted.
      let tied ≔ if hopeful ∧ gap > tol then blank − 1
                 else _lowestBest(S, q, pay, size, hopeful · (gap · sweeps)) in
      let finished ≔ least(tied) ≥ 0 in
      let (next, reached, steps) ≔
        if finished then (v, 0, 0)
        else
          -- While news of a far goal spreads, nothing improves, and each sweep changes an action.
          let (unsure, gains) ≔ (sum(greedy ≠ actions) / S, when = sweeps) in
          let batches ≔ if unsure > 0 ∧ ¬gains then 1 else if unsure > 0.01 then 2 else 20 in
          follow(greedy, batches > 2, following(greedy), step ↦
            _followed(step, _centred(better, facts), max(gap / 1000, min(gap, tol) / 4), batches,
                      1000 · gains, facts, length ≔ 12, spacing ≔ 3, damps ≔ 1)) in
      (if finished then v else _centred(next, facts), if finished then tied else greedy,
       low − rounding, high + rounding, sweeps + steps + 1, (record, when), finished)
  in (v − v[0], actions, low, high)

-- Value iteration with no discount, where the states `over` are worth 0 whatever is done. Returns
-- (v, actions, bound). The bound is inf unless the values settle and every other cycle loses.
--
-- A small change proves nothing here. So sweep on from v with a bonus for each step, to values u
-- that every action falls short of by some margin, as optimistic value iteration does. No policy
-- earns more than u. If each margin is twice what the chosen action misses v by, those actions
-- earn at least 2v − u.
def _undiscounted(S, sweeper, over, tol) ≔
  let (allowed, pay, backup, following, facts) ≔ sweeper in
  let swept(v) ≔ let q ≔ backup(v) in [if over[s] then 0 else most(q(s)) for s < S] in
  let (v, change, rounding, sweeps, progress, hopeful) ≔
    loop v ≔ _unlessEmpty(S, zeros(range(S))), change ≔ inf, rounding ≔ 0, sweeps ≔ 0,
         progress ≔ _noProgress, hopeful ≔ 1
    for sweep < 300 + 4 · S while hopeful do
      let next ≔ swept(v) in
      let (low, high, rounding) ≔ _changes(v, next, facts) in
      let change ≔ max(high, −low) in
      let (progress, improves) ≔ _progressed(progress, change, sweep, S) in
      (next, change, rounding, sweep + 1, progress, improves ∧ change > rounding / 4)
  in
  let (q, size) ≔ (backup(v), most(abs(v))) in
  -- What a tie loses may be lost at every step, so it gets only a small share of tol.
  let slack ≔ max(tol / (8 · sweeps), rounding) in
  let (actions, misses) ≔
    [let row ≔ q(s) in
     let a ≔ argmax(row ≥ max(_tying(most(row), size), most(row) − slack)) in
     (a, (¬over[s]) · abs(row[a] − v[s]))
     for s < S] in
  let margin ≔ 2 · misses + 3.1 · rounding in
  let (u, isAbove) ≔
    loop u ≔ v, isAbove ≔ 0
    for sweep < inf while ¬isAbove ∧ change ≤ rounding ∧ sweep < sweeps + 20 do
      let next ≔ swept(u) in
      if least(over ∨ next − u < −margin) then (u, 1) else (next + (¬over) · (1.25 · margin), 0)
  in (v, actions, if isAbove then (1 + 1e-9) · most(abs(u − v)) else inf)

-- Backward induction from the values `last`, where best(t, later) gives the values and the actions
-- of step t. Returns (v[H + 1, S], actions[H, S]).
def _backwards(horizon, last: Tensor[S], best) ≔
  let H ≔ rows(range(_horizon(horizon))) in
  loop v ≔ [last for t < H + 1], actions ≔ [0 for t < H, s < S] for step < H do
    let t ≔ H − 1 − step in
    let (values, chosen) ≔ best(t, v[t + 1]) in
    let v[t] ≔ values in
    let actions[t] ≔ chosen in
    (v, actions)

-- The least and the greatest change from v, and the most that rounding can have added to one, or to
-- the shift that they call for. The end is one more state, whose value never changes.
def _changes(v, better, facts) ≔
  let (mayEnd, terms, gains) ≔ facts in
  let (low, high) ≔ (least(better − v), most(better − v)) in
  (if mayEnd then min(low, 0) else low, if mayEnd then max(high, 0) else high,
   2.24e-16 · (terms + 4) · (most(abs(v)) + max(high, −low) + gains))
