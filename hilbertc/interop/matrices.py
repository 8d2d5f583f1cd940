"""Transition matrices, as pymdptoolbox and quantecon keep them. SciPy is never imported."""

from typing import Any

import numpy as np

from hilbertc.interop.outcomes import Outcomes, refuse_masked, world_of
from hilbertc.interop.world import Array, Integers, World


def from_matrices(p: Any, r: Any) -> World:
    """Read one S × S matrix for each action, dense or from `scipy.sparse`, and the rewards.

    `r` is [S], [S, A], or shaped as `p`. A reward of -inf forbids an action, whose row is then
    ignored. Raises `ValueError` if the shapes do not fit, or if another row is no distribution.
    """
    matrices = _square_matrices(p)
    states, actions = matrices[0].shape[0], len(matrices)
    parts = []
    for a, (matrix, pay) in enumerate(zip(matrices, _rewards(r, states, actions), strict=True)):
        s, t, chance = _entries(matrix)
        reward = pay[s] if pay.ndim == 1 else _cells(pay, s, t, chance)
        parts.append((s, np.full(len(s), a), chance, t, reward, np.zeros(len(s), bool)))
    outcomes = Outcomes._make(map(np.concatenate, zip(*parts, strict=True)))
    return world_of("from_matrices", outcomes, list(range(states)), list(range(actions)))


def from_quantecon(ddp: Any) -> World:
    """Read a `DiscreteDP`, in product form or as pairs of state and action.

    Its `beta` is no part of a world: pass that to the solver as gamma. `DiscreteDP` itself drops
    the mask of an array that it is given, so fill a masked `R` with -inf before building one.
    """
    if not all(hasattr(ddp, name) for name in ("R", "Q", "s_indices", "a_indices")):
        raise TypeError(f"from_quantecon: expected a DiscreteDP, not {type(ddp).__name__}")
    for name in ("R", "Q"):
        refuse_masked("from_quantecon", f"`{name}`", getattr(ddp, name))
    rewards, states = np.asarray(ddp.R, float), ddp.Q.shape[-1]
    if ddp.s_indices is None:
        s, a = np.indices(rewards.shape).reshape(2, -1)
        matrix = np.reshape(ddp.Q, (-1, states))
    else:
        s, a, matrix = (
            np.asarray(ddp.s_indices, np.int64),
            np.asarray(ddp.a_indices, np.int64),
            ddp.Q,
        )
    pair, t, chance = _entries(matrix)
    reward = rewards.ravel()[pair]
    outcomes = Outcomes(s[pair], a[pair], chance, t, reward, np.zeros(len(pair), bool))
    return world_of("from_quantecon", outcomes, list(range(states)), list(range(a.max() + 1)))


def _is_sparse(x: Any) -> bool:
    return hasattr(x, "tocoo")


def _matrix(x: Any, name: str) -> Any:
    refuse_masked("from_matrices", f"`{name}`", x)
    try:
        matrix = x if _is_sparse(x) else np.asarray(x)
        if matrix.dtype.kind == "c":
            raise TypeError("they are complex")
        return matrix.astype(float, copy=False)
    except (TypeError, ValueError) as failure:
        raise ValueError(f"from_matrices: `{name}` must hold real numbers: {failure}") from None


def _square_matrices(p: Any) -> list[Any]:
    wanted = "from_matrices: `p` must be one S × S matrix for each action"
    if _is_sparse(p) and p.ndim == 2:
        raise ValueError(f"{wanted}, but is a single matrix; pass a list of them")
    if not np.iterable(p) or hasattr(p, "keys"):
        raise TypeError(f"{wanted}, in a list or an array, not {type(p).__name__}")
    matrices = [_matrix(each, f"p[{a}]") for a, each in enumerate(p)]
    if not matrices:
        raise ValueError(f"{wanted}, but has none")
    for a, matrix in enumerate(matrices):
        if not matrix.ndim or not matrix.shape[0] or matrix.shape != matrices[0].shape[-1:] * 2:
            swapped = matrix.ndim == 2 and matrix.shape[1] == len(matrices)
            hint = "; if its axes are [S, A, S], pass p.transpose(1, 0, 2)" if swapped else ""
            raise ValueError(f"{wanted}, but p[{a}] has shape {matrix.shape}{hint}")
    return matrices


def _rewards(r: Any, states: int, actions: int) -> list[Any]:
    """Return, for each action, a vector [S] or a matrix [S, S]."""
    if not _is_sparse(r) and np.iterable(r) and any(map(_is_sparse, r)):
        each_action = [_matrix(each, f"r[{a}]") for a, each in enumerate(r)]
        shapes = [each.shape for each in each_action]
        if shapes == [(states, states)] * actions:
            return each_action
        given = f"has matrices of shapes {shapes}"
    else:
        table = _matrix(r.toarray() if _is_sparse(r) else r, "r")
        if table.shape == (states,):
            return [table] * actions
        if table.shape == (states, actions):
            return list(table.T)
        if table.shape == (actions, states, states):
            return list(table)
        given = f"has shape {table.shape}"
    raise ValueError(
        f"from_matrices: `r` must be [S], [S, A] or [A, S, S], where S = {states} and"
        f" A = {actions}, but {given}"
    )


def _entries(matrix: Any) -> tuple[Integers, Integers, Array]:
    """Return the row, column and value of each entry that is not 0, in order.

    An empty row gives one entry of 0, so that it is checked like any other.
    """
    if _is_sparse(matrix):
        tidy = matrix.tocsr(copy=True).astype(float, copy=False)
        tidy.sum_duplicates()
        tidy.eliminate_zeros()
        rows = np.arange(tidy.shape[0]).repeat(np.diff(tidy.indptr))
        columns, values = tidy.indices.astype(np.int64), tidy.data
    else:
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns].astype(float)
    empty = np.flatnonzero(np.bincount(rows, minlength=matrix.shape[0]) == 0)
    at = rows.searchsorted(empty)
    return np.insert(rows, at, empty), np.insert(columns, at, 0), np.insert(values, at, 0)


def _cells(pay: Any, s: Integers, t: Integers, chance: Array) -> Array:
    """Return the reward of each entry. That of an empty row is the row's least."""
    if _is_sparse(pay):
        rewards, least = np.asarray(pay.tocsr()[s, t]).ravel(), pay.tocsr().min(1).toarray().ravel()
    else:
        rewards, least = pay[s, t], pay.min(1)
    return np.where(chance == 0, least[s], rewards)
