-- Results are float64, unless they are an unchanged argmax or annotated Index or Mask.

-- > fromArgmax([1, 5]) gives (int64(1), int64(1), 1, 1)
-- > batch fromArgmax([[1, 5], [5, 1]]) gives (int64([1, 0]), int64([1, 0]), [1, 0], [1, 0])
fn fromArgmax(v: Tensor[N]) ↦ let i ≔ argmax(v) in (i, same(i), i + 0, i · 1)
def same(x) ≔ x

-- > provedWhole([1, 5]) gives (2, [0, 1], [0, 1], 1, [1, 5])
fn provedWhole(v: Tensor[N]) ↦ (rows(v), positions(v), v > 2, einsum("n->", v > 2), floor(v))

-- > asIndex(6) gives int64(3)
-- > asIndex(-6) gives int64(-3)
-- > asIndex(5) raises "2.5"
-- > asIndex(nan) raises "nan"
-- > asIndex(inf) raises "inf"
fn asIndex(x): Index ↦ x / 2

-- > asMask([0, 3]) gives bool_([0, 1])
fn asMask(v: Tensor[N]): Mask[N] ↦ v > 0

-- > fromHelpers(2.5) gives (int64(2), bool_(1), 3)
fn fromHelpers(x) ↦ (rounded(x), positive(x), rounded(x) + positive(x))
def rounded(x: Scalar): Index ≔ floor(x)
def positive(x: Scalar): Mask ≔ x > 0

-- On a parameter, Index neither rounds nor refuses.
-- > indexParameter(1.5) gives 1.5
-- > indexParameter(2) gives 2
fn indexParameter(i: Index) ↦ i

-- > maskParameter([0, 4]) gives [0, 1]
fn maskParameter(m: Mask[N]) ↦ m
