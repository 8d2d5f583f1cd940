"""Calls of a generated program, each with the outcome that the reference gives it."""

import itertools
from dataclasses import dataclass

import numpy as np

from fuzz import reference
from fuzz.reference import Raises, Unspecified

_ORDINARY = {
    "value": [0, 1, 2, -1, 0.5, 3, -2, 1.5, 4, -0.25, 5, 1, 0],
    "index": [0, 0, 1, 1, 2, 3],
    "count": [0, 1, 2, 3, 4, 6],
    "weights": [0, 0, 0, 0.25, 0.5, 0.125, 0.75],
    "mask": [0, 1, 1],
}
_AWKWARD = {
    "value": [0.0, -0.0, np.inf, -np.inf, np.nan],
    "index": [-1, 0.5, 7, -0.0, np.nan, np.inf, -np.inf, 1e300, 2.0**63],
    "count": [-1, 1.5, np.nan, -0.0],
    "weights": [-0.25, 1, np.nan, np.inf, -np.inf, -0.0],
    "mask": [0.5, -2, np.inf, -0.0],
}
_VARIANTS = 3
_SMOOTH_TRIALS = [([2, 3], 0.0, [(), (5,)]), ([1, 2, 3, 4], 0.0, [()]), ([0, 1, 2], 0.0, [()])]


@dataclass(frozen=True)
class Call:
    """`expected` is a tuple of arrays, or the `Raises` that the reference gave.

    If it `misses`, some index is no position, which is an error unless the read is dropped.
    """

    arguments: list
    expected: object
    sizes: dict
    batch: tuple
    misses: bool


def calls(program, large=False):
    """Return single and batched calls, on three sets of small sizes and perhaps a large one."""
    found, streams = [], iter(np.random.SeedSequence(program.seed).spawn(4))
    trials = [
        ([2, 3, 4], 0.0, [(), (3,), (300,) if large else (7,)]),
        ([0, 1, 2, 3, 5], 0.2, [(), (2, 3), [(0,), (1,), (2, 0), (21,)][program.seed % 4]]),
        ([1, 2, 3], 0.5, [(), (3,)]),
        *[([9, 17, 18, 33], 0.01, [(), (19,)])] * large,
    ]
    for lengths, awkward, batches in _SMOOTH_TRIALS if program.is_smooth else trials:
        rng = np.random.default_rng(next(streams))
        n, m = map(int, rng.choice(lengths, 2))
        if n > 5:
            n, m = [(n, 3), (2, n)][rng.integers(2) * ("M" in program.text)]
        pool = _Pool(program, {"N": n, "M": m, "L": n + 1}, awkward, rng)
        for batch in batches:
            try:
                found.append(pool.call(batch if program.parameters else ()))
            except Unspecified:
                continue
    return found


class _Pool:
    """A few values for each parameter, from which instances are put together."""

    def __init__(self, program, sizes, awkward, rng):
        self._program, self._sizes, self._rng = program, sizes, rng
        self._outcomes, self._misses = {}, {}
        self._values = []
        for parameter in program.parameters:
            shape = [sizes.get(size, size) for size in parameter.shape]
            if parameter.role == "short":
                shape = [1 if rng.random() < 0.6 else size for size in shape]
            role = parameter.role if parameter.role in _ORDINARY else "value"
            shape = (_VARIANTS, *shape)
            odd = rng.random(shape) < (awkward / 3 if role in ("count", "index") else awkward)
            fresh = np.where(odd, *(rng.choice(x[role], shape) for x in (_AWKWARD, _ORDINARY)))
            if program.is_smooth and role in ("value", "weights"):
                self._values.append(rng.uniform(-1.5 if role == "value" else 0, 1.5, shape))
                continue
            twins = [
                values
                for values, other in zip(self._values, program.parameters, strict=False)
                if values.shape == shape and other.role == parameter.role
            ]
            self._values.append(twins[0] if twins and rng.random() < 0.25 else fresh)

    def call(self, batch):
        choices = [self._choices(batch) for _ in self._values]
        if batch and np.broadcast_shapes(*(x.shape for x in choices)) != batch:
            choices[self._rng.integers(len(choices))] = np.indices(batch).sum(0) % _VARIANTS
        if 0 in batch:
            # With no instance to run, a length that the data decide is worked out from zeros.
            if "range(" in self._program.text or "nonzero(" in self._program.text:
                raise Unspecified
            choices = [each * 0 for each in choices]
        along = (
            x for x, y in zip(self._values, choices, strict=True) if y.shape[-1:] == batch[-1:]
        )
        if batch and all(x.shape[1:] == (1,) for x in along):
            # A doorway refuses [T, 1] as a batch of vectors, unless another axis says it is meant.
            batch, choices = (*batch, 1), [x[..., None] if x.ndim else x for x in choices]
        arguments, made = [], {}
        for values, choice in zip(self._values, choices, strict=True):
            key = (id(values), choice.shape, choice.tobytes())  # twins are passed as one array
            arguments.append(made.setdefault(key, self._disguised(values[choice])))
        instances = list(np.broadcast(*choices, 0, 0)) if len(choices) < 60 else []
        outcomes = [self._outcome(each[:-2]) for each in instances]
        misses = not outcomes or any(self._misses[each[:-2]] for each in instances)
        if failure := next((x for x in outcomes if isinstance(x, Raises)), None):
            return Call(arguments, Raises() if batch else failure, self._sizes, batch, misses)
        sample = outcomes[0] if outcomes else self._outcome((0,) * len(choices))
        if isinstance(sample, Raises):
            raise Unspecified
        expected = tuple(
            np.reshape([each[at] for each in outcomes], batch + np.shape(result))
            for at, result in enumerate(sample)
        )
        return Call(arguments, expected, self._sizes, batch, misses)

    def _choices(self, batch):
        """Say which value a parameter has in each instance. It may lack axes, or have 1 for one."""
        shape = [size if self._rng.random() < 0.75 else 1 for size in batch]
        shape = shape[self._rng.integers(len(batch) + 1) :]
        return np.indices(shape).sum(0) % _VARIANTS if shape else np.zeros((), int)

    def _disguised(self, array):
        array, form = np.array(array), self._rng.integers(8)
        if form == 0 and np.all(np.abs(array) < 100) and np.all(array % 1 == 0):
            return array.astype(np.int8)
        if form == 1 and array.ndim:
            return np.asfortranarray(array)
        if form == 2 and array.ndim:
            return array[..., ::-1].copy()[..., ::-1]
        array.flags.writeable = form != 3
        return array

    def _outcome(self, choice):
        if choice not in self._outcomes:
            self._misses[choice] = misses = []
            env = self._sizes | {"misses": misses, "steps": itertools.count()}
            for x, values, at in zip(self._program.parameters, self._values, choice, strict=True):
                env[x.text] = np.asarray(
                    values[at] != 0 if x.is_mask else values[at], None if x.is_mask else float
                )
            try:
                is_smooth = self._program.is_smooth
                with reference.approximately() if is_smooth else np.errstate(all="ignore"):
                    outcome = self._program.body.run(env)
                self._outcomes[choice] = outcome if isinstance(outcome, tuple) else (outcome,)
            except Raises as failure:
                self._outcomes[choice] = failure
        return self._outcomes[choice]
