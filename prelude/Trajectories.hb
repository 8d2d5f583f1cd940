-- Episodes of a finite decision process, rolled out from uniform draws that the caller supplies.
--
-- The world is p[S, A, S] (chances of each successor) and r[S, A] (rewards); the agent is
-- pol[S, A] (chances of each action). Turn t spends draws[t, 0] on the action and draws[t, 1] on
-- the successor, so the draws decide the whole episode. It is logged in tr[T + 1, 4], whose
-- columns are state, action, reward and successor. Every position counts from 0.
open Prelude.Internal.Checks
open Prelude.Internal.Drawing

-- Sample an index from the probabilities in `row` with the uniform draw `u`: count the running
-- sums that are at most u. Mass that the row lacks goes to its last index, as does u = 1. A NaN
-- is an error, in the row or as the draw.
def drawnFrom(row: Tensor[K], u: Scalar): Index ≔
  _drawnIndex(row, require(u = u, u, "drawnFrom: the draw is NaN"))

-- `drawnFrom`, except that a row must be a distribution, with no negative entry and a sum within
-- 1e-5 of 1, and that it never goes past the last entry with mass. Prefer it.
def sampledFrom(row: Tensor[K], u: Scalar): Index ≔
  let (mass, lowest) ≔ (einsum("k->", _expected(row)), least(row)) in
  let chances ≔ require(
    _isDistribution(mass, lowest), row,
    "sampledFrom: the row is no distribution: it sums to {} and its least entry is {}", mass, lowest)
  in _drawnWithMass(chances, u)

-- The index that `drawnFrom` samples, as a one-hot: contract a table with it to read a row.
def pickOf(row: Tensor[K], u: Scalar): Tensor[K] ≔ positions(row) = drawnFrom(row, u)

-- The row numbers of a matrix.
def turnIds(tr: Tensor[T, C]): Tensor[T] ≔ positions(tr)

-- The column numbers of a matrix.
def colIds(tr: Tensor[T, C]): Tensor[C] ≔ positions(einsum("tc->c", tr))

-- The entry in row t and column c, or 0 if there is no such cell.
def cellAt(tr: Tensor[T, C], t: Scalar, c: Scalar): Scalar ≔
  einsum("tc,t,c->", tr, _oneHot(turnIds(tr), t), _oneHot(colIds(tr), c))

-- The matrix with v added to the entry in row t and column c. To overwrite an entry, add the
-- difference from what `cellAt` finds there.
def cellPut(tr: Tensor[T, C], t: Scalar, c: Scalar, v: Scalar): Tensor[T, C] ≔
  tr + v · einsum("t,c->tc", _oneHot(turnIds(tr), t), _oneHot(colIds(tr), c))

-- The chances of each successor, for a state and an action given as one-hots.
def rowFor(p: Tensor[S, A, S], hs: Tensor[S], ha: Tensor[A]): Tensor[S] ≔
  einsum("sat,s,a->t", p, hs, ha)

-- The reward, for a state and an action given as one-hots.
def payFor(r: Tensor[S, A], hs: Tensor[S], ha: Tensor[A]): Scalar ≔
  einsum("sa,s,a->", r, hs, ha)

-- The state in which turn t begins.
def hereOf(tr: Tensor[R, 4], t: Scalar): Scalar ≔ cellAt(tr, t, 0)

-- The state in which turn t begins, as a one-hot.
def hereHit(r: Tensor[S, A], tr: Tensor[R, 4], t: Scalar): Tensor[S] ≔
  _oneHot(positions(r), hereOf(tr, t))

-- The policy's chances of each action at turn t.
def actRow(r: Tensor[S, A], pol: Tensor[S, A], tr: Tensor[R, 4], t: Scalar): Tensor[A] ≔
  einsum("sa,s->a", pol, hereHit(r, tr, t))

-- The action of turn t, as a one-hot.
def actHit(r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2], tr: Tensor[R, 4],
           t: Scalar): Tensor[A] ≔
  colIds(r) = _drawnIndex(actRow(r, pol, tr, t), cellAt(draws, t, 0))

-- The action of turn t, as a number.
def took(r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2], tr: Tensor[R, 4],
         t: Scalar): Scalar ≔
  einsum("a,a->", colIds(r), actHit(r, pol, draws, tr, t))

-- The reward of turn t.
def paidAt(r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2], tr: Tensor[R, 4],
           t: Scalar): Scalar ≔
  payFor(r, hereHit(r, tr, t), actHit(r, pol, draws, tr, t))

-- The state to which turn t leads.
def landsAt(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2],
            tr: Tensor[R, 4], t: Scalar): Scalar ≔
  _drawnIndex(rowFor(p, hereHit(r, tr, t), actHit(r, pol, draws, tr, t)), cellAt(draws, t, 1))

-- The log after turn t: the action, reward and successor are added to row t, and the successor
-- to the state of row t + 1.
def advanced(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2],
             tr: Tensor[R, 4], t: Scalar): Tensor[R, 4] ≔
  let action ≔ took(r, pol, draws, tr, t) in
  let reward ≔ paidAt(r, pol, draws, tr, t) in
  let successor ≔ landsAt(p, r, pol, draws, tr, t) in
  cellPut(cellPut(cellPut(cellPut(tr, t, 1, action), t, 2, reward), t, 3, successor),
          t + 1, 0, successor)

-- The log after its last k turns have been played, in order.
def rolled(0, p, r, pol, draws, tr) ≔ tr
def rolled(k: Scalar, p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A],
           draws: Tensor[T, 2], tr: Tensor[R, 4]): Tensor[R, 4] ≔
  let turn ≔ rows(tr) − 1 − k in
  rolled(k − 1, p, r, pol, draws, advanced(p, r, pol, draws, tr, turn))

-- A whole episode of T turns. Pass a log of zeros with the start state in tr[0, 0]; its last row
-- comes back holding only the final state. A terminal state does not end it, so make it absorb.
def rollout(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], draws: Tensor[T, 2],
            tr: Tensor[T + 1, 4]): Tensor[T + 1, 4] ≔
  rolled(rows(tr) − 1, p, r, pol, draws, tr)

-- The rows of x that `ids` name, repeats and all, as for a minibatch from a replay buffer. An id
-- that names no row gives zeros.
def pickedRows(x: Tensor[N, M], ids: Index[K]): Tensor[K, M] ≔
  einsum("ij,ki->kj", x, marked(positions(x), _position(ids, rows(x))))

def _drawnIndex(row: Tensor[K], u: Scalar): Index ≔
  _drawn(require(einsum("k->", _expected(row) ≠ row) = 0, row, "drawnFrom: a chance is NaN"), u)

def _oneHot(ids, i) ≔ ids = _position(i, rows(ids))

def _position(i, n) ≔
  expect(i = floor(i) ∧ 0 ≤ i ∧ i < n, i, "index {} is not a position of an axis of size {}", i, n)

-- Under --checked, this also says where the row was sampled.
def _expected(row) ≔
  expect(_isDistribution(einsum("k->", row), least(row)), row,
         "a sampled row is no distribution: it sums to {} and its least entry is {}",
         einsum("k->", row), least(row))
