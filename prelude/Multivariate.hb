-- Linear regression by least squares.
--
-- Each row of x[N, P] is an observation, each column a predictor, and y[N] is the response. There
-- is no implicit intercept: give x a column of ones to fit one.

open Prelude.LinearAlgebra
open Prelude.Statistics

-- The inner product of every pair of columns: xᵀx.
def gram(x: Tensor[N, P]): Tensor[P, P] ≔ einsum("np,nq->pq", x, x)

-- The inner product of each column with y: xᵀy.
def moment(x: Tensor[N, P], y: Tensor[N]): Tensor[P] ≔ einsum("np,n->p", x, y)

-- The least-squares coefficients b, which solve gram(x) b = moment(x, y). Those equations lose
-- twice as many digits as need be, so nearly dependent columns are fitted by a QR factorisation
-- instead. It is an error if x is not finite, or if a column is a combination of the others to
-- about 11 digits. That is always so if there are fewer rows than columns.
def coefficients(x: Tensor[N, P], y: Tensor[N]): Tensor[P] ≔
  let lengths ≔ sqrt(_diagonal(gram(x))) in
  let cosines ≔ gram(x) / outer(lengths, lengths) in
  -- Beyond these lengths, products might overflow or underflow.
  let ordinary ≔ least(1e-30 < lengths ∧ lengths < 1e30) > 0 in
  -- The ridge makes every matrix invertible. The refinement below removes its effect.
  let inverse ≔
    solveUnchecked((if ordinary then cosines else 0) + 1e-11 · _identity(P), _identity(P)) in
  -- The diagonal holds each column's variance inflation, which is large if others resemble it.
  if ordinary ∧ total(abs(_diagonal(inverse))) < 1e5 then
    let inverse ≔ inverse / outer(lengths, lengths) in
    _refined(x, y, inverse, _refined(x, y, inverse, apply(inverse, moment(x, y))))
  else _byFactoring(transpose(x), y)

-- The fit's prediction for each row of x.
def fitted(x: Tensor[N, P], y: Tensor[N]): Tensor[N] ≔ apply(x, coefficients(x, y))

-- What the fit leaves unexplained: y minus `fitted`.
def residuals(x: Tensor[N, P], y: Tensor[N]): Tensor[N] ≔ y − fitted(x, y)

def _identity(n) ≔ [i = j for i < n, j < n]

def _diagonal(a) ≔ einsum("pp->p", a)

-- A better b: fit what it leaves unexplained, and add that.
def _refined(x, y, inverse, b) ≔ b + apply(inverse, moment(x, y − apply(x, b)))

-- Write x as q r, with orthonormal columns in q, and solve r b = qᵀy. The columns of x and q are
-- held as rows, and scaled so that their units do not matter. A large entry in row p of r's
-- inverse means that the other columns nearly reproduce column p.
def _byFactoring(columns, y) ≔
  let largest ≔ most(abs(columns)) in
  let scales ≔ require(largest < inf, if largest > 0 then largest else 1,
                       "column {} of x is not finite", positions(columns)) in
  let scaled ≔ [columns[p] / scales[p] for p < rows(columns)] in
  let q ≔ _orthonormal(scaled) in
  let r ≔ mul(q, transpose(scaled)) in
  let inverse ≔ solveUnchecked(r, _identity(rows(r))) in
  let apart ≔ 1 / (most(abs(inverse)) · sqrt(_diagonal(gram(r)))) in
  _independent(apart > 1e-11, solveUnchecked(r, apply(q, y)) / scales, positions(r))

-- Gram-Schmidt. Projecting twice removes what rounding left behind.
def _orthonormal(columns: Tensor[P, N]) ≔
  loop q ≔ zeros(columns) for p < P do
    let rest ≔ _outside(q, _outside(q, columns[p])) in
    let q[p] ≔ _independent(_length(rest) > 1e-11 · _length(columns[p]), rest / _length(rest), p) in
    q

-- The part of v that is at right angles to the rows of q.
def _outside(q, v) ≔ v − moment(q, apply(q, v))

def _length(v) ≔ sqrt(dot(v, v))

def _independent(holds, value, column) ≔
  require(holds, value,
          "column {} of x is a combination of the others, or too nearly so to fit", column)
