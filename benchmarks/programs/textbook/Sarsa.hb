-- Sarsa(λ) on Mountain Car, with eight tilings of 9 × 9 tiles and replacing traces. With λ = 0 it
-- keeps no traces. Each doorway gives the weights, and how many episodes ended.
open Prelude.Tensors

def start ≔ {x ≔ −0.5, v ≔ 0}
def blank ≔ [0 for a < 3, tile < 8 · 81]

def tilesOf({x, v}) ≔
  [81 · k + 9 · floor(8 · (x + 1.2) / 1.71 + k / 8) + floor(8 · (v + 0.07) / 0.141 + mod(3 · k, 8) / 8)
   for k < 8]

def driven({x, v}, a) ≔
  let v ≔ clipped(v + 0.001 · (a − 1) − 0.0025 · cos(3 · x), −0.07, 0.07) in
  {x ≔ clipped(x + v, −1.2, 0.5), v ≔ if x + v < −1.2 then 0 else v}

def worth(w, car, a) ≔ sum(w[a, tilesOf(car)])

-- One step: the next car and action, whether an episode ended, and the error of the estimate.
def stepped(w, car, a, u) ≔
  let ended ≔ driven(car, a).x ≥ 0.5 in
  let car' ≔ if ended then start else driven(car, a) in
  let a' ≔ if u < 0.03 then floor(100 · u) else argmax(worth(w, car', b) for b < 3) in
  (car', a', ended, −1 + (¬ended) · worth(w, car', a') − worth(w, car, a))

fn oneStep(steps, seed) ↦
  let (w, car, a, episodes) ≔ loop w ≔ blank, car ≔ start, a ≔ 0, episodes ≔ 0 for t < steps do
    let (car', a', ended, δ) ≔ stepped(w, car, a, uniform(seed, t)) in
    let w[a, tilesOf(car)] += δ / 16 in
    (w, car', a', episodes + ended)
  in (w, episodes)

fn traced(steps, seed, λ ≔ 0.9) ↦
  let (w, z, car, a, episodes) ≔
    loop w ≔ blank, z ≔ blank, car ≔ start, a ≔ 0, episodes ≔ 0 for t < steps do
      let (car', a', ended, δ) ≔ stepped(w, car, a, uniform(seed, t)) in
      let z[a, tilesOf(car)] ≔ 1 in
      (w + δ / 16 · z, if ended then blank else λ · z, car', a', episodes + ended)
  in (w, episodes)
