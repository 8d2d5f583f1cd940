"""Prioritised replay. Users' pickles name this module, so it must keep its name.

Prelude.Replay describes the tree and works out its entries. They are stored here, in place.
"""

import math
import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._recording import as_one_step, uncompiled
from hilbertc.replay._rings import as_ids, ids_in, steps_of
from hilbertc.replay._tensors import Tensor, in_precision_of, like

# Each level of the tree costs some calls of NumPy, so a wide, shallow tree is the quicker.
_BRANCHES = 32
# A learner makes several updates between draws, and they can all climb the tree together.
_MOST_CHANGES_WAITING = 512

# Neither a thread that draws minibatches ahead nor a forked child may see half of an update.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Priorities:
    """A priority for each row of a buffer, and draws in proportion to their powers.

    Every priority starts at 0, and such a row is never drawn. Both methods take logarithmic time.

    Args:
        size: the rows of the buffer. For parallel environments it is `(rows, lanes)`, and an id is
            a pair (row, lane).
        alpha: the power. With 0, all rows of positive priority are equally likely.
    """

    @uncompiled
    def __init__(self, size: int | tuple[int, ...], alpha: float) -> None:
        sizes = size if isinstance(size, tuple | list) else [size]
        self._shape = tuple(_arguments.count(each, "size") for each in sizes)
        self._steps = steps_of(self._shape, "size")
        self._alpha = _arguments.real(alpha, "alpha")
        if not 0 <= self._alpha < math.inf:
            raise ValueError(f"`alpha` must be finite and at least 0, not {alpha}")
        nodes, self._first_leaf = map(int, _generated.tree(math.prod(self._steps), _BRANCHES))
        self._sums = np.zeros((nodes, _BRANCHES))
        self._lightest = np.full((nodes, _BRANCHES), np.inf)
        self._changed: list[NDArray[np.int64]] = []
        self._changed_count = 0

    @property
    def size(self) -> int | tuple[int, ...]:
        return self._shape if len(self._shape) > 1 else self._shape[0]

    @property
    def alpha(self) -> float:
        return self._alpha

    @uncompiled
    def update(self, ids: Tensor, priorities: Tensor) -> None:
        """Set the priorities of some rows. A call that raises changes nothing.

        Args:
            ids: a row, or any array of them. Of a row that is given twice, the last counts.
            priorities: finite numbers from 0 up, one for each id or one for all.
        """
        as_one_step("Priorities.update", self._update, ids, priorities)

    @uncompiled
    def sample(self, draws: Tensor, beta: float) -> tuple[Tensor, Tensor]:
        """Return an id and its importance weight for each draw.

        Args:
            draws: uniform numbers in [0, 1).
            beta: how much of the bias the weights undo, from 0 for none to 1 for all.

        Returns:
            int64 ids, and the weights (least chance of any row that can be drawn / this row's
            chance) ** beta. They are float32 if the draws are, and otherwise float64.
        """
        ids, weights = as_one_step("Priorities.sample", self._sample, draws, beta)
        return like(ids, draws), like(weights, draws)

    def __repr__(self) -> str:
        return f"Priorities({self.size}, alpha={self._alpha})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep just the masses, so that a pickle does not depend on the tree's shape."""
        with _lock:
            leaves = self._sums.reshape(-1)[self._first_leaf - 1 :]
            masses = leaves[: math.prod(self._steps)].copy()
        return type(self), (self.size, self._alpha), {"masses": masses}

    def __setstate__(self, state: dict[str, NDArray[np.float64]]) -> None:
        self._store(np.arange(len(state["masses"])), state["masses"])

    def _update(self, ids: Tensor, priorities: Tensor) -> tuple[()]:
        rows, lanes, layout = ids_in(self._steps, ids)
        given = _arguments.numbers(priorities, "priorities")
        if given.shape not in (layout, (*layout, 1), (), (1,)):
            raise ValueError(
                f"`priorities` must be one number, or one for each id, {layout},"
                f" but its shape is {given.shape}"
            )
        sizes = self._steps[0], math.prod(self._steps[1:])
        numbers, masses = _generated.leaves(rows, lanes, given.reshape(-1), self._alpha, *sizes)
        self._store(numbers, masses)
        return ()

    def _store(self, numbers: NDArray[np.int64], masses: NDArray[np.float64]) -> None:
        leaves = numbers + self._first_leaf
        with _lock:
            self._changed.append(leaves)
            self._changed_count += max(len(leaves), 1)
            self._sums.put(leaves - 1, masses)  # in order, so the last of a repeated id stays
            if self._changed_count > _MOST_CHANGES_WAITING:
                self._add_up()

    def _add_up(self) -> None:
        """Bring the tree into line with its leaves. After Ctrl-C this can begin again."""
        if not self._changed:
            return
        nodes = np.sort(np.concatenate(self._changed))
        masses = self._sums.take(nodes - 1)
        self._lightest.put(nodes - 1, np.where(masses > 0, masses, np.inf))
        while len(nodes) and nodes[0] > _BRANCHES:  # the root has no entry of its own
            nodes, sums, least = _generated.parents(self._sums, self._lightest, nodes)
            self._sums.put(nodes - 1, sums)
            self._lightest.put(nodes - 1, least)
        self._changed, self._changed_count = [], 0

    def _sample(self, draws: Tensor, beta: float) -> tuple[NDArray[np.int64], NDArray[Any]]:
        uniforms, power = _arguments.vector(draws, "draws"), _arguments.real(beta, "beta")
        with _lock:
            self._add_up()
            numbers, weights = _generated.prioritised(self._sums, self._lightest, uniforms, power)
        return as_ids(np.unravel_index(numbers, self._steps)), in_precision_of(uniforms, weights)
