"""What passes between the Python of a Numba module and its kernels."""

from fuzz.unjitted import run_module
from harness import assert_same

from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


def unjitted(text, **options):
    source = make_source(text, "Test.hb")
    options = Options(target="numba", **options)
    return run_module(pipeline.compile_module(source, "Test", None, options, tidy=False))


def test_a_loop_starts_from_a_table_that_the_host_has_updated():
    f = unjitted("""
fn f(x: Tensor[N], n: Scalar) ↦
  let x[0] ≔ 5 in loop y ≔ x for t < n do let y[t] += 1 in y
""")["f"]
    assert_same(f([1, 2, 3], 2), [6, 3, 3])


def test_a_result_lacks_the_batch_axes_of_one_that_shares_its_kernel():
    f = unjitted("""
fn f(x: Tensor[N], y: Tensor[N]) ↦
  let (a, b) ≔ [(x[i] · i, y[i] · i) for i < N] in let b[0] ≔ 3 in (a, b)
""")["f"]
    assert_same(f([[1, 2], [3, 4]], [5, 6]), ([[0, 2], [0, 4]], [[3, 6], [3, 6]]))
