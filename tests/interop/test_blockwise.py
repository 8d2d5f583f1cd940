"""Doorways over Dask arrays give the bits of a plain call, here and on a cluster."""

import collections
import dataclasses
import importlib
import os
import re
import signal
import sys

import cluster as example
import dask
import dask.array as da
import numpy as np
import pytest
import worlds
from dask.callbacks import Callback
from distributed import Client, Event, LocalCluster, Queue
from harness import ROOT, assert_same

import hilbertc
from hilbertc.cli import main
from hilbertc.interop import blockwise, uniform_draws

EPISODES = ROOT / "examples" / "Episodes.hb"
PROGRAM = """
fn summary(x: Tensor[N], by: Scalar): (Tensor[N], (Index, Mask[N])) ↦ (x · by, (argmax(x), x > by))
fn total(n) ↦ einsum("i->", range(n))
fn lastOf(n) ↦ argmax(range(n))
fn ramp(n, by: Scalar) ↦ by · range(n)
fn shifted(x: Tensor[N], by) ↦ x + by
fn solved(a: Tensor[N, N], b: Tensor[N]) ↦ solveLinear(a, b)
fn scaled(x, y) ↦ (x + most(y) + y, x)
fn grown(x: Tensor[T + 1, 2], y: Tensor[T]) ↦ (x, y, [1, 2, 3])
fn chosen(m: Mask[N]) ↦ nonzero(m)
fn centred(p: {x: Tensor[N]}, by ≔ most(p.x), n ≔ N) ↦ {x ≔ p.x − by, both ≔ (by, n)}
fn moved({at, speed}: {at: Tensor[2], speed: Scalar}, p ≔ {stepSize ≔ 2, wind ≔ [1, 0]}) ↦
  {next ≔ {at ≔ at + p.stepSize · speed + p.wind, speed}, isFast ≔ speed > 1}
fn counted(by: Scalar, n ≔ sum([1, 2])) ↦ {ramp ≔ by · range(n)}
fn fixed ↦ {pair ≔ [1, 2]}
fn root(x) ↦ require(x ≥ 0, sqrt(x), "{} is negative", x)
"""


@pytest.fixture(scope="module")
def program():
    return hilbertc.loads(PROGRAM)


def lazy(x, chunks=2):
    return da.from_array(np.asarray(x), chunks)


def assert_gives(array, expected):
    """Check the values, and what Dask was told of each chunk beforehand."""
    expected = np.asarray(expected)
    assert isinstance(array, da.Array)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    da.assert_eq(array, expected, scheduler="sync")
    assert_same(array.compute(scheduler="sync"), expected)


@pytest.mark.parametrize("chunks", [None, 1, 4, 50])
@pytest.mark.parametrize("shape", [(9, 5, 2), (9,), (0, 3), (3, 0)])
def test_draws_are_those_of_numpy_however_they_are_chunked(shape, chunks):
    assert_gives(uniform_draws(7, shape, chunks=chunks), np.random.default_rng(7).random(shape))


def test_draws_carry_on_from_any_episode():
    whole = np.random.default_rng(1).random((10, 3))
    assert_gives(uniform_draws(1, (4, 3), first=6, chunks=3), whole[6:])
    assert_gives(uniform_draws(1, (10**9, 3))[8:10], whole[8:])
    one, two = dask.compute(uniform_draws(1, 5), uniform_draws(2, 5))
    assert not set(one) & set(two)


@pytest.mark.parametrize(
    "bad", [{"seed": None}, {"seed": -1}, {"shape": ()}, {"shape": (1e3, 2)}, {"chunks": 0}]
)
def test_draws_refuse_what_could_not_be_repeated(bad):
    with pytest.raises((TypeError, ValueError), match="seed|shape|size|chunks"):
        uniform_draws(**{"seed": 0, "shape": 4} | bad)


@pytest.mark.parametrize("wrap", [np.asarray, lazy])
def test_several_batch_axes_broadcast_whatever_the_chunks(wrap):
    rng = np.random.default_rng(0)
    w = worlds.world(rng, (7,), 5)
    w["pol"] = worlds.distributions(rng, (3, 1, *w["pol"].shape), sparse=False)
    w["r"] = rng.random((7, *w["r"].shape))
    given = {name: wrap(x) for name, x in w.items()} | {"draws": lazy(w["draws"], (3, 2, 1))}
    logs = blockwise(hilbertc.load(EPISODES).Episodes.EpisodeOf, **given)
    assert logs.numblocks[1] >= 3 and logs.numblocks[2:] == (1, 1)
    assert_gives(logs, worlds.plain_episodes(*w.values()))


def test_records_and_defaults(program):
    found = blockwise(program.centred, {"x": lazy([[1, 2], [5, 3], [0, 0]])})
    assert_gives(found["x"], [[-1.0, 0], [0, -2], [0, 0]])
    assert_gives(found["both"][1], [2.0, 2, 2])


@pytest.mark.parametrize(
    "record",
    [
        dict,
        collections.namedtuple("Body", "speed at"),
        dataclasses.make_dataclass("Body", ["at", "speed"]),
    ],
)
def test_each_field_of_a_record_may_be_lazy_and_have_its_own_batch(program, record):
    at, sizes = np.arange(10.0).reshape(5, 2), np.array([[1], [3]])
    found = blockwise(program.moved, record(at=lazy(at), speed=2), p={"step_size": lazy(sizes, 1)})
    assert_gives(found["next"]["at"], at + 2 * sizes[..., None] + [1, 0])
    assert_gives(found["is_fast"], np.ones((2, 5)))
    again = blockwise(program.moved, found["next"])
    assert_gives(again["next"]["at"], at + 2 * sizes[..., None] + [6, 4])
    with pytest.raises(TypeError, match="did you mean `step_size`"):
        blockwise(program.moved, found["next"], p={"stepsize": 1})


def test_a_default_or_a_doorway_may_read_nothing(program):
    assert_gives(blockwise(program.counted, lazy([1, 2]))["ramp"], [[0.0, 1, 2], [0, 2, 4]])
    assert_gives(blockwise(program.fixed)["pair"], [1.0, 2])


@pytest.mark.parametrize("batch", [(5,), (2, 3), (1,), (0,), ()])
def test_tuples_keep_their_nesting_and_dtypes(program, batch):
    x = np.random.default_rng(0).random((*batch, 4))
    scaled, (best, above) = blockwise(program.summary, 1 - lazy(x), [0.5] if batch else 0.5)
    assert_gives(scaled, (1 - x) * 0.5)
    assert_gives(best, (1 - x).argmax(-1))
    assert_gives(above, 1 - x > 0.5)


def test_chunks_that_differ_are_lined_up(program):
    x, by = np.arange(12.0).reshape(6, 2), np.arange(6.0)
    for ours, theirs in [(((1, 5), 1), ((4, 2),)), (6, ((2, 0, 4),)), (-1, -1)]:
        scaled, _ = blockwise(program.summary, lazy(x, ours), lazy(by, theirs))
        assert_gives(scaled, x * by[:, None])
    assert_gives(blockwise(program.summary, lazy(x), lazy(3))[0], 3 * x)
    assert_gives(blockwise(program.summary, lazy(x[:1]), by)[0], x[:1] * by[:, None])


def test_parameters_that_decide_sizes_or_broadcast(program):
    assert_gives(blockwise(program.total, lazy([1, 3, 5])), [0.0, 3, 10])
    assert_gives(blockwise(program.last_of, lazy([1, 3, 5])), [0, 2, 4])
    assert_gives(blockwise(program.ramp, 2, lazy([1, 3, 5])), [[0.0, 1], [0, 3], [0, 5]])
    assert_gives(blockwise(program.shifted, lazy([[1, 2], [3, 4]]), 1), [[2.0, 3], [4, 5]])
    assert_gives(blockwise(program.shifted, lazy([1, 2, 3]), [1, 2, 3]), [2.0, 4, 6])
    both = blockwise(program.scaled, 1, lazy([1, 2, 3]))
    assert_gives(both[0], [5.0, 6, 7])
    assert_gives(both[1], 1.0)
    grown = blockwise(program.grown, lazy(np.ones((3, 5, 2))), np.ones(4))
    assert [each.shape for each in grown] == [(3, 5, 2), (3, 4), (3, 3)]
    assert_gives(blockwise(program.chosen, lazy([0, 1, 1])), [1.0, 2])


def test_nothing_is_computed_until_it_is_asked_for_and_then_once(program):
    seen = []

    def watched(x):
        return lazy(x).map_blocks(lambda block: seen.append(1) or block, meta=np.empty(0))

    solutions = blockwise(program.solved, watched(2 * np.eye(2)), watched(np.ones((6, 2))))
    results = blockwise(program.summary, solutions, 4)
    assert not seen
    ((scaled, (best, _)),) = dask.compute(results, scheduler="sync")
    assert_same((scaled, best), (np.full((6, 2), 2), np.zeros(6)))
    assert len(seen) == 1 + 3


def test_a_chunk_s_draws_are_made_in_the_task_that_uses_them():
    """So they never cross the network, nor pile up on a worker."""
    logs, _ = rollouts(hilbertc.load(EPISODES).episode_of)
    sizes = []
    with Callback(posttask=lambda key, result, *_: sizes.append(np.shape(result))):
        logs.compute(scheduler="sync")
    assert (5, 21, 4) in sizes and (5, 20, 2) not in sizes


def test_bad_arguments_are_refused_at_once(program):
    for doorway, arguments in [
        (program.solved, (np.ones((5, 2, 2)), np.ones((5, 3)))),
        (program.summary, (np.ones((5, 2)), np.ones(4))),
        (program.ramp, (np.ones(3), np.ones(3))),
        (program.chosen, (np.ones((3, 3)),)),
        (program.root, (np.ones(3, complex),)),
    ]:
        with pytest.raises((ValueError, TypeError)) as plain:
            doorway(*arguments)
        with pytest.raises(plain.type) as ours:
            blockwise(doorway, *map(lazy, arguments))
        assert str(ours.value) == str(plain.value)
    x = lazy([1, 2, 3])
    with pytest.raises(ValueError, match="unknown size"):
        blockwise(program.root, x[x > 1])
    with pytest.raises(TypeError, match="argument"):
        blockwise(program.root, x, x)
    with pytest.raises(TypeError, match="expected a doorway"):
        blockwise(np.sqrt, x)


def test_a_failed_requirement_is_raised_on_computing(program):
    roots = blockwise(program.root, lazy([1, 4, 9, -2]))
    assert_gives(roots[:2], [1.0, 2])
    with pytest.raises(ValueError, match="-2 is negative"):
        roots.compute(scheduler="sync")


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Compile text to a file that only this process can find, and import it."""

    def write(text):
        (tmp_path / "Written.hb").write_text(text, encoding="utf-8")
        assert main([str(tmp_path / "Written.hb")]) == 0
        importlib.invalidate_caches()
        return importlib.import_module("written")

    monkeypatch.syspath_prepend(tmp_path)
    yield write
    del sys.modules["written"]


def test_a_file_that_changed_since_its_import_is_not_sent(written):
    old = written("fn f(x) ↦ x + 1")
    assert_gives(blockwise(old.f, lazy([1, 2, 3])), [2.0, 3, 4])
    written("fn f(x) ↦ x + 10")
    with pytest.raises(ValueError, match="changed since it was imported"):
        blockwise(old.f, lazy([1, 2, 3]))
    assert_gives(blockwise(importlib.reload(old).f, lazy([1, 2, 3])), [11.0, 12, 13])


def test_a_missing_dask_gives_the_line_that_installs_it(program, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    monkeypatch.delitem(sys.modules, "dask.array")
    for call in (lambda: blockwise(program.root, [1]), lambda: uniform_draws(0, 1)):
        with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[clusters\]"'):
            call()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes on the loopback address, with no cache folder that they can use."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # else its HTTP port is 8787
            local_directory=str(folder),
            env={"HILBERT_CACHE": os.devnull},
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def rollouts(doorway, draws=lambda x: x):
    """Return 60 lazy episodes in 12 chunks, and what a plain Python loop makes of them."""
    w = worlds.world(np.random.default_rng(0), (), 20)
    w["draws"] = np.random.default_rng(3).random((60, 20, 2))
    logs = blockwise(doorway, **w | {"draws": draws(uniform_draws(3, (60, 20, 2), chunks=5))})
    return logs, worlds.plain_episodes(*w.values())


def test_workers_need_neither_the_source_nor_the_generated_file(client, written, tmp_path):
    logs, expected = rollouts(written(EPISODES.read_text(encoding="utf-8")).episode_of)
    for name in ("Written.hb", "written.py"):
        (tmp_path / name).unlink()
    assert os.getpid() not in client.run(os.getpid).values()
    assert not any(client.run(importlib.util.find_spec, "written").values())
    assert_same(client.compute(logs).result(60), expected)


def test_the_example_estimates_the_exact_value(client, capsys):
    example.main(["--turns", "2e6", "--target", "numpy", "--scheduler", client.scheduler.address])
    estimate, margin, exact = map(float, re.findall(r"0\.\d{4,}", capsys.readouterr().out))
    assert abs(estimate - exact) < 2 * margin < 0.02
    assert exact == pytest.approx(0.7402, abs=1e-4)


def test_a_worker_that_is_killed_midway_changes_nothing(client):
    def held(block, block_id=None):
        if block_id[0] == 6 and not Event("killed").is_set():
            Queue("holding").put(os.getpid())
            Event("killed").wait(60)
        return block

    def holding(draws):
        return draws.map_blocks(held, meta=draws._meta)

    workers = set(client.run(os.getpid).values())
    logs, expected = rollouts(hilbertc.load(EPISODES).episode_of, holding)
    computing = client.compute(logs)
    victim = Queue("holding", client).get(60)
    assert victim in workers and not computing.done()
    os.kill(victim, signal.SIGKILL)
    Event("killed", client).set()
    assert_same(computing.result(60), expected)
    assert victim not in client.run(os.getpid, on_error="ignore").values()


def test_masked_entries_and_times_are_refused():
    total = hilbertc.loads('fn total(x: Tensor[N]) ↦ einsum("n->", x)').total
    gaps = np.ma.masked_equal([[1.0, 2], [3, -9999]], -9999)
    for x in gaps, list(gaps), da.from_array(gaps, 1):
        with pytest.raises(ValueError, match="`x` .* masked entries"):
            blockwise(total, x).compute(scheduler="sync")
    assert blockwise(total, da.from_array(gaps[:1], 1)).compute(scheduler="sync").tolist() == [3]
    with pytest.raises(TypeError, match="`x` .* timedelta64"):
        blockwise(total, da.zeros((2, 2), dtype="m8[s]"))


@pytest.mark.parametrize("target", ["numpy", "numba", "cuda"])
def test_arguments_that_a_doorway_does_not_convert(target):
    text = """
fn flagAt(m: Mask[N], i) ↦ m[i]
fn counted(m: Mask[N], n) ↦ loop s ≔ 0 for t < n do s + m[t]
fn followed(next: Index[N], n) ↦ loop s ≔ 0 for t < n do next[s]
"""
    module, at = hilbertc.loads(text, target=target), lazy([0, 1, 2, 3])
    assert_gives(blockwise(module.flag_at, [5, 0, 1, 0], at), [1.0, 0, 1, 0])
    assert_gives(blockwise(module.counted, [5, 0, 1], at), [0.0, 1, 1, 2])
    assert_gives(blockwise(module.followed, [2, 0, 1], at), [0.0, 2, 1, 0])
