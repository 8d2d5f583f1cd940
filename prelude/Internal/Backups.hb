-- How each kind of world is checked, and how it is swept most quickly.
--
-- A world is a record. The solvers number its states, actions and outcomes from 0:
--
--   S, A               how many states and actions there are
--   count(s, a)        how many outcomes an action has
--   outcome(s, a, k)   (chance, successor, reward, ends)
--   width              a fixed number of outcomes, which few actions exceed
--   sweeperAt(gamma)   its sweeper
--   sweeperOf(gamma, uses, action)
--                      one that need only check action(s, j), for j < uses(s), and be asked of those
--   written            the world as its author sees it, with parts if it has any: the counts
--                      `states` and `actions`, named(s, a) for a state and an action, and an
--                      outcome(s, a, k) that gives the successor by its parts
--
-- Every solver begins by asking its world for a *sweeper* at some gamma. That checks the world, and
-- gives (allowed, pay, backup, following, facts):
--
--   allowed(s, a)          whether an action is allowed
--   pay(s, a)              its mean reward
--   backup(v)(s)           the worth of each action in state s, if successors are worth v
--   following(actions)(v)  the worth of each state's given action
--   facts                  (mayEnd, terms, gains): whether any outcome ends, the most outcomes that
--                          an action has, and the most that one can gain before its losses
--
-- A world of formulas keeps nothing, and works out each outcome afresh. A world of tables keeps
-- its mean rewards, and copies a policy's rows out to lie together.
open Prelude.Internal.Checks
open Prelude.Internal.Processes

-- The `written` of a world whose states and actions are plain numbers.
def _plainly(S, A, outcome) ≔ {states ≔ S, actions ≔ A, named ≔ (s, a) ↦ (s, a), outcome}

def _plainWorld(S, A, width, count, outcome, sweeperAt) ≔
  {S, A, width, count, outcome, sweeperAt, sweeperOf ≔ (gamma, uses, action) ↦ sweeperAt(gamma),
   written ≔ _plainly(S, A, outcome)}

-- The `width` of a world whose counts of outcomes are not known in advance.
def _usualWidth ≔ 8

-- Formulas ----------------------------------------------------------------------------------------

-- The outcomes of a `written`, with each successor as one number.
def _numbered({states, outcome}) ≔ (s, a, k) ↦
  let (chance, successor, reward, ends) ≔ outcome(s, a, k) in
  (chance, _packed(successor, states), reward, ends)

-- The sweeper's check finds any index of the formula that is no position, unless its outcome is
-- ignored. So no later reading of an outcome checks its indices again.
def _formulaWorld(S, A, width, count, written) ≔
  let outcome(s, a, k) ≔ _repeated(_numbered(written), s, a, k) in
  let everyAction(s) ≔
    let (r, ends, terms, gains) ≔ [_checkedAction(written, count, s, a) for a < A] in
    require(most(r) > −inf, (most(ends), most(terms), most(gains)),
            "state {} has no allowed action", _unpacked(s, written.states)) in
  {S, A, width, count, outcome, written,
   sweeperAt ≔ gamma ↦ _formulaSweeper(S, A, count, outcome, everyAction, gamma),
   sweeperOf ≔ (gamma, uses, action) ↦
     let someActions(s) ≔
       most(let (r, ends, terms, gains) ≔ _checkedAction(written, count, s, action(s, j)) in
            (ends, terms, gains) for j < uses(s)) in
     _formulaSweeper(S, A, count, outcome, someActions, gamma)}

-- The Bellman backups of a world of formulas. `checked(s)` checks a state's actions, and gives their facts.
def _formulaSweeper(S, A, count, outcome, checked, gamma) ≔
  let worth(s, a, later) ≔
    let (total, mass) ≔
      sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
          ((chance > 0) · (chance · (reward + (¬ends) · later(t))), _orZero(chance))
          for k < count(s, a)) in
    if mass > 0 then total / mass else −inf in
  let (mayEnd, terms, gains) ≔ [checked(s) for s < S] in
  ((s, a) ↦ worth(s, a, t ↦ 0) > −inf,
   (s, a) ↦ worth(s, a, t ↦ 0),
   v ↦ s ↦ [worth(s, a, t ↦ gamma · v[t]) for a < A],
   actions ↦ v ↦ [worth(s, actions[s], t ↦ gamma · v[t]) for s < S],
   (most(mayEnd) > 0, most(terms), most(gains)))

-- Checks the outcomes of one action. Returns (r, ends, terms, gains), where r is its mean reward
-- or −inf. An index is checked only where its value is used, so each part of an outcome must reach
-- a `require` here.
def _checkedAction({states, named, outcome}, count, s, a) ≔
  let (mass, total, negative, lost, banned, ending, unsure, terms, gains) ≔
    sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in
        let (happens, pay) ≔ (chance > 0, (chance > 0) · (chance · reward)) in
        (_orZero(chance), pay, min(chance, 0), happens ∧ ¬ends ∧ ¬_isBelow(t, states),
         reward = −inf, happens ∧ ends, happens ∧ ends ≠ ends, happens, max(pay, 0))
        for k < count(s, a)) in
  let forbidden ≔ count(s, a) = 0 ∨ total = −inf ∨ (¬(mass > 0) ∧ banned > 0) in
  let (state, action) ≔ named(s, a) in
  let r ≔ _checkedMean(states, state, action, forbidden, mass, negative, lost, total) in
  let r ≔ require(forbidden ∨ unsure = 0, r, "`ends` is NaN for state {}, action {}", state, action) in
  (r, ¬forbidden ∧ ending > 0, terms, (¬forbidden) · gains)

-- The mean reward of an action, or of each in a table. S, s and a may have parts, and then
-- `lost` has those of S.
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

-- p has been checked, and `scale` is its `_rescaling`.
def _denseSweeper(p, r: Tensor[S, A], scale, gamma) ≔
  let discounts ≔ gamma · scale in
  ((s, a) ↦ r[s, a] > −inf, (s, a) ↦ r[s, a],
   v ↦ let q ≔ if most(abs(v)) ≠ 0 then _denseBackup(p, r, discounts, v) else r in s ↦ q[s],
   actions ↦
     let (chain, discount, pay) ≔
       (p[range(S), actions], discounts[range(S), actions], r[range(S), actions]) in
     v ↦ pay + discount · einsum("st,t->s", chain, v),
   (1 = 0, S, max(most(most(r)), 0)))

-- A discount of 0 hides an infinity, but a finite worth stays for its derivative.
def _denseBackup(p, r, discounts, v) ≔
  let discounted ≔ discounts · einsum("sat,t->sa", p, v) in
  r + slopedAs((discounts > 0) · discounted, _ ↦
    let later ≔ _weightedSum(p, v) in
    (discounts > 0 ∨ abs(later) < inf) · _weighted(discounts, later))

def _listedMeans(chance: Tensor[S, A, K], successor, reward, ends) ≔
  let mass ≔ einsum("sak->sa", _tableOrZero(chance)) in
  let total ≔ einsum("sak->sa", (chance > 0) · (chance · reward)) in
  _checkedMean(S, _stateOf(mass), _actionOf(mass), total = −inf ∨ (mass = 0 ∧ least(reward) = −inf),
               mass, least(chance), most(chance > 0 ∧ ¬ends ∧ ¬_isBelow(successor, S)), total)

-- The first K outcomes of each action are kept in tables. onward(s, a, k) gives the discounted
-- chance of going on, and the successor. Any outcomes that the tables have no room for are added by
-- withAll(q, v), and those of some actions by withChosen(actions)(values, v).
def _tableSweeper(r: Tensor[S, A], K, onward, withAll, withChosen, facts) ≔
  let (going, next) ≔ [onward(s, a, k) for s < S, a < A, k < K] in
  ((s, a) ↦ r[s, a] > −inf, (s, a) ↦ r[s, a],
   v ↦ let q ≔ withAll(r + sum(going · v[next]), v) in s ↦ q[s],
   actions ↦
     let (pay, weights, nexts) ≔
       (r[range(S), actions], going[range(S), actions], next[range(S), actions]) in
     let withRest ≔ withChosen(actions) in
     v ↦ withRest(pay + sum(weights · v[nexts]), v),
   facts)

def _listedSweeper(chance: Tensor[S, A, K], successor, reward, ends, gamma) ≔
  let r ≔ _listedMeans(chance, successor, reward, ends) in
  let happens ≔ einsum("sak,sa->sak", chance > 0, _allowed(r)) in
  let discounts ≔ gamma / einsum("sak->sa", _tableOrZero(chance)) in
  let onward(s, a, k) ≔
    let goes ≔ happens[s, a, k] ∧ ¬ends[s, a, k] in
    (goes · (discounts[s, a] · chance[s, a, k]), goes · successor[s, a, k]) in
  _tableSweeper(r, K, onward, (q, v) ↦ q, actions ↦ (values, v) ↦ values,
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
  let count(s, a) ≔ counts[s, a] in
  let (mass, total) ≔
    [sum(let e ≔ first[s, a] + k in (chance[e], chance[e] · reward[e]) for k < counts[s, a])
     for s < S, a < A] in
  let (r, gains, mass) ≔
    if least(chance) ≥ 0 ∧ most(most(abs(total))) < inf ∧ least(_isBelow(successor, S))
    then (_checkedMean(S, _stateOf(mass), _actionOf(mass), counts = 0, mass, 0, 0, total),
          most(reward), mass)
    else
      let (r, mayEnd, terms, gains) ≔
        [_checkedAction(_plainly(S, A, outcome), count, s, a) for s < S, a < A] in
      (r, most(most(gains)), [_massOf(count, outcome, s, a) for s < S, a < A]) in
  let discounts ≔ _allowed(r) · (gamma / mass) in
  let onward(s, a, k) ≔
    let e ≔ min(first[s, a] + k, E − 1) in
    let share ≔ discounts[s, a] · chance[e] in
    let goes ≔ k < counts[s, a] ∧ share > 0 ∧ ¬ends[e] in (goes · share, goes · successor[e]) in
  let wide ≔ nonzero(most(counts) > K) in
  let spare ≔ max(counts[wide] − K, 0) in
  let (cell, place) ≔ _places(flattened(spare)) in
  let (s, a) ≔ (wide[floor(cell / A)], mod(cell, A)) in
  let (row, slot) ≔ _places(most(spare)) in
  _tableSweeper(
    r, K, onward,
    (q, v) ↦ let (share, t) ≔ onward(s, a, K + place) in let q[s, a] += share · v[t] in q,
    actions ↦
      let (share, t) ≔ onward(wide[row], actions[wide[row]], K + slot) in
      (values, v) ↦ let values[wide[row]] += share · v[t] in values,
    (most(ends), most(most(counts)), max(gains, 0)))

-- Lay rows of these lengths end to end. Returns each place's row, and how far along it lies.
def _places(lengths) ≔
  let row ≔ _owners(lengths, sum(lengths)) in
  (row, positions(row) − (cumulate(lengths) − lengths)[row])

def _massOf(count, outcome, s, a) ≔
  sum(let (chance, t, reward, ends) ≔ outcome(s, a, k) in _orZero(chance) for k < count(s, a))
