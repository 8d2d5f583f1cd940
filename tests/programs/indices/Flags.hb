-- An argument that only a definition calls a mask may not hold NaN either.

def counted(done: Mask[T]) ≔ sum(done)
def flag(done: Mask) ≔ done + 0

-- > total([0, 2, 1]) gives 2
-- > total([0, nan, 1]) raises "`done` of `counted` is a mask, but holds NaN"
fn total(flags) ↦ counted(flags)

-- > before([1, 0, nan]) gives [0, 1, 0]
-- > before([1, nan, 0]) raises "(Test.hb:12, where t = 2)"
fn before(flags: Tensor[T]) ↦ [(t > 0) · flag(flags[t − 1]) for t < T]
