-- Loops of 2,000 turns that say with one-hots what changes, and so seem to touch a whole table.

-- Eight rows of one column change in each turn.
def tiled(0, w, ids, d) ≔ w
def tiled(k, w, ids, d) ≔
  let rows ≔ marked(positions(w), ids[k − 1]) in
  tiled(k − 1, w + d[k − 1] · einsum("if,a->fa", rows, range(3) = 1), ids, d)

fn tiles(w: Tensor[F, 3], ids: Index[T, 8], d: Tensor[T]) ↦ tiled(2000, w, ids, d)

-- Two entries change in each turn, by a loop inside a branch.
def inner(0, k, w) ≔ w
def inner(j, k, w) ≔ inner(j − 1, k, if positions(w) = k + j then j else w)

def outer(0, w, y) ≔ w
def outer(k, w, y) ≔ outer(k − 1, if y[k] > 0 then inner(2, k, w) else w, y)

fn branched(w: Tensor[N], y: Tensor[T]) ↦ outer(2000, w, y)

-- A distribution over wealth and income is pushed through a policy.
def moved(0, w, to, p) ≔ w
def moved(k, w, to, p) ≔
  let lands ≔ einsum("ij,k->ijk", to, ones(positions(to))) = positions(to) in
  moved(k − 1, einsum("ij,ijk,jl->kl", w, lands, p), to, p)

fn pushed(w: Tensor[N, Y], to: Index[N, Y], p: Tensor[Y, Y]) ↦ moved(2000, w, to, p)
