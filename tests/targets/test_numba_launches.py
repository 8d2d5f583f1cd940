"""What passes between the Python of a module and its kernels."""

import numpy as np
import pytest
from fuzz.running import run_module
from harness import assert_same, doorway

from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


def compiled(text, **options):
    source = make_source(text, "Test.hb")
    options = Options(target="numba", **options)
    return run_module(pipeline.compile_module(source, "Test", None, options, tidy=False))


def test_a_loop_starts_from_a_table_that_the_host_has_updated():
    f = compiled("""
fn f(x: Tensor[N], n: Scalar) ↦
  let x[0] ≔ 5 in loop y ≔ x for t < n do let y[t] += 1 in y
""")["f"]
    assert_same(f([1, 2, 3], 2), [6, 3, 3])


def test_a_result_lacks_the_batch_axes_of_one_that_shares_its_kernel():
    f = compiled("""
fn f(x: Tensor[N], y: Tensor[N]) ↦
  let (a, b) ≔ [(x[i] · i, y[i] · i) for i < N] in let b[0] ≔ 3 in (a, b)
""")["f"]
    assert_same(f([[1, 2], [3, 4]], [5, 6]), ([[0, 2], [0, 4]], [[3, 6], [3, 6]]))


def test_an_input_is_read_before_an_inner_loop_starts_from_it():
    f = compiled("""
fn f(x: Tensor[N], n: Scalar) ↦
  loop total ≔ 0 for i < N do
    require(x[i] > 0, total, "{} is too small", n) + (loop k ≔ n while k < x[i] do 2 · k)
""")["f"]
    assert_same(f([5, 20], 3), 6 + 24)


def test_instances_vectorised_may_share_their_table_and_their_draws():
    text = """
fn f(p: Tensor[S, S], u: Tensor[T], rate: Scalar) ↦
  loop s ≔ 0, total ≔ 0 for t < T do (sum(cumulate(p[s]) ≤ u[t]), rate · total + s)
"""
    rates = np.arange(20.0)
    states, totals = doorway(text, "f", "numba")([[0.5, 0.5], [1, 0]], [0.7, 0.2, 0.6], rates)
    assert_same((states, totals), (np.ones(20), rates))


def test_a_loop_that_no_instance_runs_gives_its_first_values():
    f = compiled("""
fn f(x: Scalar, on: Scalar) ↦
  let y ≔ x · x + (if on > 0 then (loop z ≔ x for t < on do z · x) else 0) in ∂ y / ∂ x
fn g(x: Tensor[N], on: Scalar) ↦
  let y ≔ sum(x · x) + (if on > 0 then sum(loop z ≔ x for t < on do z · x) else 0) in ∂ y / ∂ x
""")
    assert_same((f["f"](3, 0), f["f"](3, 2)), (6, 6 + 27))
    assert_same((f["g"]([3, 1], 0), f["g"]([3, 1], 2)), ([6, 2], [6 + 27, 2 + 3]))


def test_a_search_may_choose_between_two_inner_searches():
    f = compiled("""
fn f(x: Tensor[N], up: Scalar) ↦
  loop x ≔ x while most(x) < 1 ∨ most(x) > 9 do
    if up then (loop y ≔ x while most(y) < 1 do [y[i] + y[N − 1 − i] for i < N])
    else (loop y ≔ x while most(y) > 9 do [y[N − 1 − i] / 2 for i < N])
""")["f"]
    assert_same((f([40, 4], 0), f([0.125, 0.25], 1)), ([0.5, 5], [1.5, 1.5]))


@pytest.mark.parametrize("batch", [(), (20,)])
def test_a_message_shows_flags_counts_and_reals(batch):
    f = compiled("""
fn f(x: Scalar, n) ↦
  loop y ≔ x for t < n do require(y < 3, y + 1, "{} {} {} {}", y > 1, y < 0, t, y / 2)
""")["f"]
    with pytest.raises(ValueError, match=r"^1 0 3 1\.5$"):
        f(np.zeros(batch), 9)
