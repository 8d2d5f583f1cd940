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
