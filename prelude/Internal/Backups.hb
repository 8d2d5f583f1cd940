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
  ((s, a) ↦ r[s, a] > −inf, (s, a) ↦ r[s, a] = 0, v ↦ let q ≔ r + later(v) in s ↦ q[s], following,
   facts)

def _denseSweeper(p, r: Tensor[S, A], gamma) ≔
  let discounts ≔ gamma · _rescaling(p, allowedActions(r)) in
  _tableSweeper(
    r, v ↦ if most(v ≠ 0) then (r > −inf) · (discounts · einsum("sat,t->sa", p, v)) else zeros(r),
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

-- States come last in the copies, so that a sweep runs along one long axis.
def _listedSweeper(chance: Tensor[S, A, K], successor, reward, ends, gamma) ≔
  let r ≔ _listedMeans(chance, successor, reward, ends) in
  let happens ≔ einsum("sak,sa->sak", chance > 0, allowedActions(r)) in
  let scale ≔ gamma / einsum("sak->sa", chance) in
  let going ≔ einsum("sak,sak,sa->kas", happens ∧ ¬ends, chance, scale) in
  let next ≔ einsum("sak->kas", (happens ∧ ¬ends) · successor) in
  _tableSweeper(
    r, v ↦ einsum("kas,kas->sa", going, v[next]),
    actions ↦
      let (weights, nexts) ≔ [(going[k, actions[s], s], next[k, actions[s], s]) for k < K, s < S] in
      let pay ≔ r[range(S), actions] in
      v ↦ pay + einsum("ks,ks->s", weights, v[nexts]),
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

-- A policy's rows are copied into a table of the usual width, and a list of what overflows it.
def _sparseSweeper(counts: Tensor[S, A], first, chance: Tensor[E], successor, reward, ends, gamma) ≔
  let pair ≔ _owners(counts[floor(range(S · A) / A), mod(range(S · A), A)], E) in
  let totals(x) ≔
    let sums ≔ zeros(range(S · A)) in
    let sums[pair] += x in sums[einsum("s,sa->sa", A · range(S), ones(counts)) + range(A)] in
  let (mass, pay) ≔ (totals(chance), (chance > 0) · (chance · reward)) in
  let anywhere(x) ≔ if most(x ≠ 0) then totals(x) else zeros(mass) in
  let forbidden ≔ counts = 0 ∨ totals(pay) = −inf ∨ (mass = 0 ∧ anywhere(reward = −inf) > 0) in
  let r ≔ _checkedMean(S, _stateOf(mass), _actionOf(mass), forbidden, mass,
                       anywhere(min(chance, 0)),
                       anywhere(chance > 0 ∧ ¬ends ∧ ¬_isBelow(successor, S)), totals(pay)) in
  let discounts ≔ allowedActions(r) · (gamma / mass) in
  let going ≔ (¬ends) · chance in
  let K ≔ round(sum(most(counts)) / S) in
  let spare ≔ max(most(counts) − K, 0) in
  let owner ≔ _owners(spare, sum(spare)) in
  let place ≔ K + positions(owner) − (cumulate(spare) − spare)[owner] in
  _tableSweeper(
    r, v ↦ (¬forbidden) · (discounts · totals(going · v[successor])),
    actions ↦
      let (start, n, discount, pay) ≔ (first[range(S), actions], counts[range(S), actions],
                                       discounts[range(S), actions], r[range(S), actions]) in
      let entry(s, k) ≔ ((k < n[s]) · (discount[s] · going[start[s] + k]),
                         (k < n[s]) · successor[start[s] + k]) in
      let (weights, nexts) ≔ [entry(s, k) for k < K, s < S] in
      let (extra, others) ≔ [entry(owner[i], place[i]) for i < rows(owner)] in
      v ↦ let next ≔ pay + einsum("ks,ks->s", weights, v[nexts]) in
          let next[owner] += extra · v[others] in next,
    (most(chance > 0 ∧ ends) > 0, most(most(counts)), most(most(counts)) · max(most(pay), 0)))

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
