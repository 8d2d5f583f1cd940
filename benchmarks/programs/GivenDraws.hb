-- jobs/MonteCarlo.hb, with its draws passed in.
open Prelude.Trajectories

fn played(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], start, draws: Tensor[T, 2]) ↦
  let (last, discount, earned) ≔
    loop s ≔ start, discount ≔ 1, earned ≔ 0 for t < T do
      let a ≔ drawnFrom(pol[s], draws[t, 0]) in
      (drawnFrom(p[s, a], draws[t, 1]), 0.99 · discount, earned + discount · r[s, a])
  in earned
