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

fn f(x) ↦ sum((x, x))
-- ! H304 tuple

fn f(x) ↦ let (a, b) ≔ (x, x, x) in a
-- ! H304

fn f(x) ↦ if x then (x, x) else x
-- ! H304 branch

def shrunk(0, a) ≔ a
def shrunk(k, a) ≔ shrunk(k − 1, a[range(rows(a) − 1)])
fn f(x: Tensor[N], n) ↦ shrunk(n, x)
--                      ^ H305 the length of `a` would change

def differenced(0, a) ≔ a
def differenced(k, a) ≔ let i ≔ range(rows(a) − 1) in differenced(k − 1, a[i + 1] − a[i])
fn f(x: Tensor[N], n) ↦ differenced(n, x)
--                      ^ H305 the length of `a` would change

def grown(0, a) ≔ a
def grown(k, a) ≔ grown(k − 1, a[range(2 · rows(a))])
fn f(x: Tensor[N], n) ↦ grown(n, x)
--                      ^ H305 the length of `a` would change

def tally(0, counts, s) ≔ counts
def tally(k, counts, s) ≔ tally(k − 1, counts + (positions(counts) = s[k − 1]), s)
fn f(s: Tensor[T]) ↦ tally(rows(s), 0, s)
--                   ^ H301 nothing gives it a length
