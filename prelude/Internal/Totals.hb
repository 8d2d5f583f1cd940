-- The best total reward of a process, with no discount.
--
-- Only policies that stop have a total. A state may stop if it can stay unpaid for ever. A state
-- that no policy is sure to bring to a stop is *doomed*, and is worth −inf if all its cycles lose.
-- To learn whether they do, doomed states are solved as a process of their own, in which any may
-- stop.
open Prelude.Internal.Brackets
open Prelude.Internal.Checks
open Prelude.Internal.Paths
open Prelude.Internal.Processes

-- Returns (v, actions, bound), where the bound is inf if none could be proved. unpaid(s, a) says
-- that an action's mean reward is 0, and `mixed` that there may be rewards of both signs. An error
-- names a state by its parts, whose counts are `states`.
def _bestTotals(whole, unpaid, mixed, tol, states) ≔
  let (allowed, count, move) ≔ whole in
  let rests ≔ _stayingIn(whole, _tableOf(whole, (s, a) ↦
    if allowed[s, a] then unpaid(s, a) else 1 = 0)) in
  let stops ≔ most(rests) ∨ ¬most(allowed) in
  let (first, safe) ≔ _surelyStopping(whole, stops) in
  let process ≔ _restricted(whole, if least(safe) then allowed else ¬_straying(whole, safe)) in
  let (lower, upper, found, tidy, earned, free, evaluated, proved) ≔
    _bracketed(process, first, stops ∨ ¬safe, mixed, states) in
  let farthest(v) ≔ max(_distance(lower, v, safe), _distance(upper, v, safe)) in
  let middle ≔ (_rounded(lower) + _rounded(upper)) / 2 in
  let (v, actions) ≔ if evaluated ∧ farthest(earned) ≤ max(tol, 2 · farthest(middle))
                     then (earned, tidy) else (middle, found) in
  (require(safe ∨ ¬(most(free) ∨ (mixed ∧ ¬proved)), if safe then v else −inf,
           "with gamma = 1, state {} never ends: its rewards go on for ever, and may cancel",
           _unpacked(positions(v), states)),
   if ¬safe then argmax(allowed) else if actions < 0 then argmax(rests) else actions,
   if proved then farthest(v) else inf)

-- One policy iteration serves three times: for the lower bound and the policy `found`, for the
-- upper bound, and to learn what is `earned` by the `tidy` policy that the rule for ties prefers.
--
-- An upper bound raises the rewards. Round a cycle whose rewards cancel, that would gain without
-- end, so its actions are marked `free` and have theirs lowered. A cycle that gains no more than
-- rounding thus counts as gaining nothing.
def _bracketed(process, first: Tensor[N], stops, mixed, states) ≔
  let (allowed, count, move) ≔ process in
  let blank ≔ (zeros(first), zeros(first)) in
  let upward(free) ≔ (s, a) ↦ if free[s, a] then 1 else −2 in
  let (lower, upper, found, tidy, earned, free, evaluated, sound) ≔
    loop lower ≔ blank, upper ≔ blank, found ≔ first, tidy ≔ first, earned ≔ zeros(first),
         free ≔ zeros(allowed) > 0, evaluated ≔ 0, sound ≔ 1 for stage < 3 while sound do
      let (u, actions, evaluated, endless) ≔
        _improved(process, (s, a) ↦ if stage = 1 then upward(free)(s, a) else 2 − stage, lower,
                  if stage < 2 then found else tidy, if stage < 2 then 100 + N else 1) in
      if stage = 0 then
        let found ≔ require(
          ¬endless, actions,
          "with gamma = 1, a cycle gains, so state {} never ends: its rewards go on for ever",
          _unpacked(range(N), states)) in
        let ties ≔ _restricted(process, _ties(process, u)) in
        let moves ≔ _straying(ties, range(N)) in
        (u, u, found, _preferred(_entering(process)(moves), moves, _rounded(u), found, stops),
         earned, if mixed then _cycling(ties) else free, evaluated, evaluated)
      else (lower, if stage = 1 then u else upper, found, tidy, _rounded(u), free, evaluated, 1)
  in
  let (upper, proved) ≔ if sound then _ceiling(process, upward(free), upper) else (upper, 0) in
  (lower, upper, found, tidy, earned, free, evaluated, proved)

-- The actions that keep the value u, to within rounding.
def _ties(process, u) ≔
  let v ≔ _rounded(u) in
  let slack ≔ v − _tying(v, 10 · most(abs(v))) in
  _tableOf(process, (s, a) ↦
    let (surplus, rounding, leaving) ≔ _surplus(process, u, s, a) in
    surplus ≥ −rounding − leaving · slack[s])

-- The most by which v differs from the pair u, among some states.
def _distance(u, v, among) ≔
  let (high, low) ≔ u in (1 + 1e-9) · most(among · abs((high − v) + low)) + _grain(u)
