-- A loop that goes on after an iteration that changed nothing would never end.

-- > root(4) gives 2
-- > root(nan) raises "would never end"
-- > batch root([4, nan]) raises "(Test.hb:6, in iteration 0, in instance [1] of the batch)"
fn root(a) ↦ refined(a, a)
def refined(x, a) ≔ if abs(x² − a) < 1e-30 then x else refined((x + a / x) / 2, a)

-- > settled([4, 0], 1) gives [0.5, 0]
-- > settled([4, nan], 1) raises "would never end"
-- > batch settled([[0, 0], [8, 1]], 1) gives [[0, 0], [0.5, 0.0625]]
fn settled(v: Tensor[N], tol) ↦ loop v ≔ v while ¬(most(v) < tol) do v / 2

-- > raised([0, 0], 5) gives [3, 0]
-- > raised([0, 0], 2) raises "in iteration 2"
fn raised(v: Tensor[N], top) ↦ loop v ≔ v while v[0] < 3 do let v[0] ≔ min(v[0] + 1, top) in v

-- A cap ends it, unless there is none.
-- > capped(3, 0) gives 0
-- > capped(inf, 0) raises "would never end"
fn capped(n, x) ↦ loop x ≔ x for t < n while x < 1 do 2 · x

-- It may stand still for a time if it reads the counter, and a change of sign is a change.
-- > waiting(inf) gives 1
fn waiting(n) ↦ loop x ≔ 0 for t < n while x < 1 do x + (t = 5)

-- > flipped(0) gives 0
fn flipped(x) ↦ loop x ≔ x while 1 / x > 0 do −x
