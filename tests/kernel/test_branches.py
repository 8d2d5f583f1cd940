"""An arm that is not taken costs neither machine code nor memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import assert_same, lowered, module_for

import hilbertc
from hilbertc.ir.operations import Op
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Branch, defined, nested
from hilbertc.target import NUMBA

# So many steps make an arm large.
STEPS = 60
LARGE = "".join(f"let y ≔ abs(y − {k}) / x[mod(t + {k}, N)] in " for k in range(STEPS))
SELDOM = f"""
fn f(x: Tensor[N], n, seldom: Scalar) ↦
  loop y ≔ 0, seen ≔ x for t < n do
    if t = seldom then {LARGE} let seen[t] += y in (y, seen) else (y + 1, seen)
"""


def seldom(x, n, when):
    y, seen = 0, np.array(x, float)
    for t in range(n):
        for k in range(STEPS * (t == when)):
            y = abs(y - k) / x[(t + k) % len(x)]
        y, seen[t % len(x)] = y + (t != when), seen[t % len(x)] + y * (t == when)
    return y, seen


def spied(text, name):
    """Return a module, and a list of the texts that it has wanted machine code for."""
    module, texts = hilbertc.loads(text, name, target="numba"), []
    find = module._object_code
    module._object_code = lambda text, *rest: texts.append(text) or find(text, *rest)
    return module, texts


def large_arms(texts):
    return sum(each.count("fdiv") >= STEPS for each in texts)


def test_a_large_arm_is_built_once_and_only_when_it_is_taken():
    module, texts = spied(SELDOM, "Seldom")
    assert_same(module.f([2, 3, 4], 5, -1), seldom([2, 3, 4], 5, -1))
    assert large_arms(texts) == 0
    for when in 1, 2, -1, 0:
        assert_same(module.f([2, 3, 4], 5, when), seldom([2, 3, 4], 5, when))
    assert large_arms(texts) == 1
    with pytest.raises(ValueError, match="index 4 is not a position"):
        module.f([2, 3, 4], 5, 4)


def test_threads_may_race_to_a_large_arm(monkeypatch):
    module, texts = spied(SELDOM, "Raced")
    monkeypatch.setattr(module, "_usable_threads", lambda: 3)
    module.f([2, 3, 4], 50_000, [-1] * 3)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: module.f([2, 3, 4], 50_000, [0, 1, 2]), range(3)))
    expected = zip(*(seldom([2, 3, 4], 50_000, when) for when in range(3)), strict=True)
    assert_same(tuple(results), (tuple(map(np.array, expected)),) * 3)
    assert large_arms(texts) == 1


def test_a_build_that_fails_is_tried_again(monkeypatch):
    module, _ = spied(SELDOM, "Failed")
    module.f([2, 3, 4], 5, -1)
    for failure in KeyboardInterrupt, MemoryError:

        def fail(*_, failure=failure):
            raise failure

        with monkeypatch.context() as patch, pytest.raises(failure):
            patch.setattr(module, "_object_code", fail)
            module.f([2, 3, 4], 5, 1)
    assert_same(module.f([2, 3, 4], 5, 1), seldom([2, 3, 4], 5, 1))


def test_an_arm_that_is_built_later_reads_positions_of_any_dtype(monkeypatch):
    monkeypatch.setattr("hilbertc.kernel.deferring._LARGE_ARM", 1)
    text = """fn f(at: Index[K], to: Index[K], x: Tensor[N]) ↦
      loop y ≔ 0 for t < K do y + x[if y > 1 then at[to[t]] else t]"""
    f = module_for(text, "kernels")["f"]
    for dtype in np.int32, float:
        assert f(np.array([2, 0, 1], dtype), np.array([1, 2, 0], dtype), [2, 30, 400]) == 432


SCRATCH = """
def worked(x, y) ≔
  let m ≔ [x[i] + x[j] · x[k] + y for i < rows(x), j < rows(x), k < rows(x)] in
  (loop m ≔ m while m[0, 0, 0] > 1 do m / 2)[y, y, y]
fn always(x: Tensor[N], n) ↦ loop y ≔ 0 for t < n do y + worked(x, y)
fn seldom(x: Tensor[N], n, at: Scalar) ↦
  loop y ≔ 0 for t < n do if t = at then y + worked(x, y) else y + 1
"""


@pytest.mark.parametrize("batch", [(), (20,)])
@pytest.mark.parametrize("length", [40_000, 2**22], ids=["too much", "past 2^64 bytes"])
def test_scratch_that_cannot_be_had_is_a_memory_error_only_if_it_is_needed(length, batch):
    names, x = module_for(SCRATCH, "kernels"), np.zeros(length)
    counts = np.full(batch, 2)
    with pytest.raises(MemoryError, match="cannot allocate"):
        names["always"](x, counts)
    assert_same(names["seldom"](x, counts, -1), counts)
    with pytest.raises(MemoryError, match="cannot allocate"):
        names["seldom"](x, counts, 1)
    assert_same(names["always"](x[:3], counts), np.zeros(batch))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if n ≤ N then sum(x[k] for k < n) else 0", [3, 0]),
        ("if n > N then −1 else most(x[k] for k < n + 1)", [4, -1]),
        ("if n ≤ N then sum(sum(x[j] · x[k] for j < n) for k < n) else 0", [9, 0]),
    ],
)
def test_an_instance_spends_no_time_on_the_count_of_an_arm_that_it_does_not_take(body, expected):
    f = hilbertc.loads(f"fn f(x: Tensor[N], n) ↦ {body}", target="numba").f
    assert f([1, 2, 4], [2, 9e14]).tolist() == expected


def test_a_length_that_only_an_arm_works_out_is_known_after_the_branch():
    table = "if c then flattened([x · x[j] for j < N]) else 0"
    terms = "most([[x[i] + k for i < N] for j < N] for k < c)"
    for body, taken, otherwise in [
        (table, [[4, 6], [6, 9]], 0),
        (f"flattened({terms})", [[3, 4], [3, 4]], -np.inf),
    ]:
        text = f"fn f(x: Tensor[N], c: Scalar) ↦ shaped({body}, N, N)"
        f = hilbertc.loads(text, target="numba").f
        assert_same(f([2, 3], [2, 0]), np.array([taken, np.full((2, 2), otherwise)]))


# An optimiser's step under an `if`, one of whose values another `if` then reads.
NOW_AND_THEN = """
fn f(x: Tensor[N], n) ↦
  loop w ≔ x, mean ≔ 0 · x, old ≔ x for t < n do
    let (w, mean) ≔ if mod(t, 3) = 0 then
        let step ≔ sin(w − old / 2) in (w − step − mean, (mean + step) / 2)
      else (w, mean) in
    (w, mean, if mod(t, 4) = 0 then w else old)
"""


def test_work_that_the_values_of_a_branch_share_stays_in_its_arm():
    w = old = np.linspace(0, 1, 5)
    found, mean = module_for(NOW_AND_THEN, "kernels")["f"](w, 10), 0 * w
    for t in range(10):
        if t % 3 == 0:
            step = np.sin(w - old / 2)
            w, mean = w - step - mean, (mean + step) / 2
        old = w if t % 4 == 0 else old
    assert_same(found, (w, mean, old), 1e-14)
    function = lowered(NOW_AND_THEN, "f")
    steps = nested(schedule(function.roots, KernelPolicy(function, NUMBA)))
    arms = [x for each in steps if isinstance(each, Branch) for x in nested(each.arms[0])]
    assert Op.SIN in {node.op for each in arms for node in defined(each)}
