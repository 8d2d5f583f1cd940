"""Searches that stop early or bisect, alone and in lanes, against plain Python."""

import numpy as np
import pytest
from harness import assert_same, lowered, module_for

from hilbertc import pipeline
from hilbertc.ir import walk
from hilbertc.ir.nodes import Kind, Loop
from hilbertc.ir.operations import Op
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

CLIMBS = {
    "a flag": """loop c ≔ start, best ≔ worth(start), up ≔ 1 while up ∧ c + 1 < N do
        let w ≔ worth(c + 1) in if w > best then (c + 1, w, 1) else (c, best, 0)""",
    "two ways out": """loop c ≔ start, best ≔ worth(start), done ≔ 0 while ¬done do
        if c + 1 = N then (c, best, 1)
        else if worth(c + 1) ≤ best then (c, best, 1) else (c + 1, worth(c + 1), 0)""",
    "a test": """loop c ≔ start, best ≔ worth(start), spare ≔ 0
        while c + 1 < N ∧ worth(min(c + 1, N − 1)) > best do (c + 1, worth(c + 1), 0)""",
}
MONOTONE = """fn f(x: Tensor[Z, N]) ↦
  [scan start ≔ 0 for i < N do
     let worth(c) ≔ x[j, c] − (c − i)² / 9 in
     let (c, best, flag) ≔ {} in (c, best) for j < Z]"""
BISECTION = """fn f(xs: Tensor[N], x: Tensor[K], top: Scalar) ↦
  [(loop lo ≔ 0, hi ≔ N + (top > 0) while lo < hi do
     let mid ≔ {} in if xs[mid] < x[k] then (mid + 1, hi) else (lo, mid)) for k < K]"""
MIDDLES = ["floor((lo + hi) / 2)", "lo + floor((hi − lo) / 2)"]


def climbed(row):
    c, found = 0, []
    for i in range(len(row)):
        worth = row - (np.arange(len(row)) - i) ** 2 / 9
        while c + 1 < len(row) and worth[c + 1] > worth[c]:
            c += 1
        found.append(worth[c])
    return c, found


def carried_kinds(program):
    loops = (Loop.of(x) for x in walk.ordered(lowered(program, "f").roots) if x.op == Op.LOOP)
    return [x.kind for loop in loops for x in loop.variables if not x.rank]


@pytest.mark.parametrize("climb", CLIMBS)
def test_each_search_stops_at_its_own_place(climb):
    f = module_for(MONOTONE.format(CLIMBS[climb]), "kernels")["f"]
    for rows in 1, 19:
        x = np.random.default_rng(0).normal(size=(rows, 30))
        assert_same(f(x), tuple(map(np.array, zip(*map(climbed, x), strict=True))))


def test_the_place_where_a_search_stopped_is_an_integer():
    program = MONOTONE.replace("(c, best) for", "(c, x[j, c] + best) for")
    assert carried_kinds(program.format(CLIMBS["a flag"])).count(Kind.REAL) == 1


@pytest.mark.parametrize("middle", MIDDLES)
def test_a_bisection_carries_integers_and_still_checks_them(middle):
    program = BISECTION.format(middle)
    assert set(carried_kinds(program)) == {Kind.INTEGER}
    f, xs = module_for(program, "kernels")["f"], np.arange(20.0)
    x = np.linspace(-1, 21, 23)
    assert_same(f(xs, x, 0), (np.searchsorted(xs, x),) * 2)
    with pytest.raises(ValueError, match="index 20 is not a position"):
        f(xs, x, 1)


GOLDEN = """fn f(xs: Tensor[N], ys: Tensor[N], tops: Tensor[K]) ↦
  [let worth(c) ≔ ln(c) + interpolated(xs, ys, tops[k] − c) in
   loop low ≔ 0.1, high ≔ tops[k], best ≔ 0 for n < 9 do
     if sin(low + n) > 0 then let x ≔ (3 · low + high) / 4 in (x, high, worth(x))
     else let x ≔ (low + 2 · high) / 3 in (low, x, best / 2 + worth(x))
   for k < K]"""


def test_lanes_that_disagree_call_a_function_once_for_both_arms():
    def searched(top):
        low, high, best = 0.1, top, 0
        for n in range(9):
            if np.sin(low + n) > 0:
                low = x = (3 * low + high) / 4
                best = np.log(x) + np.interp(top - x, xs, ys)
            else:
                high = x = (low + 2 * high) / 3
                best = best / 2 + np.log(x) + np.interp(top - x, xs, ys)
        return low, high, best

    xs, ys, tops = np.arange(9.0), np.sqrt(np.arange(9)), np.linspace(1, 14, 37)
    program = f"open Prelude.Tensors\n{GOLDEN}"
    expected = tuple(np.transpose([*map(searched, tops)]))
    assert_same(module_for(program, "kernels")["f"](xs, ys, tops), expected, 1e-13)
    source, options = make_source(program, "Test.hb"), Options(target="numba")
    kernels = pipeline.compile_module(source, "Test", None, options).split("for one instance.")
    assert max(each.partition("\ndef ")[0].count("_vlog(") for each in kernels[1:]) == 1


def test_a_flag_may_end_a_loop_whose_other_arm_branches_again():
    program = """fn f(x: Tensor[N]) ↦
      [loop a ≔ x[i], b ≔ 0, going ≔ 1 while going do
         if a > 9 then (b, a, 0)
         else if a > 3 ∧ b = 0 then (b + 5, exp(a / 9), 1) else (a + 2, b, 1)
       for i < N]"""

    def ended(a, b=0):
        while a <= 9:
            a, b = (b + 5, np.exp(a / 9)) if a > 3 and b == 0 else (a + 2, b)
        return b, a, 0

    x = np.linspace(-4, 11, 37)
    assert_same(
        module_for(program, "kernels")["f"](x), tuple(np.transpose([*map(ended, x)])), 1e-14
    )
