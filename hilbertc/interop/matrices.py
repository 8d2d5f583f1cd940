"""Transition matrices, as pymdptoolbox and quantecon keep them. SciPy is never imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hilbertc.interop.foreign import headings_of, is_pandas
from hilbertc.interop.labels import Labels, arranged, labels_of
from hilbertc.interop.names import as_number
from hilbertc.interop.outcomes import Outcomes, refuse_masked, without_rounding, world_of
from hilbertc.interop.world import Array, Integers, World

_WANTED = "from_matrices: `p` must be one S × S matrix for each action"


def from_matrices(p: Any, r: Any) -> World:
    """Read one S × S matrix for each action, dense or from `scipy.sparse`, and the rewards.

    `r` is [S], [S, A], or shaped as `p`. A reward of -inf forbids an action, whose row is then
    ignored. Whatever has labels, as DataFrames, Series and mappings do, is read by them, and they
    name the states and actions. Raises `ValueError` if the shapes or labels do not fit, or if
    another row is no distribution.
    """
    p = _each_action(p)
    states, actions = _names(p, r)
    matrices = _square_matrices(arranged(p, [actions, states, states], "from_matrices: p"))
    states = states or list(range(matrices[0].shape[0]))
    actions = actions or list(range(len(matrices)))
    rewards = _rewards(_arranged_rewards(r, states, actions), len(states), len(actions))
    parts = []
    for a, (matrix, pay) in enumerate(zip(matrices, rewards, strict=True)):
        s, t, chance = _entries(matrix)
        reward = pay[s] if pay.ndim == 1 else _cells(pay, s, t, chance)
        parts.append((s, np.full(len(s), a), chance, t, reward, np.zeros(len(s), bool)))
    outcomes = Outcomes._make(map(np.concatenate, zip(*parts, strict=True)))
    return world_of("from_matrices", outcomes, states, actions)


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
    pair, t, chance = _entries(_matrix(matrix, "Q", "from_quantecon"))
    reward = rewards.ravel()[pair]
    outcomes = Outcomes(s[pair], a[pair], chance, t, reward, np.zeros(len(pair), bool))
    return world_of("from_quantecon", outcomes, list(range(states)), list(range(a.max() + 1)))


def _is_sparse(x: Any) -> bool:
    return hasattr(x, "tocoo")


def _matrix(x: Any, name: str, importer: str = "from_matrices") -> Any:
    """Return an array of floats, or a sparse matrix that is ours alone.

    SciPy sorts a matrix in place even to read it, which spoils any other that shares its indices.
    """
    refuse_masked(importer, f"`{name}`", x)
    try:
        matrix = x.tocsr(copy=True) if _is_sparse(x) else np.asarray(x)
        if matrix.dtype.kind == "c":
            raise TypeError("they are complex")
        return matrix.astype(float, copy=False)
    except (TypeError, ValueError) as failure:
        raise ValueError(f"{importer}: `{name}` must hold real numbers: {failure}") from None


def _each_action(p: Any) -> Any:
    """Return a list of the matrices, or a mapping or Series of them by action."""
    is_frame = headings_of(p) is not None or (is_pandas(p) and p.ndim == 2)
    if is_frame or (_is_sparse(p) and p.ndim == 2):
        raise ValueError(f"{_WANTED}, but is a single matrix; pass a list of them")
    if not np.iterable(p):
        raise TypeError(f"{_WANTED}, in a list, a mapping or an array, not {type(p).__name__}")
    return p if hasattr(p, "items") and not _is_sparse(p) else list(p)


def _names(p: Any, r: Any) -> tuple[Labels, Labels]:
    """Return the labels of the states and of the actions, from `p` if it has them, or else `r`."""
    actions, rows, columns = [*labels_of(p), None, None][:3]
    first = next((x for _, x in p.items()) if hasattr(p, "items") else iter(p), None)
    first_rows = [*labels_of(first), None][0]
    outer, inner = [*labels_of(r), None, None][:2]
    r_actions, r_states = (outer, inner) if _is_by_action(r) else (inner, outer)
    if _is_by_action(r) and isinstance(r, Mapping) and not actions:
        raise ValueError("from_matrices: `r` is a mapping by action, so `p` must be one too")
    states = first_rows or _unless_positions(rows or columns or r_states)
    if actions and r_states and set(r_states) == set(actions) != set(rows or columns or ()):
        raise ValueError("from_matrices: `r` is indexed by action, but must be [S] or [S, A]")
    return states, actions or _unless_positions(r_actions)


def _is_by_action(r: Any) -> bool:
    """Say whether rewards are shaped as `p`, or are a mapping of one vector for each action."""
    return len(labels_of(r)) == 3 or (
        isinstance(r, Mapping) and not _is_sparse(r) and len(labels_of(r)) == 2
    )


def _arranged_rewards(r: Any, states: list[Any], actions: list[Any]) -> Any:
    if not _is_by_action(r):
        return arranged(r, [states, actions], "from_matrices: r")
    each_action = arranged(r, [actions, states, states], "from_matrices: r")
    return each_action if len(labels_of(r)) == 3 else _matrix(each_action, "r").T


def _unless_positions(labels: Labels) -> Labels:
    """Labels that are 0, 1, … in some order stand for those positions of the other axes."""
    positions = list(range(len(labels or ())))
    return positions if labels and set(map(as_number, labels)) == set(positions) else labels


def _square_matrices(p: Any) -> list[Any]:
    matrices = [_matrix(each, f"p[{a}]") for a, each in enumerate(p)]
    if not matrices:
        raise ValueError(f"{_WANTED}, but has none")
    for a, matrix in enumerate(matrices):
        if not matrix.ndim or not matrix.shape[0] or matrix.shape != matrices[0].shape[-1:] * 2:
            swapped = matrix.ndim == 2 and matrix.shape[1] == len(matrices)
            hint = "; if its axes are [S, A, S], pass p.transpose(1, 0, 2)" if swapped else ""
            raise ValueError(f"{_WANTED}, but p[{a}] has shape {matrix.shape}{hint}")
    return matrices


def _has_sparse_items(r: Any) -> bool:
    is_listed = isinstance(r, list | tuple) or (isinstance(r, np.ndarray) and r.dtype == object)
    return is_listed and np.iterable(r) and any(map(_is_sparse, r))


def _rewards(r: Any, states: int, actions: int) -> list[Any]:
    """Return, for each action, a vector [S] or a matrix [S, S]."""
    if _has_sparse_items(r):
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
        matrix.sum_duplicates()
        rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        columns, values = matrix.indices.astype(np.int64), matrix.data
    else:
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns]
    values = without_rounding(values)
    if not (happens := values != 0).all():
        rows, columns, values = rows[happens], columns[happens], values[happens]
    empty = np.flatnonzero(np.bincount(rows, minlength=matrix.shape[0]) == 0)
    at = rows.searchsorted(empty)
    return np.insert(rows, at, empty), np.insert(columns, at, 0), np.insert(values, at, 0)


def _cells(pay: Any, s: Integers, t: Integers, chance: Array) -> Array:
    """Return the reward of each entry. That of an empty row is the row's least."""
    if _is_sparse(pay):
        rewards, least = np.asarray(pay[s, t]).ravel(), pay.min(1).toarray().ravel()
    else:
        rewards, least = pay[s, t], pay.min(1)
    return np.where(chance == 0, least[s], rewards)
