-- Tail calls are loops. Each doorway here costs one Numba kernel, so each covers several cases.

-- > halve(3, 40) gives 5
-- > halve(0, 40) gives 40
-- > halve(20000, 40) gives 0
-- > halve(-1, 40) raises "-1"
-- > halve(2.5, 40) raises "2.5"
-- > halve(nan, 40) raises "nan"
-- > halve(inf, 40) raises "inf"
-- > batch halve([0, 1, 5, 9, 2], 512) gives [512, 256, 16, 1, 128]
-- > batch halve([[1], [2]], [8, 4]) gives [[4, 2], [2, 1]]
-- > batch halve([], 1) gives []
-- > batch halve([3, -2], 1) raises "-2"
-- > halve keeps 1 loop
fn halve(k, x) ↦ halved(k, x)
def halved(0, x) ≔ x
def halved(k, x) ≔ halved(k − 1, x / 2)

-- Every next value is computed from the old ones.
-- > fibonacci(10) gives (55, 89)
-- > batch fibonacci([0, 1, 2, 7]) gives ([0, 1, 1, 13], [1, 1, 2, 21])
fn fibonacci(k) ↦ stepped(k, 0, 1)
def stepped(0, a, b) ≔ (a, b)
def stepped(k, a, b) ≔ stepped(k − 1, b, a + b)

-- > rotate(4, [1, 2], [3, 4], [5, 6]) gives ([3, 4], [5, 6], [1, 2])
-- > batch rotate([0, 2], [1], [2], [3]) gives ([[1], [3]], [[2], [1]], [[3], [2]])
fn rotate(k, a: Tensor[N], b: Tensor[N], c: Tensor[N]) ↦ rotated(k, (a, b, c))
def rotated(0, all) ≔ all
def rotated(k, all) ≔ let (a, b, c) ≔ all in rotated(k − 1, (b, c, a))

-- > factorial(5) gives 120
-- > factorial(1) gives 1
-- > factorial(0) raises "0"
fn factorial(n) ↦ downToOne(n, 1)
def downToOne(1, product) ≔ product
def downToOne(n, product) ≔ downToOne(n − 1, product · n)

-- An accumulator that starts at 0 takes the shape of its next value.
-- > rowSum([[1, 2, 3], [10, 20, 30]]) gives [11, 22, 33]
-- > rowSum(zeros((0, 3))) gives [0, 0, 0]
-- > batch rowSum(ones((2, 5, 3))) gives [[5, 5, 5], [5, 5, 5]]
fn rowSum(x: Tensor[N, M]) ↦ addedUp(rows(x), x, 0)
def addedUp(0, x, sum) ≔ sum
def addedUp(k, x, sum) ≔ addedUp(k − 1, x, sum + x[k − 1])

-- Backwards, reading what the turn before wrote.
-- > toGo([1, 2, 4], 0.5) gives [3, 4, 4]
-- > toGo([], 0.5) gives []
-- > batch toGo([1, 2, 4], [0, 1]) gives [[1, 2, 4], [7, 6, 4]]
-- > toGo keeps 1 scatter, 0 einsum in its loop
fn toGo(r: Tensor[T], γ: Scalar) ↦ backwards(rows(r), r, γ, zeros(r))
def backwards(0, r, γ, out) ≔ out
def backwards(k, r, γ, out) ≔
  backwards(k − 1, r, γ, out + (r[k − 1] + γ · (if k < rows(r) then out[k] else 0)) · (positions(out) = k − 1))

-- > collatz(27) gives 111
-- > collatz(1) gives 0
-- > batch collatz([1, 2, 3, 6, 7, 27]) gives [0, 1, 7, 8, 16, 111]
fn collatz(n) ↦ hail(n, 0)
def hail(n, steps) ≔
  if n = 1 then steps else if mod(n, 2) = 0 then hail(n / 2, steps + 1) else hail(3 · n + 1, steps + 1)

-- A clause whose parameter is not counted down makes a conditional loop.
-- > gcd(84, 36) gives 12
-- > batch gcd([84, 7, 5], [36, 0, 8]) gives [12, 7, 1]
fn gcd(a, b) ↦ euclid(a, b)
def euclid(a, 0) ≔ a
def euclid(a, b) ≔ euclid(b, mod(a, b))

-- > shrink([8, -3], 1) gives [0.5, -0.1875]
-- > batch shrink([[8, -3], [0, 1], [0, 0]], 1) gives [[0.5, -0.1875], [0, 0.5], [0, 0]]
fn shrink(v: Tensor[N], tol: Scalar) ↦ shrunk(v, tol)
def shrunk(v, tol) ≔ if most(abs(v)) < tol then v else shrunk(v / 2, tol)

-- A counted loop with an early exit.
-- > find([5, 7, 7], 7) gives 1
-- > find([5, 7, 7], 8) gives -1
-- > batch find([5, 7, 9], [9, 5, 0]) gives [2, 0, -1]
fn find(v: Tensor[N], x: Scalar) ↦ sought(rows(v), v, x)
def sought(0, v, x) ≔ −1
def sought(k, v, x) ≔ if v[rows(v) − k] = x then rows(v) − k else sought(k − 1, v, x)

-- The inner count is the outer counter: the sum of the first n triangular numbers.
-- > tetrahedral(10) gives 220
-- > batch tetrahedral([0, 1, 4, 9]) gives [0, 1, 20, 165]
-- > tetrahedral keeps 2 loop
fn tetrahedral(n) ↦ layers(n, 0)
def layers(0, sum) ≔ sum
def layers(k, sum) ≔ layers(k − 1, triangle(k, sum))
def triangle(0, sum) ≔ sum
def triangle(j, sum) ≔ triangle(j − 1, sum + j)

-- Neither a bad count nor an endless loop matters in a branch that is not taken.
-- > guarded(-3) gives 0
-- > guarded(0.5) gives 0
-- > batch guarded([-3, 3, 0.5, 0, 2]) gives [0, 8, 0, 0, 1.25 + 1.5]
fn guarded(n) ↦ if n < 1 then 0 else halved(n, 7 · (n = 2)) + hail(n, 0) + (n = 3)

-- A turn after an instance's end raises nothing.
-- > countDown(3, 3) gives 0
-- > countDown(4, 3) raises "turn 1 found 0"
-- > batch countDown([1, 5], [1, 9]) gives [0, 4]
-- > batch countDown([1, 5], [1, 3]) raises "turn 2 found 0"
fn countDown(k, x) ↦ spent(k, x)
def spent(0, x) ≔ x
def spent(k, x) ≔ spent(k − 1, require(x > 0, x − 1, "turn {} found {}", k, x))

-- > markov(3, [[0.5, 0.5], [0, 1]], [1, 0]) gives [0.125, 0.875]
-- > batch markov([1, 2], [[0.5, 0.5], [0, 1]], [1, 0]) gives [[0.5, 0.5], [0.25, 0.75]]
fn markov(k, p, v) ↦ pushed(k, p, v)
def pushed(0, p, v) ≔ v
def pushed(k, p, v) ≔ pushed(k − 1, p, einsum("i,ij->j", v, p))

-- Outside tail position, recursion of a known depth is expanded.
-- > knownDepth(2) gives (32, 55)
-- > knownDepth keeps 0 loop
fn knownDepth(x) ↦ (raised(5, x), fib(10))
def raised(0, x) ≔ 1
def raised(n, x) ≔ x · raised(n − 1, x)
def fib(n) ≔ if n < 2 then n else fib(n − 1) + fib(n − 2)

-- A count that steps over its base case is an error too.
-- > byTwos(6) gives 3
-- > byTwos(5) raises "never meet its base case"
-- > batch byTwos([0, 8, 2]) gives [0, 4, 1]
fn byTwos(k) ↦ pairs(k, 0)
def pairs(0, n) ≔ n
def pairs(k, n) ≔ pairs(k − 2, n + 1)

-- Counts that step unevenly, or together, may pass their base case.
-- > uneven(5, 2, 2) gives 6
-- > uneven(5, -1, 2) raises "can never meet its base case"
-- > uneven(5, 3, 2) raises "a count is at -1"
-- > uneven(nan, 0, 1) raises "can never meet its base case"
-- > uneven(inf, 0, 1) raises "can never meet its base case"
-- > batch uneven([0, 1], [7, 0], 1) gives [0, 1]
fn uneven(n, m, d) ↦ odometer(n, m, d, 0)
def odometer(0, m, d, turns) ≔ turns
def odometer(n, 0, d, turns) ≔ odometer(n − 1, 0, d, turns + 1)
def odometer(n, m, d, turns) ≔ odometer(n, m − d, d, turns + 1)

-- > together([1, 1], [1, 1]) gives 2
-- > together([1, 1], [1, 1, 1]) raises "can never meet its base case"
fn together(x: Tensor[N], y: Tensor[M]) ↦ paired(rows(x), rows(y), 0)
def paired(0, 0, turns) ≔ turns
def paired(n, m, turns) ≔ paired(n − 1, m − 1, turns + 1)

-- A value that can come back is no count.
-- > rebound(-3) gives 3
fn rebound(s) ↦ homed(s, 0)
def homed(0, turns) ≔ turns
def homed(s, turns) ≔ homed(if s < 0 then s + 1 else s − 1, turns + 1)

-- An annotation's length is known when compiling.
-- > summedThree([1, 2, 4]) gives 7
fn summedThree(x: Tensor[3]) ↦ upTo(rows(x), x)
def upTo(0, x) ≔ 0
def upTo(k, x) ≔ x[k − 1] + upTo(k − 1, x)

-- With no instance, nothing is left unfinished to fail a check.
-- > finished(2, 0) gives 0
-- > batch finished(2, []) gives []
fn finished(k, stop) ↦ let left ≔ lowered(k, stop) in require(left < 1, left, "{} are left", left)
def lowered(k, stop) ≔ if k · k ≤ stop then k else lowered(k − 1, stop)

-- A message may show a mask.
-- > reported(3, 5) gives 3
-- > reported(3, 2) raises "even: 0"
fn reported(k, top) ↦ bounded(k, top, 0)
def bounded(0, top, n) ≔ n
def bounded(k, top, n) ≔ bounded(k − 1, top, require(k ≤ top, n + 1, "even: {}", mod(k, 2) = 0))

-- The test that ends a `while` makes its checks too, even if it is the first.
-- > tested(2, 3) gives 2
-- > tested(2, 2) raises "2 is too far"
-- > tested(0, 0) raises "0 is too far"
fn tested(n, limit) ↦ loop k ≔ 0 while require(k < limit, k, "{} is too far", k) < n do k + 1

-- With no terms, an inner `for` makes no check, even beside another pass over its range.
-- > unreached([1, -2], 0) gives (0, 5)
-- > unreached([1, -2], 1) raises "negative"
fn unreached(x: Tensor[N], n) ↦
  (sum(require(x[j] > 0, x[j], "negative") for i < n, j < N),
   sum((loop y ≔ x[j] for t < 1 do y²) for j < N))

-- A loop that only makes checks, and is the same for each entry.
-- > onlyChecks([1, 2], [3, 4]) gives [4, 9]
-- > onlyChecks([1, 2], [3, -4]) raises "negative"
fn onlyChecks(x: Tensor[N], y: Tensor[M]) ↦
  [require(x[i] > 0, (x[i] + 1)², "first") + (loop z ≔ 0 for e in y do require(e > 0, z, "negative"))
   for i < N]

-- The counter is known to be a position in x, so the test must not run once it reaches the count.
-- > leadingPositives([1, 2, 3]) gives [1, 2, 3]
-- > leadingPositives([1, 0, 3]) gives [1, 1, 1]
fn leadingPositives(x: Tensor[3]) ↦ [(loop n ≔ 0 for t < i + 1 while x[t] > 0 do n + 1) for i < 3]
