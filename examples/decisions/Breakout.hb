-- Breakout on a 10 × 10 screen, for `to_gymnasium`. The actions move the paddle left, nowhere or
-- right. Each brick pays 1, and the episode ends when the paddle misses the ball.

def wall ≔ [y ≥ 1 ∧ y ≤ 3 for y < 10, x < 10]

-- One picture each for the bricks, the ball and the paddle.
def screen({bricks, ball, paddle}): Mask[3, 10, 10] ≔
  [bricks, [y = ball.y ∧ x = ball.x for y < 10, x < 10], [y = 9 ∧ x = paddle for y < 10, x < 10]] ≠ 0

fn reset(seed: Scalar) ↦
  let side ≔ uniform(seed) < 0.5 in
  let state ≔ {bricks ≔ wall, ball ≔ {x ≔ 9 · side, y ≔ 4, dx ≔ 1 − 2 · side, dy ≔ 1}, paddle ≔ 4} in
  {state, observation ≔ screen(state)}

fn step(state, action: Scalar, seed: Scalar) ↦
  let {bricks, ball, paddle} ≔ state in
  let paddle ≔ max(0, min(paddle + action − 1, 9)) in
  let dx ≔ if ball.x + ball.dx < 0 ∨ ball.x + ball.dx > 9 then −ball.dx else ball.dx in
  let dy ≔ if ball.y + ball.dy < 0 then 1 else ball.dy in
  let (x, y) ≔ (ball.x + dx, ball.y + dy) in
  let reward ≔ bricks[y, x] in
  let bricks[y, x] ≔ 0 in
  let bounces ≔ reward ∨ (y = 9 ∧ abs(x − paddle) ≤ 1) in
  let ball ≔ if bounces then {x, y ≔ ball.y, dx, dy ≔ −dy} else {x, y, dx, dy} in
  let state ≔ {bricks, ball, paddle} in
  {state, observation ≔ screen(state), reward, terminated ≔ y = 9 ∧ ¬bounces}
