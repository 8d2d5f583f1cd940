"""hilbertc.replay against TorchRL itself, and on torch tensors."""

import inspect

import numpy as np
import pytest
import replay_cases as cases
from replay_cases import assert_identical

from hilbertc import replay

WHY = "the comparison with TorchRL needs the `torchrl` extra: run `make torchrl`"
CASES = 200


@pytest.fixture(scope="module")
def torch():
    module = pytest.importorskip("torch", reason=WHY)
    # Other tests share these cores, and the tensors here are tiny.
    module.set_num_threads(1)
    return module


@pytest.fixture(scope="module")
def their_bounds(torch):
    return pytest.importorskip("torchrl.data", reason=WHY).find_start_stop_traj


@pytest.fixture(scope="module")
def their_stacks(torch):
    return pytest.importorskip("torchrl.envs.transforms.functional", reason=WHY).cat_frames


def tensors(torch, call):
    return {k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in call.items()}


def test_signatures(their_bounds, their_stacks):
    def outline(function):
        return [
            (x.name, x.kind, x.default) for x in inspect.signature(function).parameters.values()
        ]

    assert outline(replay.find_start_stop_traj) == outline(their_bounds)
    assert outline(replay.cat_frames) == outline(their_stacks)


@pytest.mark.parametrize("seed", range(3))
def test_bounds(torch, their_bounds, seed):
    rng = np.random.default_rng(seed)
    for _ in range(CASES):
        call = tensors(torch, cases.bounds_call(rng)[0])
        results = zip(replay.find_start_stop_traj(**call), their_bounds(**call), strict=True)
        for ours, theirs in results:
            assert_identical(ours.numpy(), theirs.numpy())


@pytest.mark.parametrize("seed", range(3))
def test_cat_frames(torch, their_stacks, seed):
    rng = np.random.default_rng(seed)
    for _ in range(CASES):
        call = tensors(torch, cases.stacks_call(rng))
        frames, mask = call["tensor"], call["done_mask"]
        ours = replay.cat_frames(**call)
        if mask is not None:
            call["done_mask"] = mask.contiguous().unsqueeze(-2)
        if frames.dtype in (torch.uint16, torch.uint32, torch.uint64):  # which torch cannot gather
            call["tensor"] = frames.long()
        theirs = their_stacks(**call)
        if call["padding"] == "same" or frames.is_floating_point() or frames.is_complex():
            assert theirs.dtype == call["tensor"].dtype
        assert_identical(ours.numpy(), theirs.to(frames.dtype).numpy())


def test_done_to_mask_gives_the_stacks_of_the_cat_frames_transform(torch, their_stacks):
    from tensordict import TensorDict
    from torchrl.envs.transforms import CatFrames

    rng = np.random.default_rng(0)
    for n in range(1, 10):
        frames, done = torch.tensor(rng.random((3, 7, 2))), torch.tensor(rng.random((3, 7)) < 0.3)
        data = {"frames": frames, ("next", "done"): done[..., None]}
        steps = TensorDict(data, [3, 7], names=[None, "time"])
        theirs = CatFrames(n, -1, in_keys=["frames"])(steps)["frames"]
        mask = replay.done_to_mask(done, n)
        assert torch.equal(replay.cat_frames(frames, n, -1, time_dim=-2, done_mask=mask), theirs)


def test_the_two_differences_that_the_manual_states(torch, their_stacks):
    frames = torch.tensor([[1], [2], [3]], dtype=torch.uint8)
    call = {"tensor": frames, "N": 3, "dim": -1, "time_dim": -2}
    assert their_stacks(**call, padding="constant").dtype == torch.float32
    assert replay.cat_frames(**call, padding="constant").dtype == torch.uint8
    call["done_mask"] = replay.done_to_mask(torch.tensor([False, True, False]), 3)
    right = [[1, 1, 1], [1, 1, 2], [3, 3, 3]]
    assert their_stacks(**call).tolist() != right
    assert replay.cat_frames(**call).tolist() == right


@pytest.mark.parametrize("padding", ["same", "constant"])
@pytest.mark.parametrize("dim", [-1, -2, -3])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_gradients_and_dtypes_that_numpy_lacks(torch, their_stacks, padding, dim, dtype):
    frames = torch.arange(24.0).reshape(4, 2, 3).to(getattr(torch, dtype)).requires_grad_()
    results = []
    for function in (replay.cat_frames, their_stacks):
        stacks = function(frames, 3, dim, time_dim=-3, padding=padding, padding_value=-2.5)
        results.append((stacks, *torch.autograd.grad(stacks.sum(), frames)))
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("padding", ["same", "constant"])
def test_frames_stay_on_their_device(torch, padding):
    frames, done = torch.empty(5, 2, device="meta"), torch.zeros(5, dtype=torch.bool)
    stacks = replay.cat_frames(frames, 3, -1, time_dim=-2, padding=padding)
    batch = replay.stacked_batch(frames, done, [4], 3, at_capacity=False, padding=padding)
    assert (stacks.is_meta, stacks.shape, batch.is_meta, batch.shape) == (1, (5, 6), 1, (1, 3, 2))


def test_a_minibatch_of_tensors(torch):
    frames = torch.arange(1, 5, dtype=torch.bfloat16)
    done, state = torch.tensor([[0], [1], [0], [0]]), {"at_capacity": True, "cursor": range(4)}
    rows = replay.sampled_slices(done, 2, torch.tensor([0.2, 0.7]), **state)
    torch.testing.assert_close(rows, torch.tensor([[0, 1], [2, 3]]))
    stacks = replay.stacked_batch(frames, done, rows[:, 1], 3, **state)
    torch.testing.assert_close(stacks, frames.new_tensor([[1, 1, 2], [3, 3, 4]]))
    with pytest.raises(ValueError, match="cannot hold the padding value"):
        replay.cat_frames(frames, 2, -1, padding="constant", padding_value=1e39)


def test_returns_of_tensors(torch):
    done, state = torch.tensor([[0], [1], [0], [0]]), {"at_capacity": True, "cursor": 2}
    for dtype in (torch.float32, torch.bfloat16):
        rewards = torch.tensor([[1], [2], [4], [8]], dtype=dtype)
        results = replay.step_returns(rewards, done, done, [3, 2], 3, torch.tensor(0.5), **state)
        expected = torch.tensor([9.0, 4.0]), torch.tensor([1, 2]), torch.tensor([0, 0.5])
        torch.testing.assert_close(results, expected)
    on_device = replay.step_returns(rewards.to("meta"), done, done, [3], 3, 0.5, **state)
    assert all(each.is_meta for each in on_device)
    with pytest.raises(TypeError, match="no derivative in `gamma`"):
        replay.step_returns(
            rewards, done, done, [3], 3, torch.ones((), requires_grad=True), **state
        )


def test_step_returns_are_those_of_multi_step(torch, their_stacks):
    from tensordict import TensorDict
    from torchrl.data import MultiStep

    rng = np.random.default_rng(0)
    lanes, steps = 3, 12
    ids = torch.cartesian_prod(torch.arange(lanes), torch.arange(steps)).flip(-1)
    for n in range(1, 7):
        rewards, done = torch.randn(lanes, steps, 1), torch.tensor(
            rng.random((lanes, steps, 1)) < 0.2
        )
        after = {"reward": rewards, "done": done, "row": ids[:, 0].view(lanes, steps)}
        theirs = MultiStep(0.9, n)(TensorDict({"next": after}, [lanes, steps])).reshape(-1)
        buffer = (each.transpose(0, 1) for each in (rewards, done, torch.zeros_like(done)))
        reward, last, discount = replay.step_returns(*buffer, ids, n, 0.9, at_capacity=False)
        torch.testing.assert_close(reward, theirs["next", "reward"][:, 0])
        torch.testing.assert_close(last[:, 0], theirs["next", "row"])
        torch.testing.assert_close(discount, theirs["gamma"])


@pytest.mark.parametrize("pad", [False, True])
def test_the_slices_are_those_that_slice_sampler_draws(torch, their_stacks, pad):
    """The sets are the same. The chances are not, as TorchRL picks an episode first."""
    from tensordict import TensorDict
    from torchrl.data import LazyTensorStorage, SliceSampler, TensorDictReplayBuffer

    torch.manual_seed(0)
    done = torch.zeros(2, 9, 1, dtype=torch.bool)
    done[0, [1, 5]] = done[1, [0, 6]] = True
    sampler = SliceSampler(slice_len=3, strict_length=not pad, pad_output=pad)
    buffer = TensorDictReplayBuffer(storage=LazyTensorStorage(100, ndim=2), sampler=sampler)
    buffer.extend(TensorDict({("next", "done"): done, "step": torch.arange(18).view(2, 9)}, [2, 9]))
    batch = buffer.sample(3 * 600)

    draws = torch.arange(100) / 100
    ours = replay.sampled_slices(done.transpose(0, 1), 3, draws, at_capacity=False, pad=pad)
    ids = ours[0] if pad else ours
    steps, theirs = ids[..., 1] * 9 + ids[..., 0], batch["step"].view(-1, 3)
    if pad:
        steps = torch.hstack([steps, ours[1]])
        theirs = torch.hstack([theirs, batch["collector", "mask"].view(-1, 3)])
    assert torch.equal(steps.unique(dim=0), theirs.unique(dim=0))


def test_priorities_of_tensors(torch):
    priorities = replay.Priorities(3, 1)
    errors = torch.tensor([[1.0], [3.0]], dtype=torch.bfloat16, requires_grad=True)
    priorities.update(torch.tensor([0, 2]), errors)
    results = priorities.sample(torch.tensor([0.2, 0.3]), torch.tensor(1.0))
    torch.testing.assert_close(results, (torch.tensor([0, 2]), torch.tensor([1, 1 / 3])))


def test_priorities_draw_as_prioritized_sampler_does(torch, their_stacks):
    from torchrl.data import PrioritizedSampler, TensorStorage
    from torchrl.data.replay_buffers.samplers import prioritized

    if prioritized.SumSegmentTreeFp64 is None:
        pytest.skip("TorchRL's C++ trees do not load under this torch; the benchmark compares them")
    rng, storage = np.random.default_rng(0), TensorStorage(torch.zeros(2000))
    ours = replay.Priorities(2000, 0.6)
    theirs = PrioritizedSampler(2000, 0.6, 0.4, eps=0, dtype=torch.float64)
    for seed, ids in enumerate([np.arange(2000), *rng.integers(2000, size=(5, 300))]):
        change = torch.tensor(ids), torch.tensor(rng.exponential(size=len(ids)))
        ours.update(*change)
        theirs.update_priority(*change, storage=storage)
        np.random.seed(seed)  # their draws come from there
        drawn, found = theirs.sample(storage, 100)
        draws = torch.tensor(np.random.RandomState(seed).random_sample(100))
        torch.testing.assert_close(ours.sample(draws, 0.4), (drawn, found["priority_weight"]))
