-- A rollout in ASCII, with operands in other orders, tables contracted one axis at a time, and a
-- second counter that runs upwards.

fn simulate(P, R, Pi, U, X) => go(P, R, Pi, U, X, 0, rows(U))

def go(P, R, Pi, U, X, t, 0) := X
def go(P, R, Pi, U, X, t, n) := go(P, R, Pi, U, turn(P, R, Pi, U, X, t), t + 1, n - 1)

def turn(P, R, Pi, U, X, t) :=
  let hs := get(X, t, 0) == positions(R) in
  let weights := einsum("s,sa->a", hs, Pi) in
  let ha := choose(weights, get(U, t, 0)) == positions(weights) in
  let s2 := choose(einsum("a,an->n", ha, einsum("s,san->an", hs, P)), get(U, t, 1)) in
  X + cell(X, t + 1, 0) * s2
    + cell(X, t, 3) * s2
    + cell(X, t, 2) * einsum("a,a->", einsum("sa,s->a", R, hs), ha)
    + cell(X, t, 1) * einsum("a->", ha * positions(ha))

def choose(w, u) := min(rows(w) - 1, einsum("i->", u >= cumulate(w)))
def columns(M) := positions(einsum("rc->cr", M))
def cell(M, i, j) := einsum("c,r->rc", j == columns(M), i == positions(M))
def get(M, i, j) := einsum("rc,rc->", cell(M, i, j), M)
