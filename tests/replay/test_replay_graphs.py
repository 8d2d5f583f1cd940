"""hilbertc.replay while torch traces, compiles, exports, maps or differentiates its caller."""

import io
from functools import partial

import numpy as np
import pytest
import replay_cases as cases
from replay_cases import assert_identical

from hilbertc import replay

torch = pytest.importorskip("torch", reason="this needs the `torchrl` extra: run `make torchrl`")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, first, second):
        return self.function(first, second)


def traced(function, example):
    return torch.jit.trace(function, example, check_trace=False)


def compiled(function, example, **options):
    torch.compiler.reset()
    result = torch.compile(function, backend="eager", **options)
    result(*example)
    return result


def exported(function, example, **options):
    return torch.export.export(Calling(function), example, **options).module()


def made_fx(function, example):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(function)(*example)


def mapped(function, example):
    """Run the arguments as the second instance of a batch, and the example as the first."""

    def run(*arguments):
        both = [torch.stack(pair, -1) for pair in zip(example, arguments, strict=True)]
        return torch.vmap(function, -1)(*both)[1]

    return run


STANDALONE = {
    "trace": traced,
    "compile": partial(compiled, fullgraph=True),
    "export": exported,
    "strict export": partial(exported, strict=True),
    "make_fx": made_fx,
    "vmap": mapped,
}


def record(seed, lanes=2, steps=6):
    rng = np.random.default_rng(seed)
    frames, done = rng.random((lanes, steps, 2)), rng.random((lanes, steps)) < 0.3
    return torch.tensor(frames), torch.tensor(done)


def four_stacks(frames, done):
    """Both paddings, with and without a mask."""
    stack = partial(replay.cat_frames, frames, 3, -1, time_dim=-2, padding_value=-2.5)
    masks = None, replay.done_to_mask(done, 3)
    return torch.stack([stack(padding=p, done_mask=m) for p in ("same", "constant") for m in masks])


@pytest.mark.parametrize("way", STANDALONE)
@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
def test_stacks_follow_new_frames_and_flags(way):
    assert torch.equal(STANDALONE[way](four_stacks, record(0))(*record(1)), four_stacks(*record(1)))


@pytest.mark.parametrize("way", STANDALONE)
@pytest.mark.parametrize("name", ["done", "done_mask"])
def test_a_graph_refuses_a_flag_that_is_nan(way, name):
    def stacked(frames, flags):
        mask = replay.done_to_mask(flags, 3) if name == "done" else flags
        return replay.cat_frames(frames, 3, -1, time_dim=-2, done_mask=mask)

    frames, done = record(0)
    flags = (done if name == "done" else replay.done_to_mask(done, 3)).float()
    graph = STANDALONE[way](stacked, (frames, flags))
    assert torch.equal(graph(frames, flags), stacked(frames, flags))
    with pytest.raises((RuntimeError, torch.jit.Error), match=f"`{name}` holds NaN"):
        graph(frames, flags.index_fill(1, torch.tensor(2), np.nan))


def test_a_saved_graph_serves_other_lengths_and_batches():
    file = io.BytesIO()
    torch.jit.save(traced(four_stacks, record(0)), file)
    file.seek(0)
    sizes = {0: torch.export.Dim("lanes"), 1: torch.export.Dim("steps")}
    program = exported(four_stacks, record(0), dynamic_shapes=(sizes, sizes))
    other = record(1, lanes=5, steps=9)
    for graph in (torch.jit.load(file), program):
        assert torch.equal(graph(*other), four_stacks(*other))


def test_graphs_agree_with_plain_calls_on_any_case():
    rng = np.random.default_rng(0)
    for _ in range(200):
        call = cases.stacks_call(rng)
        expected = replay.cat_frames(**call)
        frames = torch.from_numpy(call.pop("tensor"))
        assert_identical(torch.vmap(replay.cat_frames)(frames[None], **call)[0].numpy(), expected)
        done, n = cases.flags(rng, (2, frames.shape[0] + 1)), call["N"]
        masks = torch.vmap(replay.done_to_mask)(torch.from_numpy(done), N=n)
        assert_identical(masks.numpy(), replay.done_to_mask(done, n))


def test_a_graph_checks_the_padding_value():
    stack = partial(torch.vmap(replay.cat_frames), N=2, dim=-1, padding="constant")
    frames = torch.zeros(2, 3, dtype=torch.uint8)
    for value in (-1, 0.5, 256, np.nan):
        with pytest.raises(ValueError, match="uint8 cannot hold the padding value"):
            stack(frames, padding_value=value)
    with pytest.raises(TypeError, match="must be a Python number"):
        stack(frames, padding_value=torch.tensor(1))


def minibatch(frames, done):
    ids, state = torch.tensor([5, 0, 3]), {"at_capacity": True, "cursor": 2}
    padding = {"padding": "constant", "padding_value": 0.0}
    return replay.stacked_batch(frames[0], done[0], ids, 3, **state, **padding)


def plain_stacks(frames, done):
    mask = replay.done_to_mask(done, 3)
    return replay.cat_frames(frames, 3, -1, time_dim=-2, done_mask=mask)


def lane_stacks(frames, done):
    ids = torch.tensor([[5, 1], [0, 0]])
    return replay.stacked_batch(frames.transpose(0, 1), done.T, ids, 3, at_capacity=True)


def returns(frames, done):
    ids, rewards = torch.tensor([[5, 1], [0, 0]]), frames[..., 0].T
    return replay.step_returns(rewards, done.T, done.T, ids, 3, 0.5, at_capacity=True)[0]


@pytest.mark.parametrize("function", [plain_stacks, minibatch, lane_stacks, returns])
def test_derivatives(function):
    """Each is linear in the frames, so it treats a tangent as it does them."""
    (frames, done), (tangent, _) = record(0), record(1)
    of_frames, expected = partial(function, done=done), function(tangent, done)
    assert torch.equal(torch.func.jvp(of_frames, (frames,), (tangent,))[1], expected)
    dual = torch.autograd.forward_ad
    with dual.dual_level():
        result = of_frames(dual.make_dual(frames, tangent))
        assert torch.equal(dual.unpack_dual(result).tangent, expected)
    for jacobian in (torch.func.jacrev, torch.func.jacfwd):
        along = (jacobian(of_frames)(frames) * tangent).sum((-3, -2, -1))
        torch.testing.assert_close(along, expected, rtol=1e-14, atol=0)


def slices(frames, done):
    return replay.sampled_slices(done[0], 2, frames[0, :, 0], at_capacity=True)


def longest(frames, done):
    done = torch.arange(6) == frames[0, :5, 0].argmax()
    return replay.find_start_stop_traj(end=done, at_capacity=False)[2]


def frames_of_an_array(frames, done):
    cursor = frames[0, :, 0].argmax()
    return replay.stacked_batch(np.arange(6), done[0], range(6), 3, at_capacity=True, cursor=cursor)


def prioritised(frames, done):
    priorities = replay.Priorities(3, 1)
    priorities.update(range(3), [1, 2, 3])
    return priorities.sample(frames[0, :, 0], 1)[1]


SEARCHES = [minibatch, lane_stacks, returns, slices, longest, frames_of_an_array, prioritised]


@pytest.mark.filterwarnings("ignore:torch.(tensor|from_numpy) results are registered")
@pytest.mark.filterwarnings("error:Dynamo")
@pytest.mark.parametrize("way", [traced, compiled, mapped])
@pytest.mark.parametrize("function", SEARCHES)
def test_searches_follow_new_arguments(function, way):
    assert not torch.equal(function(*record(0)), function(*record(1)))
    assert torch.equal(way(function, record(0))(*record(1)), function(*record(1)))


@pytest.mark.parametrize("way", [exported, made_fx])
@pytest.mark.parametrize("function", SEARCHES)
def test_a_search_is_not_exported_as_a_constant(function, way):
    with pytest.raises(RuntimeError, match="call it outside the graph"):
        way(function, record(0))


def test_instances_with_different_numbers_of_episodes_are_refused():
    bounds = torch.vmap(lambda done: replay.find_start_stop_traj(end=done, at_capacity=False))
    with pytest.raises(ValueError, match="`find_start_stop_traj` must have one shape"):
        bounds(torch.tensor([[0, 0], [1, 0]]))
