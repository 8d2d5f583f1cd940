-- TD(0) on a random walk (Sutton and Barto, example 6.2). The walker starts in the middle of a
-- row of states and steps left or right. Falling off ends the episode, and pays 1 on the right.

-- Improve the estimates v, at one step a draw.
fn tdValues(draws: Tensor[T], rate: Scalar, v: Tensor[S]) ↦
  let middle ≔ floor(S / 2) in
  let (v, s) ≔
    loop v ≔ v, s ≔ middle for u in draws do
      let landed ≔ if u < 0.5 then s − 1 else s + 1 in
      let target ≔ if landed < 0 then 0 else if landed = S then 1 else v[landed] in
      let v[s] += rate · (target − v[s]) in
      (v, if landed < 0 ∨ landed = S then middle else landed)
  in v
