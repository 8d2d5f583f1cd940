"""Seeded random arguments for hilbertc.replay, shared by the plain-loop and the TorchRL tests."""

import numpy as np

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]

# Some random shapes end in 1, and mean it.


def pick(rng, items):
    return items[rng.integers(len(items))]


def sizes(rng, most_axes):
    return tuple(rng.integers(1, 4, rng.integers(most_axes + 1)).tolist())


def laid_out(rng, array):
    """Return an equal array, often with unusual strides."""
    wide = np.repeat(array, 2, -1)[..., ::2]
    return pick(rng, [array, array, np.asfortranarray(array), wide])


def flags(rng, shape):
    return laid_out(rng, rng.random(shape) < pick(rng, [0, 0.05, 0.3, 0.7, 1]))


def frames(rng, shape):
    dtype = pick(rng, DTYPES)
    return laid_out(rng, rng.integers(0, 2 if dtype == "?" else 100, shape).astype(dtype))


def cursor(rng, rows):
    """Return a cursor in one of its forms, and the row that it means."""
    row = int(rng.integers(rows))
    forms = [row, row - rows, np.int32(row), range(row + 1), np.array(row), np.array([0, row])]
    return (None, None) if rng.random() < 0.3 else (pick(rng, forms), row)


def padding(rng, dtype):
    value = pick(rng, [0.0, 1] if dtype == "?" else [0.0, 101, 127.0])
    return {"padding": pick(rng, ["same", "constant"]), "padding_value": value}


def bounds_call(rng):
    """Return arguments for `find_start_stop_traj`, and the row under the cursor."""
    shape = (int(rng.integers(1, 12)), *sizes(rng, 3))
    given, row = cursor(rng, shape[0])
    ids = (flags(rng, shape).cumsum(0) % 3).astype(pick(rng, DTYPES))
    signal = pick(rng, [{"end": flags(rng, shape)}, {"trajectory": laid_out(rng, ids)}])
    return {**signal, "at_capacity": rng.random() < 0.7, "cursor": given}, row


def records(rng, steps):
    """Return a shape [*batch, T]. Records of one step need the axis that says they are meant."""
    return (*sizes(rng, 3), *[1] * (steps == 1), steps)


def stacks_call(rng):
    """Return arguments for `cat_frames`. A mask is any flags at all, shaped [*batch, T, N]."""
    n = int(rng.integers(1, 9))
    steps = records(rng, int(rng.integers(1, 7)) + pick(rng, [0, 2 * n - 1]))
    tensor = frames(rng, steps + (frame := sizes(rng, 3)))
    return {
        "tensor": tensor,
        "N": n,
        "dim": -pick(rng, [len(frame) or 1, int(rng.integers(1, tensor.ndim + 1))]),
        "time_dim": -1 - len(frame),
        "done_mask": flags(rng, (*steps, n)) if rng.random() < 0.6 else None,
        **padding(rng, tensor.dtype),
    }


def assert_identical(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)
