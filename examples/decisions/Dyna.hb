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
def learnt(q, {s, a, next, reward, ended}) ≔
  let q[s, a] += α · (reward + (¬ended) · γ · most(q[next]) − q[s, a]) in q

-- The model lists one step for each pair (s, a) that has been tried. The list has `count` rows so
-- far, and `tried` marks the pairs in it.
def remembered({list, count, tried}, step) ≔
  let list[count] ≔ step in
  let count ≔ count + (¬tried[step.s, step.a]) in
  let tried[step.s, step.a] ≔ 1 in
  {list, count, tried}

-- q after so many updates from steps that are picked from the model at random.
def planned(q, {list, count}, plans, seed) ≔
  loop q ≔ q for i < plans do learnt(q, list[indexFrom(count, subseed(seed, i))])

-- The action values, and the length of each episode, in any deterministic world. step(s, a) gives
-- {s, a, next, reward, ended}.
def dyna(step, q: Tensor[S, A], start, plans, episodes, seed) ≔
  let list ≔ [zeros(step(start, 0)) for i < S · A + 1] in
  let (q, memory, lengths) ≔
    scan q ≔ q, memory ≔ {list, count ≔ 0, tried ≔ zeros(q)} for episode < episodes do
      let (q, memory, s, t, ended) ≔
        loop q ≔ q, memory ≔ memory, s ≔ start, t ≔ 0, ended ≔ 0 while ¬ended do
          let taken ≔ step(s, chosen(q[s], subseed(seed, episode, t, 0))) in
          let memory ≔ remembered(memory, taken) in
          let q ≔ planned(learnt(q, taken), memory, plans, subseed(seed, episode, t, 1)) in
          (q, memory, taken.next, t + 1, taken.ended)
      in (q, memory, t)
  in (q, lengths)

-- Action a leads from cell s to moves[s, a]. Reaching the goal pays 1 and ends the episode.
fn inMaze(moves: Index[S, A], start: Index, goal: Index, plans, episodes, seed) ↦
  let step(s, a) ≔
    let next ≔ moves[s, a] in {s, a, next, reward ≔ next = goal, ended ≔ next = goal} in
  dyna(step, zeros(moves), start, plans, episodes, seed)
