"""Searches that stop early or bisect, alone and in lanes, against plain Python."""

import numpy as np
import pytest
from harness import assert_same, lowered, module_for

from hilbertc.ir import walk
from hilbertc.ir.nodes import Kind, Loop
from hilbertc.ir.operations import Op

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
