-- Gymnasium's CartPole. A state is the cart's position and speed, and the pole's angle and spin.

fn reset(seed: Scalar) ↦
  let state ≔ [0.1 · uniform(seed, i) − 0.05 for i < 4] in {state, observation ≔ state}

fn step(state: Tensor[4], right: Scalar, seed: Scalar) ↦
  let (speed, angle, spin) ≔ (state[1], state[2], state[3]) in
  let shove ≔ ((if right then 10 else −10) + 0.05 · spin² · sin(angle)) / 1.1 in
  let twist ≔ (9.8 · sin(angle) − cos(angle) · shove) / (0.5 · (4 / 3 − cos(angle)² / 11)) in
  let state ≔ state + 0.02 · [speed, shove − 0.05 · twist · cos(angle) / 1.1, spin, twist] in
  let terminated ≔ abs(state[0]) > 2.4 ∨ abs(state[2]) > 12 · π / 180 in
  {state, observation ≔ state, reward ≔ 1, terminated}
