-- The chain that a policy makes of a world.
--
-- The policy is read only by sums along its rows and by single entries. So where it is a one-hot,
-- such as `marked(range(A), actions)`, its table is never built, and each state costs one action.
open Prelude.Internal.Backups
open Prelude.Internal.Checks

-- The world that has one action, which is to draw from pol. Its outcomes are those of the actions
-- that pol uses, each padded to the longest. Its pay is 0 only if all of theirs are, since a mean
-- could round to 0.
def _mixedWorld(world, given: Tensor[S, A]) ≔
  let ({count, outcome}, {states, actions}) ≔ (world, world.written) in
  let pol ≔ _fittingTable(given, world.S, world.A) in
  let (mass, uses, first) ≔
    (_policyMass(pol, states, actions), sum(pol > 0), sum((pol > 0) · range(A))) in
  let isSure ≔ sum(uses > 1) = 0 in
  let action(s, j) ≔ if isSure then first[s] else argsort(¬(pol > 0))[s, j] in
  let (shares, widths) ≔
    if isSure then (zeros(pol), zeros(mass))
    else [let mass ≔ [if pol[s, a] > 0 then _massOf(count, outcome, s, a) else 1 for a < A] in
          (pol[s] / mass, most(if pol[s, a] > 0 then count(s, a) else 0 for a < A)) for s < S] in
  _plainWorld(
    S, 1, world.width · _fixedOr(if A ≤ 4 then A else 1, 1),
    (s, only) ↦ if isSure then count(s, first[s]) else uses[s] · widths[s],
    (s, only, j) ↦
      let (a, k) ≔
        if isSure then (first[s], j) else (action(s, mod(j, uses[s])), floor(j / uses[s])) in
      if ¬isSure ∧ k ≥ count(s, a) then (0, 0, 0, 1 = 0)
      else
        let (chance, t, reward, ends) ≔ outcome(s, a, k) in
        (if isSure then chance else shares[s, a] · chance, t, reward, ends),
    gamma ↦
      let (allowed, pay, backup, following, (mayEnd, terms, gains)) ≔
        world.sweeperOf(gamma, s ↦ uses[s], action) in
      let checked ≔
        [sum(_takenIf(allowed(s, action(s, j)), 1, s, action(s, j), states, actions)
             for j < uses[s]) for s < S] in
      let followed(v) ≔
        let q ≔ backup(v) in
        [sum((pol[s, a] > 0) · (pol[s, a] / mass[s] · q(s)[a]) for a < A) for s < S] in
      ((s, a) ↦ 1 = 1, (s, only) ↦ sum((pol[s, a] > 0) · abs(pay(s, a)) for a < A),
       v ↦ let next ≔ followed(v) in s ↦ [next[s]],
       only ↦ let sure ≔ following(first) in v ↦ if isSure then sure(v) else followed(v),
       (mayEnd, terms + most(checked), gains)))
