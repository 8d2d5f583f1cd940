-- Mountain Car by semi-gradient SARSA with tile coding (Sutton and Barto, example 10.1). The car
-- is too weak to climb to the goal, so it must first back up the other side of the valley.
--
-- Each of 8 tilings cuts the positions and the speeds into 8 steps, and is shifted a little from
-- the last. A state lies in one tile of each, and an action's value is the sum of their weights.
open Prelude.Tensors

def tilings ≔ 8
def goal ≔ 0.5

-- The car after pushing left (0), not at all (1) or right (2).
def driven({x, speed}, a) ≔
  let speed ≔ clipped(speed + 0.001 · (a − 1) − 0.0025 · cos(3 · x), −0.07, 0.07) in
  if x + speed < −1.2 then {x ≔ −1.2, speed ≔ 0} else {x ≔ min(x + speed, goal), speed}

-- The tile that a state is in, in each tiling. The shifts make a grid of 9 × 9 necessary.
def tilesOf({x, speed}) ≔
  [let column ≔ floor(8 · (x + 1.2) / 1.7 + k / tilings) in
   let row ≔ floor(8 · (speed + 0.07) / 0.14 + mod(3 · k, tilings) / tilings) in
   81 · k + 9 · column + row
   for k < tilings]

def valueOf(w, tiles, a) ≔ sum(w[tile, a] for tile in tiles)

-- Every step costs 1, so weights of 0 are optimistic, and that is exploration enough. A little
-- noise breaks ties.
def greedy(w, tiles, seed) ≔ argmax(valueOf(w, tiles, a) + 1e-9 · uniform(seed, a) for a < 3)

-- The weights after one episode, and its length. It is cut short after 10,000 steps.
def practised(w, rate, seed) ≔
  let car ≔ {x ≔ −0.6 + 0.2 · uniform(seed, 0), speed ≔ 0} in
  let (w, car, a, steps) ≔
    loop w ≔ w, car ≔ car, a ≔ greedy(w, tilesOf(car), subseed(seed, 1)), steps ≔ 0
    for t < 10000 while car.x < goal do
      let car' ≔ driven(car, a) in
      let a' ≔ greedy(w, tilesOf(car'), subseed(seed, t + 2)) in
      let target ≔ −1 + (car'.x < goal) · valueOf(w, tilesOf(car'), a') in
      let w[tilesOf(car), a] += rate / tilings · (target − valueOf(w, tilesOf(car), a)) in
      (w, car', a', steps + 1)
  in (w, steps)

-- The weights that are learned, and the length of each episode.
fn learned(rate: Scalar, episodes, seed) ↦
  scan w ≔ [0 for tile < 81 · tilings, a < 3] for episode < episodes do
    practised(w, rate, subseed(seed, episode))

-- The steps that the weights expect to need, from each position at each speed.
fn stepsToGo(w: Tensor[N, 3], positions: Tensor[X], speeds: Tensor[V]) ↦
  [−most(valueOf(w, tilesOf({x, speed}), a) for a < 3) for x in positions, speed in speeds]
