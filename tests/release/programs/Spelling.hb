-- Each operator in Unicode and in ASCII, numbers, and names.

-- > unicode(6, 4) gives (10, 2, 24, 1.5, -6, 36, 216, 1296)
-- > unicode(-0.5, 2) gives (1.5, -2.5, -1, -0.25, 0.5, 0.25, -0.125, 0.25)
fn unicode(a, b) ↦ (a + b, a − b, a · b, a / b, −a, a², a³, a^b)

-- > ascii(6, 4) gives (10, 2, 24, 1.5, -6, 36, 216, 1296)
fn ascii(a, b) => let c := a in (c + b, c - b, c * b, c / b, -c, c^2, c^3, c^b)

-- > compared(1, 2) gives [0, 1, 1, 1, 0, 0]
-- > compared(2, 2) gives [1, 0, 0, 1, 0, 1]
-- > compared(3, 2) gives [0, 1, 0, 0, 1, 1]
-- > compared(nan, 2) gives [0, 1, 0, 0, 0, 0]
-- > compared(0.0, -0.0) gives [1, 0, 0, 1, 0, 1]
fn compared(a, b) ↦ [a = b, a ≠ b, a < b, a ≤ b, a > b, a ≥ b]

-- > comparedAscii(1, 2) gives [0, 1, 1, 0]
-- > comparedAscii(2, 2) gives [1, 0, 1, 1]
-- > comparedAscii(3, 2) gives [0, 1, 0, 1]
fn comparedAscii(a, b) => [a == b, a != b, a <= b, a >= b]

-- > logic(0, 0) gives [0, 0, 1, 0, 0, 1]
-- > logic(0, -3) gives [1, 0, 1, 1, 0, 1]
-- > logic(nan, 0.5) gives [1, 1, 0, 1, 1, 0]
fn logic(a, b) ↦ [a ∨ b, a ∧ b, ¬a, a or b, a and b, not a]

-- > numbers() gives [3, 0.5, 1e-9, 2500, inf, -inf, pi, 0.1 + 0.2]
fn numbers() ↦ [3, 0.5, 1e-9, 2.5e3, inf, −inf, π, 0.1 + 0.2]

-- > tight(2, 3) gives (6, 12, -1, 5)
fn tight(a,b)↦(a·b,a²·b,a−b,a-(-b))

-- > words(1, 2, 3, 4, 5, 6, 7, 8, 9) gives [1, 2, 3, 4, 5, 6, 7, 8, 9]
fn words(train, first, total, done, start, lambda, class, np, self) ↦
  [train, first, total, done, start, lambda, class, np, self]

-- > keywordPrefixes(1, 2, 3, 4, 5, 6, 7) gives 28
fn keywordPrefixes(order, android, note, info, letter, iffy, define) ↦
  order + android + note + info + letter + iffy + define

-- > greek(2, 3, 4) gives 10
fn greek(γ, α, π) ↦ γ · α + π

-- Python would read these two as one name.
-- > lookalikes(5) gives (6, 7)
fn lookalikes(x) ↦ let ϕ ≔ x + 1 in let φ ≔ x + 2 in (ϕ, φ)

-- > pythonNames([1, 2], 3) gives [10, 12]
fn pythonNames(call: Tensor[N], math: Scalar) ↦
  let np ≔ call + math in let len ≔ np + 1 in let None ≔ len + len in None
