"""The transition tables of Gymnasium's toy-text environments, and of those written like them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from hilbertc.interop.foreign import is_pandas
from hilbertc.interop.labels import arranged
from hilbertc.interop.outcomes import Outcomes, refuse_masked, without_rounding, world_of
from hilbertc.interop.world import Array, World

__all__ = ["World", "from_gymnasium"]


def from_gymnasium(env: Any) -> World:
    """Read the table `P` of an environment such as FrozenLake, CliffWalking or Taxi, or a bare `P`.

    `P[s][a]` lists (chance, successor, reward, terminated). An action that a state lacks is
    forbidden there, and a state with no actions is terminal. The time limit is no part of the
    table. An environment with no `initial_state_distrib` or `isd` is taken to start in any state
    with equal chance. Raises `TypeError` if there is no table, and `ValueError` if it is malformed
    or does not describe the environment, as under a wrapper that changes rewards.
    """
    layers = _layers(env)
    name = type(layers[0]).__name__
    is_series = is_pandas(env) and env.ndim == 1
    is_bare = is_series or isinstance(env, Mapping | list | tuple | np.ndarray)
    table = env if is_bare else _attribute(layers, "P")
    if table is None:
        raise TypeError(
            f"from_gymnasium: {name} has no transition table `P`; pass a toy-text environment that"
            ' has one, such as gymnasium.make("FrozenLake-v1"), CliffWalking or Taxi'
        )
    if _attribute(layers, "fickle_passenger"):
        raise ValueError(
            f"from_gymnasium: {name}'s table leaves out the fickle passenger, so its answers would"
            " be wrong; pass fickle_passenger=False"
        )
    for wrapper in itertools.takewhile(lambda each: "P" not in dir(each), layers[1:]):
        if wrapper is not layers[0] and _may_change_steps(wrapper):
            raise ValueError(
                f"from_gymnasium: the wrapper {type(wrapper).__name__} may change rewards or"
                f" actions, and {name}'s table leaves it out; pass env.unwrapped to solve the table"
                " as it is"
            )
    source = "from_gymnasium: P" if is_bare else f"from_gymnasium: {name}'s P"
    try:
        choices = {s: _keyed(row) for s, row in _keyed(table).items()}
    except TypeError:
        raise ValueError(f"{source}[s][a] must be a list of outcomes for each s and a") from None
    states = _positions(choices)
    actions = _positions(a for row in choices.values() for a in row)
    rows = list(_rows(source, choices, states, actions))
    if not rows:
        raise ValueError(f"{source} has no outcomes")
    columns = zip(*rows, strict=True)
    outcomes = Outcomes._make(map(np.array, columns, (int, int, float, int, float, bool)))
    start = _start(name, _attribute(layers, "initial_state_distrib", "isd"), states)
    return world_of(source, outcomes, list(states), list(actions), start)


def _layers(env: Any) -> list[Any]:
    """Return the environment itself, and then its wrappers from the outside in."""
    inner = getattr(env, "unwrapped", env)
    wrappers: list[Any] = []
    while env is not None and not any(env is each for each in wrappers):
        wrappers.append(env)
        env = None if env is inner and hasattr(env, "P") else getattr(env, "env", None)
    return [inner, *wrappers]


def _may_change_steps(wrapper: Any) -> bool:
    """Gymnasium's own wrappers say so in their names. Of any other, only its `step` can tell."""
    return any(
        (
            re.search("Reward|Action|Skip", kind.__name__)
            if kind.__module__.partition(".")[0] in ("gymnasium", "gym")
            else "step" in vars(kind)
        )
        for kind in type(wrapper).__mro__
    )


def _attribute(layers: list[Any], *names: str) -> Any:
    found = (getattr(layer, name, None) for layer in layers for name in names)
    return next((each for each in found if each is not None), None)


def _keyed(items: Any) -> Mapping[Any, Any]:
    if is_pandas(items):
        if len(keyed := dict(items.items())) < len(items.keys()):
            raise TypeError("a label is repeated")
        return keyed
    return items if isinstance(items, Mapping) else dict(enumerate(() if items is None else items))


def _positions(names: Iterable[Any]) -> dict[Any, int]:
    """Number the names: whole numbers in sorted order, and others as they come."""
    distinct = list(dict.fromkeys(names))
    if all(isinstance(each, Integral) for each in distinct):
        distinct = sorted(map(int, distinct))
    return {name: at for at, name in enumerate(distinct)}


def _rows(
    source: str,
    choices: Mapping[Any, Mapping[Any, Any]],
    states: dict[Any, int],
    actions: dict[Any, int],
) -> Iterator[tuple[int, int, float, int, float, bool]]:
    for s, row in choices.items():
        for a, outcomes in row.items():
            try:
                for chance, successor, reward, terminated in outcomes:
                    ends = {0.0: False, 1.0: True}[float(terminated)]
                    is_nowhere = ends and successor in (-1, None) and successor not in states
                    t = states[s if is_nowhere else successor]
                    yield states[s], actions[a], float(chance), t, float(reward), ends
            except (KeyError, TypeError, ValueError):
                raise ValueError(
                    f"{source}[{s!r}][{a!r}] must list (chance, successor, reward, terminated),"
                    " where a successor is a state of P, or -1 on ending, and terminated is true or"
                    f" false, but is {outcomes!r}"
                ) from None


def _start(name: str, given: Any, states: dict[Any, int]) -> Array | None:
    if given is None:
        return None
    source = f"{name}'s `initial_state_distrib` or `isd`"
    if is_pandas(given) and given.index.is_unique and set(given.index) <= states.keys():
        given = given.to_dict()
    if isinstance(given, Mapping) and given.keys() <= states.keys():
        given = [given.get(each, 0) for each in states]
    given = arranged(given, [list(states)], f"from_gymnasium: {source}")
    refuse_masked("from_gymnasium", source, given)
    if np.shape(given) != (len(states),):
        raise ValueError(
            f"from_gymnasium: {name} has {len(states)} states, but its `initial_state_distrib` or"
            f" `isd` has shape {np.shape(given)}"
        )
    return without_rounding(np.array(given, float))
