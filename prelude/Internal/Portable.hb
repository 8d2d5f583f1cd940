-- `ln` and `exp` from arithmetic alone. The builtins' last bit depends on the target, and a draw
-- must not. Each is within about two units of the last place.
open Prelude.Internal.Series

-- ln(x) for x from 2^−63 to 1. Write x as m / 2^k, with m within a factor √2 of 1. Then
-- ln(m) = 2 · (s + s³ / 3 + s⁵ / 5 + …), where s = (m − 1) / (m + 1) is small.
def _portableLn(x) ≔
  let (m, k) ≔ _doubled(32, 4294967296, x, 0) in
  let s ≔ (m − 1) / (m + 1) in
  s · _powerSeries(s², j ↦ 2 / (2 · j + 1), 11) − k · 0.6931471805599453

-- Double m so many times if it then stays below √2, and go on with half as many. `factor` is
-- 2^times, and k counts the doublings.
def _doubled(times, factor, m, k) ≔
  let fits ≔ m < sqrt(2) / factor in
  let next ≔ if fits then m · factor else m in
  if times = 1 then (next, k + fits)
  else let (m, k) ≔ _doubled(times / 2, sqrt(factor), next, k + times · fits) in (m, k)

-- exp(x) = 2^k · exp(r), where r is small. ln(2) is in two parts, so that r is exact.
def _portableExp(x) ≔
  let x ≔ min(max(x, −750), 750) in
  let k ≔ round(x / 0.6931471805599453) in
  let r ≔ (x − k · 0.6931471803691238) − k · 1.9082149292705877e-10 in
  2^k · _powerSeries(r, j ↦ 1 / _factorial(j), 14)

def _factorial(n) ≔ if n = 0 then 1 else n · _factorial(n − 1)
