-- A world in its plainest form, for the solvers that cannot rely on a discount.
--
-- A *process* is (allowed[N, A], count, move). For an allowed action, move(s, a, k) gives (chance,
-- successor, reward) for each k < count(s, a). Ending is a move to one more state, N − 1, which has
-- no actions. A policy is actions[N], where −1 means to stop there and get nothing more.
--
-- A *chain* is a process whose policy is fixed: (counts[N], move), where move(s, k) gives (chance,
-- successor).

def _processOf(S, A, count, outcome, allowed) ≔
  ([if s < S then allowed(s, a) else 1 = 0 for s < S + 1, a < A], count,
   (s, a, k) ↦
     let (chance, successor, reward, ends) ≔ outcome(s, a, k) in
     (max(chance, 0), if chance > 0 ∧ ¬ends then successor else S, (chance > 0) · reward))

-- The process with only the actions of a mask.
def _restricted(process, kept) ≔
  let (allowed, count, move) ≔ process in (allowed ∧ kept, count, move)

-- The process in which each move has a twin, `odds` times as likely, that pays payoff(s, reward)
-- and ends.
def _leaking(process, odds, payoff) ≔
  let (allowed, count, move) ≔ process in
  (allowed, (s, a) ↦ (1 + (odds > 0)) · count(s, a),
   (s, a, k) ↦
     let (chance, t, reward) ≔ move(s, a, if odds > 0 then floor(k / 2) else k) in
     if odds > 0 ∧ mod(k, 2) = 1 then (odds · chance, rows(allowed) − 1, payoff(s, reward))
     else (chance, t, reward))

-- The sum of f(chance, successor, reward) over the moves of an action. A forbidden one has none.
def _summed(process, s, a, f) ≔
  let (allowed, count, move) ≔ process in
  sum(let (chance, t, reward) ≔ move(s, a, k) in f(chance, t, reward)
      for k < (if allowed[s, a] then count(s, a) else 0))

-- The chance that an action leads to a state t for which test(t) holds.
def _chanceOf(process, s, a, test) ≔ _summed(process, s, a, (chance, t, reward) ↦ test(t) · chance)

-- The table of f(s, a) for every state and action.
def _tableOf(process, f) ≔
  let (allowed, count, move) ≔ process in [f(s, a) for s < rows(allowed), a < rows(allowed[0])]

-- The actions that can lead to a state whose label differs from that of their own.
def _straying(process, labels) ≔
  _tableOf(process, (s, a) ↦ _chanceOf(process, s, a, t ↦ labels[t] ≠ labels[s]) > 0)

def _chainOf(process, actions) ≔
  let (allowed, count, move) ≔ process in
  ([if actions[s] < 0 then 0 else count(s, actions[s]) for s < rows(allowed)],
   (s, k) ↦ let (chance, t, reward) ≔ move(s, actions[s], k) in (chance, t))

-- For each state, the sum of f(state, successor) weighted by the chances.
def _expected(chain, f) ≔
  let (counts, move) ≔ chain in
  [sum(let (chance, t) ≔ move(s, k) in chance · f(s, t) for k < counts[s]) for s < rows(counts)]

-- Fold put(x, states, successors, chances) over all the moves of a chain, 2N at a time. Long rows
-- are cut into pieces of the mean length, so that one of them does not make all the others wait.
def _folded(chain, start, put) ≔
  let (counts, move) ≔ chain in
  let N ≔ rows(counts) in
  let length ≔ max(ceil(sum(counts) / N), 1) in
  let pieces ≔ ceil(counts / length) in
  let states ≔ min(_owners(pieces, 2 · N), N − 1) in
  let offsets ≔ (range(2 · N) − (cumulate(pieces) − pieces)[states]) · length in
  loop x ≔ start for j < length do
    let (chances, successors) ≔
      [if offsets[i] + j < counts[states[i]] then move(states[i], offsets[i] + j) else (0, 0)
       for i < 2 · N] in
    put(x, states, successors, chances)

-- Lay rows of these lengths end to end, and give the row in which each of n places falls.
def _owners(lengths, n) ≔
  let starts ≔ zeros(range(n + 1)) in
  let starts[cumulate(lengths)] += 1 in
  cumulate(starts[range(n)])
