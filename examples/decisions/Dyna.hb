-- Dyna-Q in a maze (Sutton and Barto, example 8.1): learn from each real step, and then from some
-- steps that are replayed from a model of those seen so far.
open Prelude.Random

def α ≔ 0.1
def γ ≔ 0.95
def ε ≔ 0.1

-- With chance ε any action, and otherwise any of the best.
def chosen(values: Tensor[A], seed) ≔
  let explores ≔ uniform(seed, A) < ε in
  argmax(if explores ∨ values[a] = most(values) then uniform(seed, a) else −1 for a < A)

-- q after one update of Q-learning.
def learnt(q, s, a, outcome) ≔
  let (next, reward, ended) ≔ outcome in
  let q[s, a] += α · (reward + (¬ended) · γ · most(q[next]) − q[s, a]) in q

-- The model lists each pair (s, a) that has been tried, with the outcome that it had. The list has
-- `count` rows so far, and `tried` marks the pairs in it.
def remembered(memory, s, a, outcome) ≔
  let (list, count, tried) ≔ memory in
  let (next, reward, ended) ≔ outcome in
  let list[count] ≔ [s, a, next, reward, ended] in
  let isNew ≔ ¬tried[s, a] in
  let tried[s, a] ≔ 1 in
  (list, count + isNew, tried)

-- q after so many updates from pairs that are picked from the model at random.
def planned(q, memory, plans, seed) ≔
  let (list, count, tried) ≔ memory in
  loop q ≔ q for i < plans do
    let row ≔ list[indexFrom(count, subseed(seed, i))] in
    learnt(q, row[0], row[1], (row[2], row[3], row[4]))

-- The action values, and the length of each episode, in any deterministic world. step(s, a) gives
-- the outcome (next, reward, ended).
def dyna(step, q: Tensor[S, A], start, plans, episodes, seed) ≔
  let (q, memory, lengths) ≔
    scan q ≔ q, memory ≔ ([0 for i < S · A + 1, c < 5], 0, zeros(q)) for episode < episodes do
      let (q, memory, s, t, ended) ≔
        loop q ≔ q, memory ≔ memory, s ≔ start, t ≔ 0, ended ≔ 0 while ¬ended do
          let a ≔ chosen(q[s], subseed(seed, episode, t, 0)) in
          let outcome ≔ step(s, a) in
          let memory ≔ remembered(memory, s, a, outcome) in
          let q ≔ planned(learnt(q, s, a, outcome), memory, plans, subseed(seed, episode, t, 1)) in
          let (next, reward, ended) ≔ outcome in
          (q, memory, next, t + 1, ended)
      in (q, memory, t)
  in (q, lengths)

-- Action a leads from cell s to moves[s, a]. Reaching the goal pays 1 and ends the episode.
fn inMaze(moves: Index[S, A], start: Index, goal: Index, plans, episodes, seed) ↦
  let step(s, a) ≔ (moves[s, a], moves[s, a] = goal, moves[s, a] = goal) in
  dyna(step, zeros(moves), start, plans, episodes, seed)
