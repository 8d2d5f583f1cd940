fn f(x: Tensor[N]) ↦ einsum("ij->", x)
-- ! H301

fn f(x: Scalar) ↦ rows(x)
-- ! H301

fn f(x: Tensor[N]) ↦ x[0, 0]
-- ! H301

open Prelude.Trajectories
fn f(x: Tensor[N, M], u) ↦ drawnFrom(x, u)
-- ! H301

fn f(x: Tensor[2], y: Tensor[3]) ↦ x + y
-- ! H302 disagree

fn f(x: Tensor[1], y: Tensor[3]) ↦ einsum("i,i->", x, y)
-- ! H302 disagree

fn f(x: Tensor[N], y: Tensor[N + 1]) ↦ einsum("i,i->", x, y)
-- ! H302 disagree

fn f(x) ↦ [[1, 2], [1, 2, 3]]
-- ! H302 disagree

fn f(x) ↦ (x, x) + 1
-- ! H304 tuple

fn f(x) ↦ let (a, b) ≔ (x, x, x) in a
-- ! H304

fn f(x) ↦ if x then (x, x) else x
-- ! H304 branch
