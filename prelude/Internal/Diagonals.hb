-- A policy's chain, stored by diagonals (the DIA format for sparse matrices).
--
-- In a queue or on a grid, every state moves by one of the same few jumps t − s. With a row of
-- chances for each jump, a sweep reads only consecutive entries, and evaluates no formula. That is
-- several times as quick, and repays making the rows once some tens of sweeps share them.

def _mostDiagonals ≔ 16

-- Returns follow(actions, isSlow, step, run), which gives run(step) for the step v ↦ v of some
-- actions. If many steps are expected, it runs one by diagonals instead, unless there would be more
-- than twice as many of those as an action has outcomes.
def _followerOf(world, gamma) ≔
  (actions, isSlow, step, run) ↦ _byDiagonals(world, gamma, actions, isSlow, step, run)

def _byDiagonals({count, outcome}, gamma, actions: Tensor[S], isSlow, step, run) ≔
  -- The kth outcome of each state. Jumps are counted from −S.
  let layer(k) ≔
    [let (chance, t, reward, ends) ≔
       if k < count(s, actions[s]) then outcome(s, actions[s], k) else (0, 0, 0, 1 = 0) in
     let goes ≔ chance > 0 ∧ ¬ends in
     (S + goes · (t − s), goes · chance, max(chance, 0), (chance > 0) · (chance · reward))
     for s < S] in
  let longest ≔ if isSlow then most(count(s, actions[s]) for s < S) else inf in
  let width ≔ (longest ≤ _mostDiagonals) · sum(range(_mostDiagonals) < longest) in
  let areFew(used) ≔ sum(used) ≤ min(2 · width, _mostDiagonals) in
  let used ≔
    loop used ≔ zeros(range(2 · S)) for k < width while areFew(used) do
      let (jump, onward, chance, pay) ≔ layer(k) in let used[jump] ≔ 1 in used in
  if ¬(width > 0 ∧ areFew(used)) then run(step)
  else
    let order ≔ cumulate(used) in
    let jumps ≔ [sum(order ≤ d) − S for d < _mostDiagonals] in
    let (weights, mass, total) ≔
      loop weights ≔ [0 for d < _mostDiagonals, s < S], mass ≔ zeros(actions),
           total ≔ zeros(actions)
      for k < width do
        let (jump, onward, chance, pay) ≔ layer(k) in
        let weights[order[jump] − 1, range(S)] += onward in (weights, mass + chance, total + pay)
    in
    let (pay, weights) ≔ (total / mass, weights · (gamma / mass)) in
    run(v ↦ [pay[s] + sum(weights[d, s] · v[s + jumps[d]] for d < sum(jumps < S)) for s < S])
