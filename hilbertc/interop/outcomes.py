"""From a source's outcomes, in any order, to a checked `World`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbertc.interop.world import Array, Flags, Integers, Lists, World, listed_world

# As in the prelude, these admit chances that were rounded to float32: how far a sum may be from 1,
# and how far a chance may be below 0.
_TOLERANCE = 1e-5
_ROUNDING = 5e-7


class Outcomes(NamedTuple):
    """One entry for each outcome. States and actions are positions."""

    state: Integers
    action: Integers
    chance: Array
    successor: Integers
    reward: Array
    ends: Flags

    def at(self, chosen: Integers | Flags) -> "Outcomes":
        return Outcomes._make(column[chosen] for column in self)


def without_rounding(chances: Array) -> Array:
    """Return chances in which those just below 0, as 1 - 0.9 - 0.1 is, are 0."""
    is_rounding = (chances < 0) & (chances >= -_ROUNDING)
    return np.where(is_rounding, 0.0, chances) if is_rounding.any() else chances


def refuse_masked(importer: str, name: str, given: Any) -> None:
    """Refuse masked entries at any depth, since `np.asarray` would read what lies under them."""
    if _is_masked(given):
        raise ValueError(f"{importer}: {name} has masked entries; fill them first")


def _is_masked(x: Any) -> bool:
    if isinstance(x, np.ndarray):
        return bool(np.ma.is_masked(x)) or (x.dtype == object and _is_masked(x.tolist()))
    if not isinstance(x, Sequence) or isinstance(x, str | memoryview):
        return False
    is_nested = any(issubclass(kind, np.ndarray | Sequence) for kind in set(map(type, x)))
    return is_nested and any(map(_is_masked, x))


def world_of(
    importer: str,
    outcomes: Outcomes,
    states: list[Any],
    actions: list[Any],
    start: Array | None = None,
) -> World:
    """Check outcomes and group them, keeping the order of those that share a state and action.

    An action with no outcomes or a reward of -inf is forbidden. A state with no outcomes at all is
    terminal.
    """
    shape = len(states), len(actions)
    outcomes = outcomes._replace(chance=without_rounding(outcomes.chance))
    terminal = np.bincount(outcomes.state, minlength=len(states)) == 0
    outcomes = _with_terminals(_allowed(outcomes, shape), terminal, len(actions))
    pairs = _pairs(outcomes, shape)
    counts = np.bincount(pairs, minlength=len(states) * len(actions)).reshape(shape)
    if mistake := _mistake(outcomes, counts, states, actions):
        raise ValueError(f"{importer}: {mistake}")
    if (pairs[1:] < pairs[:-1]).any():
        outcomes = outcomes.at(pairs.argsort(kind="stable"))
    if start is None:
        start = np.ones(len(states)) / len(states)
    return listed_world(Lists(counts, *outcomes[2:]), start, states, actions)


def _pairs(outcomes: Outcomes, shape: tuple[int, ...]) -> Integers:
    return outcomes.state * shape[1] + outcomes.action


def _allowed(outcomes: Outcomes, shape: tuple[int, int]) -> Outcomes:
    """Leave out the actions that a reward of -inf forbids."""
    if not (outcomes.reward == -np.inf).any():
        return outcomes
    pairs = _pairs(outcomes, shape)
    is_empty = np.bincount(pairs, outcomes.chance != 0)[pairs] == 0
    forbids = (outcomes.reward == -np.inf) & ((outcomes.chance != 0) | is_empty)
    return outcomes.at(np.bincount(pairs, forbids)[pairs] == 0)


def _with_terminals(outcomes: Outcomes, terminal: Flags, actions: int) -> Outcomes:
    """End the episode on entering a terminal state, and on any action taken there."""
    if not terminal.any():
        return outcomes
    s, a = np.nonzero(np.broadcast_to(terminal[:, None], (len(terminal), actions)))
    staying = s, a, np.ones(len(s)), s, np.zeros(len(s)), np.ones(len(s), bool)
    entering = outcomes._replace(ends=outcomes.ends | terminal[outcomes.successor])
    return Outcomes._make(map(np.concatenate, zip(entering, staying, strict=True)))


def _mistake(
    outcomes: Outcomes, counts: Integers, states: list[Any], actions: list[Any]
) -> str | None:
    def place(at: np.intp) -> str:
        return f"state {states[outcomes.state[at]]!r}, action {actions[outcomes.action[at]]!r}"

    if (wrong := ~(outcomes.chance >= 0)).any():
        return f"{place(wrong.argmax())} has a chance of {outcomes.chance[wrong.argmax()]}"
    if (wrong := ~(outcomes.reward < np.inf) & (outcomes.chance > 0)).any():
        return f"{place(wrong.argmax())} has a reward of {outcomes.reward[wrong.argmax()]}"
    pairs = _pairs(outcomes, counts.shape)
    mass = np.bincount(pairs, outcomes.chance)[pairs]
    if (wrong := abs(mass - 1) > _TOLERANCE).any():
        return f"the chances of {place(wrong.argmax())} sum to {mass[wrong.argmax()]:.9g}, not to 1"
    if (stuck := ~counts.any(-1)).any():
        return f"state {states[stuck.argmax()]!r} has no allowed action"
    return None
