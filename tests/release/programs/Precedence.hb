-- Each entry would differ if its operators bound the other way.

-- > arithmetic(8, 4, 2) gives [16, 2, 6, 1, 4, 6, -4]
fn arithmetic(a, b, c) ↦ [a + b · c, a − b − c, a − b + c, a / b / c, a / b · c, a − b / c, −a + b]

-- > powers(3, 2) gives [-9, -9, 512, 0.25, 18, 9, 0.0625, 81, -6]
fn powers(x, k) ↦ [−x², −x^k, k^x^k, 2^−k, k · x², (−x)², 2^−k², (x²)², x · −k]

-- > postfix([2, 3]) gives [9, -3, 8, -4]
fn postfix(v: Tensor[2]) ↦ [v[1]², −v[1], v[0]^v[1], −abs(v[0])²]

-- > logic(1, 0, 0) gives [1, 0, 1, 1, 1, 1, 0]
fn logic(a, b, c) ↦ [a ∨ b ∧ c, ¬b ∧ c, ¬a ∨ a, ¬a = 2, a + 1 > b + 1, ¬¬a, b ∧ c = 0]

-- > reachesRight(1) gives [2, 12, 6, 13]
-- > reachesRight(0) gives [13, 13, 2, 11]
fn reachesRight(c) ↦
  [if c then 2 else 3 + 10, (if c then 2 else 3) + 10,
   let y ≔ c + 1 in y + y², (let y ≔ c + 1 in y + c) + 10]

-- > chain(-4) gives -1
-- > chain(0) gives 0
-- > chain(7) gives 1
fn chain(x) ↦ if x < 0 then −1 else if x = 0 then 0 else 1

-- Sums are taken as written, never regrouped.
-- > rounding(1e16, 1) gives [0, 1, 1e16]
-- > rounding(0.1, 0.2) gives [0.1 + 0.2 - 0.1, 0.2, 0.1 + 1 + 1 - 1 - 1]
fn rounding(a, b) ↦ [a + b − a, b + (a − a), a + 1 + 1 − 1 − 1]

-- > ieee(0, inf) gives [inf, -inf, nan, nan, nan, 0, nan, -inf, nan, inf]
fn ieee(z, big) ↦
  [1 / z, −1 / z, z / z, big − big, big · 0, 1 / big, sqrt(z − 1), ln(z), (z − 8)^0.5, exp(z + 1e3)]

-- > ieeeFolded() gives [inf, nan, nan, nan, -inf, nan, inf, inf, nan]
fn ieeeFolded() ↦ [1 / 0, 0 / 0, inf · 0, sqrt(−1), ln(0), (−8)^0.5, 0^−1, 10^400, mod(1, 0)]

-- Whole numbers are float64 too: they round, and never wrap.
-- > large([0, 0, 0]) gives [2**53, 3e36, 1 / 3]
fn large(v: Tensor[N]) ↦ [9007199254740992 + (rows(v) − 2), rows(v) · 1e18 · 1e18, 1 / rows(v)]
