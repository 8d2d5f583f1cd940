"""Passes over tensors inside a kernel, and which of them become one."""

import re

import numpy as np
import pytest
from harness import assert_same, module_for

from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


def kernels_of(program):
    source, options = make_source(program, "Test.hb"), Options(target="numba")
    text = pipeline.compile_module(source, "Test", None, options)
    return text.partition("-- Kernels --")[2].partition("-- Runtime --")[0]


def test_arithmetic_on_a_literal_writes_each_entry_once():
    program = "fn f(s: Tensor[3], a: Scalar) ↦ s + [s[1], a, 4] / 2"
    assert kernels_of(program).count("_vstore(") == 3
    s, a = np.arange(60.0).reshape(20, 3), np.arange(20.0)
    assert_same(module_for(program, "kernels")["f"](s, a), s + np.c_[s[:, 1], a, 4 + 0 * a] / 2)


def test_buffers_that_change_places_are_not_copied():
    program = """fn f(a: Tensor[N], b: Tensor[N], n) ↦
      loop a ≔ a, b ≔ b for t < n do let a[0] += 1 in (b, a)"""
    names, copies = module_for(program, "kernels"), []
    copy = names["_copy"]
    names["_copy"] = lambda *given: copies.append(given) or copy(*given)
    assert_same(names["f"]([0, 1], [5, 6], 101), (np.array([55, 6]), np.array([51, 1])))
    assert 0 < len(copies) <= 4


def test_an_arm_changes_a_table_where_the_result_is_wanted():
    program = """fn f(a: Tensor[3, 3], i: Scalar) ↦
      if i > 2 then 2 · a else let a[i, 0] ≔ 7 in let a[0, i] += 1 in a"""
    kernels = kernels_of(program)
    assert "_copy(" in kernels and "_scratch(" not in kernels
    a = np.arange(9.0).reshape(3, 3)
    expected = [[[8, 1, 2], [3, 4, 5], [6, 7, 8]], [[0, 1, 3], [3, 4, 5], [7, 7, 8]], 2 * a] * 7
    assert_same(module_for(program, "kernels")["f"](a, [0, 2, 3] * 7), np.array(expected))


def test_neighbouring_passes_over_whole_tables_become_one_flat_loop():
    program = """fn f(q: Tensor[S, A], e: Tensor[S, A], n) ↦
      loop q ≔ q, e ≔ e for t < n do (q + e, e / 2)"""
    loops = re.findall(r"for .* in (\w+\([^,)]*)", kernels_of(program).split("\ndef ")[1])
    assert loops == ["range(n_count", "_parts(S * A", "range(begin"]
    ones = np.ones((2, 3))
    assert_same(module_for(program, "kernels")["f"](ones, 4 * ones, 3), (8 * ones, ones / 2))


def test_reductions_of_one_vector_share_a_pass():
    program = """fn f(v: Tensor[S], n) ↦
      loop v ≔ v for t < n do
        let w ≔ v / 2 + 1 in w + most(w − v) − least(w − v) / sum(abs(v))"""
    v = given = np.random.default_rng(0).normal(size=37)
    for _ in range(3):
        w = v / 2 + 1
        v = w + (w - v).max() - (w - v).min() / abs(v).sum()
    assert_same(module_for(program, "kernels")["f"](given, 3), v, 1e-13)


def test_a_total_is_finished_before_the_next_pass_reads_it():
    program = """fn f(v: Tensor[S], n) ↦
      loop v ≔ v for t < n do v / most(v − sum(v) · v) + least(v − most(v))"""
    v = given = np.random.default_rng(0).normal(size=37)
    for _ in range(2):
        v = v / (v - v.sum() * v).max() + (v - v.max()).min()
    assert_same(module_for(program, "kernels")["f"](given, 2), v, 1e-13)


@pytest.mark.parametrize("rest", ["0", "sum(row)"], ids=["read once", "read twice"])
def test_the_rows_of_a_nested_table(rest):
    program = f"""fn f(x: Tensor[N], n) ↦
      loop m ≔ [0 for i < N, k < 3], total ≔ x for t < n do
        [let row ≔ [max(m[mod(i + 1, N), k], x[i] · k) + t for k < 3] in (row, {rest}) for i < N]"""
    x, m = np.random.default_rng(0).normal(size=19), np.zeros((19, 3))
    for t in range(3):
        m = np.maximum(np.roll(m, -1, 0), np.outer(x, range(3))) + t
    assert_same(module_for(program, "kernels")["f"](x, 3), (m, m.sum(1) * (rest != "0")), 1e-13)


def test_tables_that_share_a_search_share_a_pass_though_other_work_lies_between():
    program = """fn f(x: Tensor[N]) ↦
      let (a, b) ≔ [loop p ≔ x[i], q ≔ 0 for t < 9 do (sin(p), q + p) for i < N] in
      (a, [a[i] + a[N − 1 − i] for i < N], b)"""
    assert kernels_of(program).partition("_vectorised(")[0].count("_vsin(") == 1


@pytest.mark.parametrize(
    ("read", "polls"), [("x[k + t]", False), ("x[mod(k, N)]", True), ("x[0]", True)]
)
def test_an_inner_loop_polls_unless_it_steps_along_an_axis(read, polls):
    text = f"""fn f(x: Tensor[N], n) ↦
      loop y ≔ 0 for t < n do loop y ≔ y for k < t · n do y / 2 + {read}"""
    inner = kernels_of(text).partition("for k in")[2].partition("def ")[0]
    assert inner and ("_poll" in inner) == polls
