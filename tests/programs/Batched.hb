-- `batched` calls a function as Python calls a doorway.

def steps(x) ≔ let (rest, n) ≔ loop x ≔ x, n ≔ 0 while x > 1 do (x / 2, n + 1) in n
def centred(x: Tensor[N], by) ≔ (by · (x − sum(x) / N), argmax(x))

-- > halvings([[1, 2], [8, 9]], 4) gives ([[0, 1], [3, 4]], 2)
-- > halvings(zeros((0, 3)), 1) gives (zeros((0, 3)), 0)
fn halvings(x: Tensor[N, M], y) ↦ (batched(steps, x), batched(steps, y))

-- The axes in front broadcast, and each entry takes one branch.
-- > guarded([[1], [-1]], [4, 9]) gives [[2, 3], [0, 0]]
-- > guarded([[-1], [-1]], [4, -9]) gives [[0, 0], [0, 0]]
-- > guarded([[1], [-1]], [4, -9]) raises "no root of -9"
-- > guarded([[1, 2, 3]], [4, 9]) raises "`b`"
fn guarded(a: Tensor[N, M], b) ↦
  batched((a, b) ↦ if a > 0 then require(b ≥ 0, sqrt(b), "no root of {}", b) else 0, a, b)

-- > byRows([[1, 3], [6, 2]], [1, 10]) gives ([[-1, 1], [20, -20]], int64([1, 0]))
fn byRows(x: Tensor[N, M], by: Tensor[N]) ↦ batched(centred, x, by)

-- Ranks are inferred through it, in both directions.
-- > inferred([1, 3], 2) gives [-2, 2]
-- > batch inferred([1, 3], [2, 3]) gives [[-2, 2], [-3, 3]]
fn inferred(x, by) ↦ let (y, best) ≔ batched(centred, x, by) in y

-- > demanded([[1, 2], [4, 8]]) gives 6
fn demanded(x) ↦ einsum("ij->", batched(steps, x))

-- Each field of a record, and each item of a tuple, has its own axes in front.
def line(p: {w: Tensor[N], b: Scalar}, x: Tensor[N]) ≔ {y ≔ p.w @ x + p.b}

-- > lines([[1, 2], [3, 4]], 10, [1, 1]) gives [13, 17]
fn lines(w: Tensor[M, N], b: Scalar, x) ↦ batched(line, {b, w}, x).y

-- > paired([1, 8], 3) gives [3, 6]
fn paired(x: Tensor[N], y: Scalar) ↦ batched(({x}, (y, z)) ↦ steps(x) + y · z, {x}, (y, 1))

-- A record has the rows that its fields have.
-- > counted([1, 2], [3, 4]) gives 2
-- > counted([1, 2], [3, 4, 5]) raises "`b`"
fn counted(a: Tensor[N], b) ↦ rows({a, b})
