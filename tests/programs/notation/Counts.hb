-- Counting is float64 arithmetic, whatever the compiler makes of it.

-- > sticks(10) gives (2**53, -2**53, 2**53, 2**53)
-- > sticks(1) gives (2**53 - 1, 1 - 2**53, 2**53 - 1, 2**53 - 2)
fn sticks(n) ↦
  let (up, down) ≔ counted(n, 9007199254740990, −9007199254740990) in
  (up, down, loop s ≔ 9007199254740990 for t < n do s + 1,
   let (_, seen) ≔ loop s ≔ 9007199254740990, seen ≔ 0 for t < n do (s + 1, s) in seen)
def counted(0, up, down) ≔ (up, down)
def counted(k, up, down) ≔ counted(k − 1, up + 1, down − 1)

-- > reaches(2**53 - 2, 2**53) gives 2
-- > reaches(2**53 - 2, 2**53 + 2) raises "can never meet its base case"
-- > reaches(2**60, 2**60) gives 0
fn reaches(a, b) ↦ let (_, n) ≔ loop k ≔ a, n ≔ 0 while k ≠ b do (k + 1, 2) in n

-- Where something else can end a loop, its count is a cap, and may be as large as `inf`.
-- > capped(3, 1) gives (0, 8)
-- > capped(2**51, 1) gives (2**51 - 7, 128)
-- > capped(2**63 - 1, 1) gives (2.0**63, 128)
-- > capped(inf, 1) gives (inf, 128)
-- > capped(-1, 1) raises "can never meet its base case"
-- > capped(nan, 1) raises "can never meet its base case"
-- > batch capped([2, inf], 1) gives ([0, inf], [4, 128])
fn capped(k, x) ↦ doubled(k, x)
def doubled(0, x) ≔ (0, x)
def doubled(k, x) ≔ if x > 100 then (k, x) else doubled(k − 1, 2 · x)

-- > caps(inf, 1) gives (128, 128, 128, 128, 128)
-- > caps(1e300, 1) gives (128, 128, 128, 128, 128)
-- > caps(2, 1) gives (128, 128, 4, 4, 4)
fn caps(n, x) ↦
  let (_, a) ≔ doubled(inf, x) in
  let (_, b) ≔ doubled(9007199254740992, x) in
  (a, b, loop x ≔ x for t < n while x ≤ 100 do 2 · x, upTo(0, n, x), downTo(n, x))
def upTo(k, n, x) ≔ if k = n ∨ x > 100 then x else upTo(k + 1, n, 2 · x)
def downTo(k, x) ≔ if k ≤ 0 then x else if x > 100 then x else downTo(k − 1, 2 · x)

-- A batch of no instances cannot fail.
-- > batch none([]) gives (zeros(0), zeros(0), zeros(0))
fn none(n) ↦
  (sum(range(n − 1)), require(n > 0, uniform(n − 1), "no"), loop x ≔ n for t < n − 1 do x / 2)
