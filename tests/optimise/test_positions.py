"""Reads whose positions need no test, and tests that need no loop."""

import numpy as np
import pytest
from harness import assert_same, lowered, module_for
from laws import assert_keeps, planned_alike

from hilbertc.ir import walk
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import defined
from hilbertc.target import NUMBA


def test_a_literal_table_of_positions_is_read_unchecked():
    text = "fn f(board: Tensor[4]) ↦ [sum(board[line]) for line in [[0, 1], [3, 2], [1, 3]]]"
    assert_keeps(planned_alike(text), "0 check, 0 guard")


@pytest.mark.parametrize("way", ["default", "kernels"])
def test_literal_moves_may_be_negative_and_may_leave_the_board(way):
    text = "fn f(x: Tensor[N]) ↦ [x[2 + [−2, 1, 0][k]] for k < 3]"
    assert_same(module_for(text, way)["f"]([5, 6, 7, 8]), [5, 8, 7])
    with pytest.raises(ValueError, match="index 3 is not a position of an axis of size 3"):
        module_for(text, way)["f"]([5, 6, 7])


def test_a_literal_table_with_a_fraction_is_still_checked():
    text = "fn f(x: Tensor[4]) ↦ [x[at] for at in [0, 1.5]]"
    with pytest.raises(ValueError, match="index 1.5 is not a position"):
        module_for(text, "kernels")["f"](np.zeros(4))


def test_a_range_between_two_indices_is_read_unchecked():
    planned = planned_alike("""fn f(d: Tensor[M + 1]) ↦
  let c ≔ cumulate(d[1:]) in [sum(c[k] · d[k + 1] for i ≤ k < j) for i < M, j < M]""")
    assert_keeps(planned, "0 guard")


def test_a_table_one_short_of_an_axis_is_read_unchecked():
    planned = planned_alike("""fn f(d: Tensor[N]) ↦
  let c ≔ cumulate([d[i]² for i < N − 1]) in sum(c[k] · d[k + 1] for k < N − 1)""")
    assert_keeps(planned, "0 guard")


def test_a_read_looks_for_its_excuse_only_if_it_fails():
    planned = planned_alike("""fn f(q: Tensor[S, A], allowed: Tensor[A], s) ↦
  sum((allowed > 1) · q[s])""")
    checks = [Check.of(x) for x in walk.ordered(planned.roots) if x.op == Op.CHECK]
    counting = [x for x in checks if any(y.op == Op.COUNT for y in walk.ordered([x.holds]))]
    assert counting and all(x.live.op != Op.CONST for x in counting)


def test_an_argument_that_has_passed_as_a_count_is_an_integer():
    planned = planned_alike("""fn f(x: Tensor[K], n) ↦
  let v ≔ cumulate([s² for s < n]) in [sum(x[k] · v[min(s + k, n − 1)] for k < K) for s < n]""")
    assert_keeps(planned, "0 inside, 0 trunc")


def test_an_argument_is_itself_until_its_check():
    text = """fn f(n) ↦ let m ≔ require(n > 1, n, "too few: {}", n) in [i + n for i < m]"""
    planned_alike(text)
    with pytest.raises(ValueError, match="too few: 0.5"):
        module_for(text, "kernels")["f"](0.5)


def test_neighbours_on_a_ring_are_integers():
    planned = planned_alike(
        "fn f(x: Tensor[N]) ↦ [x[mod(i − 1, N)] + 2 · x[mod(i + 1, N)] for i < N]"
    )
    assert_keeps(planned, "0 trunc")
    ring = module_for("fn f(x: Tensor[N]) ↦ x[mod(range(N) − 1, N)]", "kernels")["f"]
    assert_same(ring([1, 2, 3]), [3, 1, 2])
    assert_same(ring([]), [])


@pytest.mark.parametrize("way", ["default", "kernels"])
def test_two_reads_with_one_excuse_look_for_it_only_if_they_fail(way):
    text = """fn f(x: Tensor[N], i: Scalar, j: Scalar, at: Scalar) ↦
  let both ≔ x[i] + x[j] in [if k = at then both else k · x[k] for k < N]"""
    function = lowered(text, "f")
    steps = schedule(function.roots, KernelPolicy(function, NUMBA))
    assert not any(x.op in (Op.REDUCE, Op.COUNT, Op.MOST) for y in steps for x in defined(y))
    f = module_for(text, way)["f"]
    assert_same(f([1, 2, 4], 0, 2, 1), [0, 5, 8])
    assert_same(f([1, 2, 4], 5, -1, 7), [0, 2, 8])
    with pytest.raises(ValueError, match="index -1 is not a position"):
        f([1, 2, 4], 0, -1, 1)
