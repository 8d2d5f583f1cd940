-- How each kind of world is checked, and how it is swept most quickly.
--
-- Every solver begins by asking its world for a *sweeper* at some gamma. That checks the world, and
-- gives (allowed, unpaid, backup, following, facts):
--
--   allowed(s, a)          whether an action is allowed
--   unpaid(s, a)           whether its mean reward is 0
--   backup(v)(s)           the worth of each action in state s, if successors are worth v
--   following(actions)(v)  the worth of each state's given action
--   facts                  (mayEnd, terms, gains): whether any outcome ends, the most outcomes that
--                          an action has, and the most that one can gain before its losses
--
-- A world of formulas keeps nothing, and works out each outcome afresh. A world of tables keeps
-- its mean rewards, and copies a policy's rows out to lie together.
open Prelude.Decisions
open Prelude.Internal.Checks
open Prelude.Internal.Processes

-- Formulas ----------------------------------------------------------------------------------------

def _formulaSweeper(S, A, count, outcome, gamma) ≔
  let worth(s, a, later) ≔
    let (total, mass) ≔
      sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
          ((chance > 0) · (chance · (reward + (¬ends) · later(t))), chance) for k < count(s, a)) in
    if mass > 0 then total / mass else −inf in
  let (mayEnd, terms, gains) ≔
    [let (r, ends, terms, gains) ≔ [_checkedAction(S, count, outcome, s, a) for a < A] in
     require(most(r) > −inf, (most(ends), most(terms), most(gains)),
             "state {} has no allowed action", s)
     for s < S] in
  ((s, a) ↦ worth(s, a, t ↦ 0) > −inf,
   (s, a) ↦ worth(s, a, t ↦ 0) = 0,
   v ↦ s ↦ [worth(s, a, t ↦ gamma · v[t]) for a < A],
   actions ↦ v ↦ [worth(s, actions[s], t ↦ gamma · v[t]) for s < S],
   (most(mayEnd) > 0, most(terms), most(gains)))

-- Returns (r, ends, terms, gains) for one action, where r is its mean reward or −inf.
def _checkedAction(S, count, outcome, s, a) ≔
  let (mass, total, negative, lost, banned, ending, terms, gains) ≔
    sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
        let (happens, pay) ≔ (chance > 0, (chance > 0) · (chance · reward)) in
        (chance, pay, min(chance, 0), happens ∧ ¬ends ∧ ¬_isBelow(t, S), reward = −inf,
         happens ∧ ends, happens, max(pay, 0))
        for k < count(s, a)) in
  let forbidden ≔ count(s, a) = 0 ∨ total = −inf ∨ (banned > 0 ∧ ¬(mass > 0)) in
  let r ≔ _checkedMean(S, s, a, forbidden, mass, negative, lost, total) in
  (r, ¬forbidden ∧ ending > 0, terms, (¬forbidden) · gains)

-- The mean reward of an action, or of each in a table.
def _checkedMean(S, s, a, forbidden, mass, lowest, lost, total) ≔
  let r ≔ require(
    forbidden ∨ _isDistribution(mass, lowest), if forbidden then −inf else total / mass,
    "chance for state {}, action {} is no distribution: it sums to {} and its least entry is {}",
    s, a, mass, lowest) in
  let r ≔ require(forbidden ∨ lost = 0, r,
                  "a successor of state {}, action {} is not a whole number from 0 to {}",
                  s, a, S − 1) in
  require(r < inf, r, "the reward of state {}, action {} is {}", s, a, r)

-- Tables ------------------------------------------------------------------------------------------

-- later(v) is the table of what each action leads to, already discounted.
def _tableSweeper(r, later, following, facts) ≔
  ((s, a) ↦ r[s, a] > −inf, (s, a) ↦ r[s, a] = 0,
   v ↦ let q ≔ if most(v ≠ 0) then r + later(v) else r in s ↦ q[s], following, facts)

def _denseSweeper(p, r: Tensor[S, A], gamma) ≔
  let discounts ≔ gamma · _rescaling(p, allowedActions(r)) in
  _tableSweeper(
    r, v ↦ (r > −inf) · (discounts · einsum("sat,t->sa", p, v)),
    actions ↦
      let (chain, discount, pay) ≔
        (p[range(S), actions], discounts[range(S), actions], r[range(S), actions]) in
      v ↦ pay + discount · einsum("st,t->s", chain, v),
    (1 = 0, S, max(most(most(r)), 0)))

def _listedMeans(chance: Tensor[S, A, K], successor, reward, ends) ≔
  let mass ≔ einsum("sak->sa", chance) in
  let total ≔ einsum("sak->sa", (chance > 0) · (chance · reward)) in
  _checkedMean(S, _stateOf(mass), _actionOf(mass), total = −inf ∨ (mass = 0 ∧ least(reward) = −inf),
               mass, least(chance), most(chance > 0 ∧ ¬ends ∧ ¬_isBelow(successor, S)), total)

-- Outcome k of every action lies in layer k, so that a sweep runs along long axes. `going` holds
-- the discounted chances of going on. Any outcomes that the layers have no room for are added by
-- withAll(q, v), and those of some actions by withChosen(actions)(values, v).
def _layeredSweeper(r: Tensor[S, A], going: Tensor[K, S, A], next, withAll, withChosen, facts) ≔
  _tableSweeper(
    r, v ↦ withAll(einsum("ksa,ksa->sa", going, v[next]), v),
    actions ↦
      let chosen(table) ≔ table[range(S), actions] in
      let (weights, nexts) ≔ [(chosen(going[k]), chosen(next[k])) for k < K] in
      let (pay, withRest) ≔ (chosen(r), withChosen(actions)) in
      v ↦ withRest(pay + einsum("ks,ks->s", weights, v[nexts]), v),
    facts)

def _listedSweeper(chance: Tensor[S, A, K], successor, reward, ends, gamma) ≔
  let r ≔ _listedMeans(chance, successor, reward, ends) in
  let happens ≔ einsum("sak,sa->sak", chance > 0, allowedActions(r)) in
  _layeredSweeper(
    r, einsum("sak,sak,sa->ksa", happens ∧ ¬ends, chance, gamma / einsum("sak->sa", chance)),
    einsum("sak->ksa", (happens ∧ ¬ends) · successor), (q, v) ↦ q,
    actions ↦ (values, v) ↦ values,
    (einsum("sak->", happens ∧ ends) > 0, K,
     K · most(most(most(happens · max(chance · reward, 0))))))

-- Where the outcomes of each action begin.
def _firsts(counts: Tensor[S, A], E) ≔
  let whole ≔ require(_isBelow(counts, inf), counts,
                      "the count of state {}, action {} must be a whole number from 0, but is {}",
                      _stateOf(counts), _actionOf(counts), counts) in
  let ends ≔ einsum("s,sa->sa", cumulate(sum(whole)) − sum(whole), ones(whole)) + cumulate(whole) in
  require(sum(sum(whole)) = E, ends − whole, "the counts add up to {}, but there are {} outcomes",
          sum(sum(whole)), E)

-- There are as many layers as an action usually has outcomes. Most worlds have nothing odd in any
-- outcome, and are spared the full check of each action.
def _sparseSweeper(counts: Tensor[S, A], first, chance: Tensor[E], successor, reward, ends, outcome,
                   gamma) ≔
  let K ≔ min(round(E / max(sum(sum(counts > 0)), 1)), ceil(2 · E / max(S · A, 1))) in
  let (mass, total, going, next) ≔
    scan mass ≔ zeros(counts), total ≔ zeros(counts) for k < K do
      let (has, e) ≔ (k < counts, min(first + k, E − 1)) in
      let (share, goes) ≔ (has · chance[e], has ∧ ¬ends[e]) in
      (mass + share, total + share · reward[e], goes · share, goes · successor[e]) in
  let wide ≔ nonzero(most(counts) > K) in
  let spare ≔ max(counts[wide] − K, 0) in
  let (cell, place) ≔ _places(flattened(spare)) in
  let (s, a) ≔ (wide[floor(cell / A)], mod(cell, A)) in
  let rest ≔ first[s, a] + K + place in
  let mass[s, a] += chance[rest] in
  let total[s, a] += chance[rest] · reward[rest] in
  let (top, count) ≔ (most(reward), (s, a) ↦ counts[s, a]) in
  let isPlain ≔ least(chance) ≥ 0 ∧ top − least(reward) < inf ∧ least(_isBelow(successor, S)) in
  let (r, gains) ≔
    if isPlain
    then (_checkedMean(S, _stateOf(mass), _actionOf(mass), counts = 0, mass, 0, 0, total), top)
    else
      let (r, mayEnd, terms, gains) ≔ [_checkedAction(S, count, outcome, s, a) for s < S, a < A] in
      (r, most(most(gains))) in
  let discounts ≔ allowedActions(r) · (gamma / mass) in
  let onward(s, a, k) ≔
    let e ≔ min(first[s, a] + k, E − 1) in
    let goes ≔ k < counts[s, a] ∧ r[s, a] > −inf ∧ chance[e] > 0 ∧ ¬ends[e] in
    (goes · (discounts[s, a] · chance[e]), goes · successor[e]) in
  let (row, slot) ≔ _places(most(spare)) in
  _layeredSweeper(
    r, (r > −inf) · (discounts · going), if isPlain then next else _isBelow(next, S) · next,
    (q, v) ↦ let (share, t) ≔ onward(s, a, K + place) in let q[s, a] += share · v[t] in q,
    actions ↦
      let (share, t) ≔ onward(wide[row], actions[wide[row]], K + slot) in
      (values, v) ↦ let values[wide[row]] += share · v[t] in values,
    (most(ends), most(most(counts)), max(gains, 0)))

-- Lay rows of these lengths end to end. Returns each place's row, and how far along it lies.
def _places(lengths) ≔
  let row ≔ _owners(lengths, sum(lengths)) in
  (row, positions(row) − (cumulate(lengths) − lengths)[row])

-- Policies ----------------------------------------------------------------------------------------

-- The world that has one action, which is to draw from pol. Its outcomes are those of the actions
-- that pol uses, each padded to the longest.
def _mixedWorld(world, pol: Tensor[S, A]) ≔
  let (states, choices, count, outcome, sweeper) ≔ world in
  let fits ≔ _fittingTable(pol, states, choices) in
  let (used, uses) ≔ (argsort(¬(fits > 0)), max(sum(fits > 0), 1)) in
  let (share, widths) ≔
    [let mass ≔ [if pol[s, a] > 0 then _massOf(count, outcome, s, a) else 1 for a < A] in
     (pol[s] / mass, most(if pol[s, a] > 0 then count(s, a) else 0 for a < A)) for s < S] in
  (S, 1, (s, a) ↦ uses[s] · widths[s],
   (s, only, j) ↦
     let (a, k) ≔ (used[s, mod(j, uses[s])], floor(j / uses[s])) in
     if k ≥ count(s, a) then (0, 0, 0, 1 = 0)
     else
       let (chance, t, reward, ends) ≔ outcome(s, a, k) in (share[s, a] · chance, t, reward, ends),
   gamma ↦
     let (allowed, unpaid, backup, following, (mayEnd, terms, gains)) ≔ sweeper(gamma) in
     let chances ≔ checkedPolicy(pol, [allowed(s, a) for s < S, a < A]) in
     let followed(v) ≔
       let q ≔ backup(v) in [sum((chances[s] > 0) · (chances[s] · q(s))) for s < S] in
     ((s, a) ↦ 1 = 1, (s, only) ↦ least(pol[s, a] = 0 ∨ unpaid(s, a) for a < A),
      v ↦ let next ≔ followed(v) in s ↦ [next[s]], actions ↦ followed,
      (mayEnd, terms + A, gains)))

def _massOf(count, outcome, s, a) ≔
  sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in chance for k < count(s, a))
