-- TD(0) on a random walk (Sutton and Barto, example 6.2). The walker starts in the middle of a
-- row of states and steps left or right. Falling off ends the episode, and pays 1 on the right.

def middle(v) ≔ floor(rows(v) / 2)

-- The values after k more steps from state s. Off the left end, v[landed] is 0.
def walked(0, draws, α, v, s) ≔ v
def walked(k, draws, α, v, s) ≔
  let landed ≔ if draws[rows(draws) − k] < 0.5 then s − 1 else s + 1 in
  let δ ≔ (if landed = rows(v) then 1 else v[landed]) − v[s] in
  walked(k − 1, draws, α, v + α · δ · (positions(v) = s),
         if landed < 0 ∨ landed = rows(v) then middle(v) else landed)

-- Improve the estimates v, at one step a draw.
fn tdValues(draws: Tensor[T], rate: Scalar, v: Tensor[S]) ↦
  walked(rows(draws), draws, rate, v, middle(v))
