open Prelude.Temporal

-- Q-learning and SARSA on the same draws, undiscounted, at rate 0.5 with eps 0.1.
fn learned(chance, successor, reward, ends, q, draws, start) ↦
  (qLearned(chance, successor, reward, ends, q, draws, start, 1, 0.5, 0.1),
   sarsaLearned(chance, successor, reward, ends, q, draws, start, 1, 0.5, 0.1))
