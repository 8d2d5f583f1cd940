-- `if`, `let`, tuples and clauses.

-- > truth(0) gives 2
-- > truth(-0.0) gives 2
-- > truth(-0.1) gives 1
-- > truth(nan) gives 1
fn truth(c) ↦ if c then 1 else 2

-- > entrywise([1, 0, nan], [7, 8, 9], inf) gives [7, inf, 9]
fn entrywise(c: Tensor[N], x: Tensor[N], y: Scalar) ↦ if c then x else y

-- > branchesBroadcast(1, [7, 8]) gives [0, 0]
-- > branchesBroadcast(0, [7, 8]) gives [7, 8]
-- > batch branchesBroadcast([1, 0], [7, 8]) gives [[0, 0], [7, 8]]
fn branchesBroadcast(c: Scalar, x: Tensor[N]) ↦ if c then 0 else x

-- > onlyTheBranchTaken(-4) gives 0
-- > onlyTheBranchTaken(4) gives 2
-- > onlyTheBranchTaken(0) raises "0 is not positive"
-- > batch onlyTheBranchTaken([-4, 9]) gives [0, 3]
-- > batch onlyTheBranchTaken([-4, 0, 9]) raises "0 is not positive"
fn onlyTheBranchTaken(x) ↦ if x < 0 then 0 else require(x > 0, sqrt(x), "{} is not positive", x)

-- > shadowed(2) gives (9, 2)
fn shadowed(x) ↦ (let x ≔ x + 1 in let x ≔ x · x in x, x)

-- > hygienic(1, 10) gives 12
fn hygienic(x, y) ↦ plusNext(y, x)
def plusNext(x, z) ≔ let y ≔ z + 1 in x + y

-- > nested(1, [2, 3]) gives (([2, 3], 1), [3, 4])
fn nested(a: Scalar, v: Tensor[N]) ↦ let (x, y) ≔ swapped((a, v)) in ((x, y), x + y)
def swapped(pair) ≔ let (a, b) ≔ pair in (b, a)

-- > sorted(2, 1) gives (1, 2)
-- > batch sorted([2, 0], 1) gives ([1, 0], [2, 1])
fn sorted(a: Scalar, b: Scalar) ↦ if a < b then (a, b) else (b, a)

-- > matched(0, 0) gives 10
-- > matched(0, 1) gives 10
-- > matched(1, 0) gives 20
-- > matched(0.5, 2) gives 30
-- > matched(3, 4) gives 7
-- > matched(nan, 4) gives nan
-- > batch matched([0, 1, 0.5, 3], [0, 0, 2, 4]) gives [10, 20, 30, 7]
fn matched(a, b) ↦ inOrder(a, b)
def inOrder(0, b) ≔ 10
def inOrder(a, 0) ≔ 20
def inOrder(0.5, 2) ≔ 30
def inOrder(a, b) ≔ a + b

-- > literals(5) gives ([[1, 5], [10, 4]], [5], 2)
-- > batch literals([5, 6]) gives ([[[1, 5], [10, 4]], [[1, 6], [12, 4]]], [[5], [6]], [2, 2])
fn literals(x) ↦ ([[1, x], [2 · x, 4]], [x], rows([x, x]))

-- > partial(0) gives 1
-- > partial(3) raises "no clause of `onlyZero` matches 3"
fn partial(k) ↦ onlyZero(k)
def onlyZero(0) ≔ 1

-- A check is made in each branch that reaches it, however deep in calls it stands.
-- > twiceChecked(1, 4) gives 6
-- > twiceChecked(1, -4) raises "negative"
-- > twiceChecked(0, -4) raises "negative"
-- > twiceChecked(2, -4) gives 0
fn twiceChecked(way, x) ↦
  if way = 1 then vetted(x) + rootOf(x) else if way = 0 then rootOf(x) else 0
def vetted(x) ≔ require(x ≥ 0, x, "negative")
def rootOf(x) ≔ sqrt(vetted(x))

-- Two choices by one test, with checks between them that must keep their order.
-- > staged([1, 2], 1) gives 8
-- > staged([1, 2], 0) gives 7
-- > staged([-1, -2], 1) raises "first"
fn staged(x: Tensor[N], c) ↦
  let a ≔ if c then sum(x[i] · (i + 1) for i < N) else most(x) in
  let a ≔ require(a > 0, x, "first") in
  let y ≔ loop y ≔ x for t < 2 do require(y > 0, y + 1, "second") in
  (if c then sum(y) else most(y + 2)) + 1
