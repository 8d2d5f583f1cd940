"""The cuda target's own promises. `make gpu` runs them on a real card."""

import _thread
import inspect
import math
import pickle
import re
import shutil
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import card
import numpy as np
import pytest
from harness import ROOT, assert_same, module_for

import hilbertc
from hilbertc.options import Options
from hilbertc.tools.explain import explain_file

cupy = card.cupy
stand_in_only = pytest.mark.skipif(card.IS_REAL, reason="it changes or watches the stand-in")
JOBS = ROOT / "benchmarks" / "programs" / "jobs"

PROGRAM = """
fn waves(x: Tensor[N]) ↦ (sin(x), cos(x))
fn harmonic(n: Scalar) ↦ sum(1 / (i + 1.1) for i < n)
fn total(x: Tensor[N]) ↦ sum(x[i] · x[i] for i < N)
fn extremes(x: Tensor[N]) ↦ (most(x), least(x), argmax(x), product(1 + x[i] / 1e6 for i < N))
fn columns(x: Tensor[N, K]) ↦ sum(exp(x[i]) for i < N)
fn scaled(x: Tensor[N], by: Scalar) ↦ by · x
fn twice(x: Tensor[N]) ↦ (x, x)
fn flagged(flags: Mask[N]) ↦ sum(flags)
fn picked(v: Tensor[N], at: Index[K]) ↦ [v[at[k]] for k < K]
fn crossed(v: Tensor[N], at: Index[I, J], w: Tensor[J, K]) ↦
  [most(v[at[i, j]] · w[j, k] + k · i for k < K) for i < I, j < J]
fn swept(chance: Tensor[S, K], next: Index[S, K], reward: Tensor[S], sweeps: Scalar) ↦
  loop v ≔ reward for t < sweeps do
    [reward[s] + sum(chance[s, k] · v[next[s, k]] for k < K) / 2 for s < S]
fn endless(x: Scalar) ↦ loop y ≔ x while y > 0 do y + sin(y) / 8
fn endlessSweeps(x: Tensor[N]) ↦ loop y ≔ x while most(y) > 0 do [y[i] + sin(y[i]) / 8 for i < N]
fn failsOrSpins(v: Tensor[N], at: Scalar) ↦ loop y ≔ v[at] while y > 0 do y + sin(y) / 8
fn sorted(x: Tensor[N]) ↦ loop y ≔ x for t < 2 do (−y)[argsort(−y)]
fn table(n: Scalar, seed: Scalar) ↦ [uniform(seed, i) for i < 1000]
fn square(x: Tensor[N], wanted: Scalar) ↦
  loop y ≔ x for t < 2 do
    if y[0] > wanted then y + 1
    else sum(loop m ≔ [y[i] · y[j] for i < N, j < N] for u < 2 do m + m[u, u] for k < 1)[0]
"""


@cache
def module():
    return hilbertc.loads(PROGRAM, name="Card", target="cuda")


def random(*shape):
    return np.random.default_rng(0).normal(size=shape)


def forgetting_plans(names):
    names["_card_size"].cache_clear()
    for each in names.values():
        getattr(each, "_plans", {}).clear()


@pytest.fixture
def another_card():
    """Yield a function that changes the stand-in."""

    def change(**settings):
        changes.append(card.changed(**settings))
        changes[-1].start()
        forgetting_plans(vars(module()))

    changes = []
    yield change
    for each in reversed(changes):
        each.stop()
    forgetting_plans(vars(module()))


@pytest.mark.parametrize("size", [1, 300, 5000, 20_000])
def test_reductions_of_any_length(size):
    x = random(size)
    assert_same(module().total(x), math.fsum(x * x), 1e-13)
    expected = x.max(), x.min(), x.argmax()
    assert_same(module().extremes(x)[:3], expected)
    assert_same(module().extremes(x)[3], np.prod(1 + x / 1e6), 1e-12)


def test_the_first_greatest_or_nan_wins_among_threads():
    x = np.zeros(20_000)
    x[[17_000, 2049, 9000]] = 1
    assert module().extremes(x)[2] == 2049
    x[[19_999, 4097]] = np.nan
    assert_same(module().extremes(x)[:3], (np.nan, np.nan, 4097))


def test_sines_nearly_always_have_the_bits_of_the_cpu():
    x = np.append(3 * random(20_000), [0, 1e-30, 1e30, np.pi, np.inf, np.nan])
    with np.errstate(invalid="ignore"):
        expected = np.sin(x), np.cos(x)
    assert_same(found := module().waves(x), expected, 3e-16)
    assert np.mean(np.array(found) != expected) < 0.005


def test_a_long_sum_of_small_tensors():
    x = random(9000, 3)
    assert_same(module().columns(x), np.exp(x).sum(0), 1e-12)


@stand_in_only
def test_a_sum_is_the_same_on_any_card_and_in_any_batch(another_card):
    x, sums, grids = random(20_000), set(), set()
    for processors in 1, 2, 5:
        another_card(processors=processors, blocks_each=1)
        sums |= {module().total(x), *module().total([x, x, x])}
        grids.add(card.CARD.launches[-1])
    assert len(sums) == 1 and len(grids) == 3
    assert sums != {np.cumsum(x * x)[-1]}  # so the order does matter


def test_a_sum_does_not_depend_on_the_counts_of_other_instances():
    assert module().harmonic([60, 9000])[0] == module().harmonic([60])[0]
    assert_same(module().harmonic([60, 0]), [math.fsum(1 / (np.arange(60) + 1.1)), 0], 1e-15)


def test_many_totals_in_one_pass():
    sums = ", ".join(f"sum(abs(x[i] − {k}) for i < N)" for k in range(40))
    found = module_for(f"fn f(x: Tensor[N]) ↦ (argmax(x[i]^2 for i < N), {sums})", "card")["f"]
    x = random(600)
    assert_same(found(x), ((x * x).argmax(), *(abs(x - k).sum() for k in range(40))), 1e-13)


def test_draws_from_tables_that_are_views():
    text = """open Prelude.Trajectories
fn f(p: Tensor[K], seed: Scalar) ↦ sum(drawnFrom(p, uniform(seed, t)) for t < 20)"""
    found, expected = (module_for(text, way)["f"] for way in ("card", "default"))
    p, seeds = np.random.default_rng(0).dirichlet(np.ones(6), 8), np.arange(4)
    shared = np.broadcast_to(p[0], (4, 6))
    assert_same(found(shared, seeds), expected(shared, seeds))
    assert_same(found(cupy.asarray(p)[::2], seeds).get(), expected(p[::2], seeds))


def test_iterations_that_reread_scratch_run_side_by_side():
    path, rng = JOBS / "Perishable.hb", np.random.default_rng(0)
    given = rng.dirichlet(np.ones(7)), [1, 5, 25], 5, rng.random(125)
    on_card = hilbertc.load(path, target="cuda")
    assert_same(on_card.backup(*given), hilbertc.load(path).backup(*given), 1e-13)
    assert "_lanes(first_order, 4)" in inspect.getsource(on_card)
    assert "index 100 is" in failure_of(on_card.backup, *given[:3], np.ones(100))


@stand_in_only
def test_a_fault_of_the_card_is_raised(monkeypatch):
    def fault(*_):
        raise card.CUDARuntimeError(700)

    monkeypatch.setattr(card._RawKernel, "_run", fault)
    with pytest.raises(RuntimeError, match="status 700"):
        module().total([1, 2])


def test_a_loop_of_sweeps_over_repacked_tables():
    rng, states = np.random.default_rng(0), 4100
    chance, reward = rng.dirichlet(np.ones(3), states), rng.random(states)
    following, v = rng.integers(0, states, (states, 3)), reward
    for _ in range(20):
        v = reward + (chance * v[following]).sum(1) / 2
    card.CARD.launches.clear()
    assert_same(module().swept(chance, following, reward, 20), v, 1e-13)
    assert len(card.CARD.launches) <= 1
    assert any(form.strides != ((),) * len(form.strides) for form in forms_of("swept"))


def forms_of(doorway):
    names = vars(module())
    kernels = (x for name, x in names.items() if re.fullmatch(f"_{doorway}_.*kernel", name))
    return [form for kernel in kernels for *_, form in kernel.built]


def test_a_team_sorts_and_solves():
    x = np.round(random(700), 1)
    assert_same(module().sorted(x), np.sort(-np.sort(-x)))
    solved = module_for(
        "open Prelude.LinearAlgebra\nfn f(a: Tensor[N, N], b: Tensor[N]) ↦ solveLinear(a, b)",
        "card",
    )
    a, b = random(40, 40), np.arange(40.0)
    assert_same(solved["f"](a, b), np.linalg.solve(a, b), 1e-10)


def test_results_are_on_the_card_only_if_an_argument_was():
    x = np.arange(5.0)
    assert type(module().scaled(x, 2)) is np.ndarray and type(module().total(x)) is np.float64
    for given in (cupy.asarray(x), 2), (x, cupy.asarray(np.float32(2))):
        result = module().scaled(*given)
        assert isinstance(result, cupy.ndarray)
        assert_same(result.get(), 2 * x)
    assert module().total(cupy.asarray(np.arange(5, dtype=np.int32))).get() == 30
    assert_same(module().scaled(cupy.asarray(x)[::-2], 2).get(), [8, 4, 0])
    assert module().scaled(cupy.asarray(np.ones((0, 5))), 2).shape == (0, 5)


def test_a_result_shares_no_memory():
    x = cupy.asarray(np.arange(5.0))
    assert len({each.data.ptr for each in (x, *module().twice(x))}) == 3


@stand_in_only
def test_an_array_on_the_card_is_never_copied():
    given = card.Foreign(random(300))
    module().scaled(given, 2)
    card.CARD.copies.clear()
    result = module().scaled(given, 2)
    assert card.CARD.copies == []
    assert_same(result.get(), 2 * random(300))
    with pytest.raises(ValueError, match=r"`x` is on card 1, .* `with cupy.cuda.Device\(1\)`"):
        module().scaled(card.Foreign(random(3), card=1), 2)


@pytest.mark.skipif(not card.IS_REAL, reason="it needs a real card")
def test_the_arrays_of_jax_and_torch_on_a_card():
    jax, torch = pytest.importorskip("jax"), pytest.importorskip("torch")
    assert module().total(jax.numpy.arange(5.0)).get() == 30
    if torch.cuda.is_available():
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.ones(4096, 4096, device="cuda")
            assert module().total((x @ x)[0]).get() == 4096**3


def test_arguments_on_the_card_are_checked():
    with pytest.raises(ValueError, match="`flags` is a mask, but holds NaN"):
        module().flagged(cupy.asarray(np.array([1, np.nan])))
    with pytest.raises(TypeError, match="`x` must be an array of real numbers"):
        module().total(cupy.asarray(np.ones(3, complex)))
    with pytest.raises(ValueError, match=r"`x` has shape \(\), but \[N\] is expected"):
        module().total(cupy.asarray(np.ones(())))


def failure_of(doorway, *given):
    with pytest.raises(ValueError, match="is not a position") as failure:
        doorway(*given)
    return str(failure.value)


@pytest.mark.parametrize("shape", [(300, 2), (3, 9000)])
def test_an_error_is_that_of_the_first_instance_and_entry(shape):
    at = np.zeros(shape, int)
    at[1, 1:], at[2] = np.arange(7, 6 + shape[1]), -1
    found = failure_of(module().picked, np.ones(4), at)
    assert found.startswith("index 7 is") and "k = 1, in instance [1]" in found


def test_the_first_error_when_threads_lie_along_an_outer_index():
    at = np.zeros((600, 20), int)
    at[300, 15], at[301:, 0] = 7, 8
    found = failure_of(module().crossed, np.ones(4), at, np.ones((20, 9)))
    assert found.startswith("index 7 is") and "j = 15, where i = 300" in found


def test_an_error_ends_later_instances_that_never_would():
    found = failure_of(module().fails_or_spins, [0, 1], [0, 5, *[1] * 30])
    assert "instance [1]" in found


@pytest.mark.parametrize(
    ("name", "x"), [("endless", np.ones(3)), ("endless_sweeps", np.ones(5000))]
)
def test_ctrl_c_stops_a_kernel(name, x):
    doorway = getattr(module(), name)
    assert_same(doorway(-x), -x)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        doorway(x)
    assert_same(doorway(-x), -x)


@stand_in_only
def test_a_batch_that_does_not_fit_runs_in_parts(another_card):
    seeds = np.arange(14).reshape(2, 7)
    expected = module_for(PROGRAM, "default")["table"](0, seeds)
    at = np.zeros((9, 1000), int)
    at[6, 3] = 4
    another_card(capacity=card.CARD.used + 30_000)
    card.CARD.launches.clear()
    assert_same(module().table(0, seeds), expected)
    assert len(card.CARD.launches) > 3
    assert "instance [6]" in failure_of(module().picked, np.ones(4), at)
    with pytest.raises(MemoryError, match="scaled: even one instance does not fit"):
        module().scaled(np.ones((2, 10_000)), 2)


@stand_in_only
def test_scratch_for_an_arm_waits_until_it_is_taken(another_card):
    x = np.ones(1100)
    another_card(capacity=card.CARD.used + 10**6)
    assert_same(module().square(x, 0), x + 2)
    with pytest.raises(MemoryError):
        module().square(x, 5)


def test_a_model_takes_arrays_on_the_card_and_is_pickled():
    text = """
model Mean(n) : Learner {
  weight w : Tensor[n] from 0
  def gap(x: Tensor[n]) ≔ x − w
  def learn(x: Tensor[n]) { w ≔ w + (x − w) / 2 }
}
"""
    model = hilbertc.loads(text, name="Means", target="cuda").Mean(3)
    model.Learn(cupy.asarray(np.array([2.0, 4, 6])))
    assert_same(model.W, [1, 2, 3])
    model.W = cupy.asarray(np.arange(1, 4))
    assert_same(pickle.loads(pickle.dumps(model)).Gap(cupy.asarray(np.ones(3))).get(), [0, -1, -2])


def runtime_that(failure=None, capability="75"):
    def count():
        if failure:
            raise card.CUDARuntimeError(failure)

    runtime = SimpleNamespace(getDeviceCount=count, CUDARuntimeError=card.CUDARuntimeError)
    device = SimpleNamespace(compute_capability=capability)
    return SimpleNamespace(cuda=SimpleNamespace(runtime=runtime, Device=lambda: device))


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (None, r'needs CuPy.*pip install ".\[cuda\]"'),
        (runtime_that(35), "needs an NVIDIA driver.*nvidia.com/drivers"),
        (runtime_that(100), "needs an NVIDIA card, and the driver finds none"),
        (runtime_that(capability="70"), "compute capability 7.5 or later, and this has 7.0"),
    ],
)
def test_a_call_says_what_is_missing(found, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", found)
    loaded = hilbertc.loads("fn same(x: Scalar) ↦ x", name="Missing", target="cuda")
    with pytest.raises((ImportError, RuntimeError), match=message):
        loaded.same(1)


def test_explain_says_what_runs_where(tmp_path):
    path = tmp_path / "Where.hb"
    path.write_text(
        "fn f(x: Tensor[N], steps) ↦ loop y ≔ x[argsort(x)] for t < steps do cumulate(y) / sum(y)",
        encoding="utf-8",
    )
    text = explain_file(path, Options(target="cuda"))
    assert "Where.hb:1): on the card; a thread for each instance, or a team that shares" in text
    assert "one thread of the team does N updates or running sums in order" in text
    assert "an order from `x`: by CuPy" in text
    assert "to the card: `x`, if it is on the host" in text
    assert "to the host: `steps`, if it is on the card" in text


ASSEMBLED = """
import sys, numpy as np, card, hilbertc
from types import SimpleNamespace
with card.plugged_in("."):
    sys.modules["cuda.pathfinder"].find_bitcode_lib = lambda _: sys.argv[1]
    card._RawKernel = lambda *_: type("Kernel", (), {
        "__call__": lambda *_, **__: None, "kernel": SimpleNamespace(ptr=0)
    })()
    every = "sin(x) + cos(x) + tan(x) + atan2(x, 2) + mod(x, 0.3) + x^x + exp(x) + tanh(x) + ln(x)"
    program = hilbertc.loads(sys.argv[2] + f"fn every(x: Tensor[N]) => {every}", target="cuda")
    program.every(np.ones(3))
    program.extremes(np.ones(50_000))
    program.columns(np.ones((9000, 3)))
    hilbertc.load(sys.argv[4], target="cuda").backup(np.ones(9), [1, 30], 30, np.ones(900))
    program.sorted(np.ones(700))
    program.swept(np.ones((5000, 3)), np.ones((5000, 3), int), np.ones(5000), 20)
    hilbertc.load(sys.argv[3], target="cuda").earned(
        np.ones((48, 4), int), np.ones((48, 4)), 5000, np.arange(1000)
    )
for at, text in enumerate(card.CARD.ptx):
    open(f"{at}.ptx", "w").write(text)
"""


@stand_in_only
@pytest.mark.skipif(not shutil.which("ptxas"), reason="NVIDIA's assembler is not installed")
def test_ptxas_accepts_the_kernels_of_a_card(tmp_path):
    libraries = Path(shutil.which("ptxas")).resolve().parent.parent.glob("nvvm/libdevice/*.bc")
    if not (libdevice := next(libraries, None)):
        pytest.skip("libdevice is not beside ptxas")
    script = f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n{ASSEMBLED}"
    words = [libdevice, PROGRAM, JOBS / "Learners.hb", JOBS / "Perishable.hb"]
    subprocess.run([sys.executable, "-c", script, *words], cwd=tmp_path, check=True)
    texts = {path: path.read_text() for path in tmp_path.glob("*.ptx")}
    assert len(texts) >= 6
    for path in texts:
        subprocess.run(["ptxas", "-arch=sm_75", "-Werror", path], cwd=tmp_path, check=True)
    whole = "".join(texts.values())
    assert "ld.volatile.global.b32" not in whole  # which another thread could tear
    (learners,) = (x for x in texts.values() if "ld.shared" in x and "barrier" not in x)
    # Without `.rn`, a driver may fuse a product with a sum, and so change an episode.
    assert "mul.rn.f64" in learners and not re.search(r"\b(fma\.rn|mul|add|sub)\.f64", learners)
