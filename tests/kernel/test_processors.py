"""Machine code for processors other than this one."""

import platform
import re

import llvmlite.binding as llvm
import numpy as np
import pytest
from harness import assert_same

import hilbertc

# Between them these use lanes, masks, conversions, draws, products, threads and errors.
TEXT = """
fn each(x: Tensor[N], to: Index[N]) ↦
  [exp(x[i]) + ln(1 + abs(x[i])) · floor(x[to[i]]) + mod(x[i], 3) + abs(x[i])^1.5 for i < N]
fn best(x: Tensor[N]) ↦ (argmax(x), sum(x · x))
fn walked(x: Tensor[N], seed: Scalar) ↦
  loop s ≔ 0, seen ≔ x for t < 50 do
    let seen[s] += 1 in (floor(N · uniform(seed, t)), seen)
fn turned(a: Tensor[N, N]) ↦ loop y ≔ a for t < 2 do a @ y
"""
X = np.random.default_rng(0).normal(size=100_003)
CALLS = {
    "each": (X, np.arange(len(X), dtype=np.int32)[::-1]),
    "best": (X,),
    "walked": (X[:5], 2.0**52 + np.arange(21)),
    "turned": (X[:121].reshape(11, 11) / 4,),
}


def results(module):
    return tuple(getattr(module, name)(*given) for name, given in CALLS.items())


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it runs x86 code")
@pytest.mark.parametrize("name", ["x86-64", "haswell"])
def test_an_older_x86_gives_the_same_answers(name):
    module = hilbertc.loads(TEXT, f"On{name[:3]}", target="numba")
    triple, _, features = module._processor()
    if name == "haswell" and not {"+avx2", "+fma", "+bmi2"} <= set(features.split(",")):
        pytest.skip("this processor is older still")
    module._processor = lambda: (triple, name, "")
    ours, expected = results(module), results(hilbertc.loads(TEXT))
    assert_same(ours, expected, 1e-13)
    assert_same(ours[2], expected[2])


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
def test_the_same_kernels_compile_for_arm(triple):
    """The text is written for ARM and built twice: for ARM, and to run here."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip("this LLVM has no ARM")
    module, built = hilbertc.loads(TEXT, f"On{triple[:3]}", target="numba"), []
    unit, find, own = module._Unit, module._object_code, module._processor

    def both(text, *rest):
        assert not re.search(r"x86|\basm\b", text)
        module._processor = lambda: (triple, "generic", "+neon")
        built.append(module._compile(text))
        module._processor = own
        return find(text, *rest)

    module._Unit, module._object_code = lambda *_: unit(triple, "+neon"), both
    module._usable_threads = lambda: 2
    assert_same(results(module), results(hilbertc.loads(TEXT)), 1e-13)
    # An object file names its processor: ELF at byte 18, and Mach-O at byte 4.
    marks = {x[18:20] if "linux" in triple else x[4:8] for x in built}
    assert marks == {b"\xb7\0" if "linux" in triple else b"\x0c\0\0\x01"}


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it builds x86 code")
def test_short_rows_are_not_gathered_and_scattered():
    text = """fn f(x: Tensor[N, K], r: Tensor[N]) ↦
  loop x ≔ x for t < 2 do
    let a ≔ sum(einsum("i,j->ij", x[n], x[n]) for n < N if r[n] > 0) in
    x + a @ sum(r[n] · x[n] for n < N if r[n] > 0) / 1e300"""
    module, built = hilbertc.loads(text, "Rows", target="numba"), []
    find = module._object_code
    module._object_code = lambda text, *rest: built.append(text) or find(text, *rest)
    assert_same(module.f(np.ones((5000, 8)), np.ones(5000)), np.ones((5000, 8)))
    target = llvm.Target.from_triple(module._processor()[0])
    machine = target.create_target_machine("znver4")
    with module._optimised(max(built, key=len), machine) as optimised:
        assert "masked.scatter" not in str(optimised)
