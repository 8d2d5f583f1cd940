"""A module's `reset` and `step`, with their parameters filled in and their results checked."""

import difflib
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space

from hilbertc.interop.environments.fields import with_all_fields
from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.environments.ranks import with_known_ranks
from hilbertc.interop.environments.spaces import form_of

_ARGUMENTS = {"reset": ("seed",), "step": ("state", "action", "seed")}
_RESULTS = {
    "reset": ("state", "observation"),
    "step": ("state", "observation", "reward", "terminated"),
}


class Dynamics:
    """The rules of one environment if `batch` is (), or of n that run together if it is (n,)."""

    def __init__(
        self,
        module: Any,
        observation_space: Space[Any],
        action_space: Space[Any],
        batch: tuple[int, ...],
        parameters: Mapping[str, Any],
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.batch = batch
        self.observations = form_of(observation_space, batch, "observation")
        self.actions = form_of(action_space, batch, "action")
        self._reset = _doorway(module, "reset", parameters)
        self._step = self._given_step = _doorway(module, "step", parameters)
        _refuse_unused(parameters, self._reset, self._step)
        # Shapes are the same in every call, so only the first of each is checked.
        self._has_reset = self._has_stepped = False

    def reset(self, seed: Any) -> tuple[Any, Any]:
        """Return a first state and its observation."""
        if self._has_reset:
            result = self._reset(seed)
        else:
            self._reset = with_known_ranks(self._reset, (seed,), self.batch)
            result = _first_result("reset", self._reset(seed))
            self._has_reset = True
        return result["state"], self.observations.observation(result["observation"])

    def step(self, state: Any, action: Any, seed: Any) -> tuple[Any, Any, Any, Any]:
        """Return the next state, its observation, the reward and whether the episode is over."""
        if self._has_stepped:
            result = self._step(state, action, seed)
        else:
            step = with_all_fields(self._given_step, (state, action, seed), self.batch)
            self._step = with_known_ranks(step, (state, action, seed), self.batch)
            result = _first_result("step", self._step(state, action, seed))
            self._check_step(result, state)
            # A step may drop fields that `reset` gave, and then needs compiling for fewer.
            self._has_stepped = arrays_in(state, "").keys() == arrays_in(result["state"], "").keys()
        observation = self.observations.observation(result["observation"])
        reward = result["reward"].astype(np.float64, copy=False)
        return result["state"], observation, reward, result["terminated"].astype(bool, copy=False)

    def _check_step(self, result: dict[str, Any], before: Any) -> None:
        for name in "reward", "terminated":
            if getattr(result[name], "shape", None) != self.batch:
                raise ValueError(
                    f"to_gymnasium: `step` must give one number as `{name}` for each environment,"
                    f" but gives {_shapes(result[name], name)} for a batch of shape {self.batch}."
                    " If an argument is a tensor, annotate it, as in `state: Tensor[4]`"
                )
        first, later = _shapes(before, "state"), _shapes(result["state"], "state")
        if self.batch and not later.items() <= first.items():
            raise ValueError(
                "to_gymnasium: `reset` and `step` must give states of the same shapes, as they"
                f" share a batch, but `reset` gives {first} and `step` gives {later}"
            )


def _doorway(module: Any, name: str, parameters: Mapping[str, Any]) -> "partial[Any]":
    """Return a doorway, with the parameters that it names filled in."""
    doorway, leading = getattr(module, name, None), _ARGUMENTS[name]
    wanted = f"`fn {name}({', '.join(leading)}, …)`"
    if not inspect.isfunction(doorway):
        raise TypeError(f"to_gymnasium: expected a compiled module with {wanted}, not {module!r}")
    own = inspect.signature(doorway).parameters
    if list(own)[len(leading) - 1 : len(leading)] != ["seed"]:
        raise TypeError(f"to_gymnasium: expected {wanted}, not `fn {name}({', '.join(own)})`")
    rest = list(own)[len(leading) :]
    return partial(doorway, **{key: parameters[key] for key in rest if key in parameters})


def _first_result(name: str, result: Any) -> Any:
    if not isinstance(result, dict) or result.keys() != set(_RESULTS[name]):
        found = f"gives {{{', '.join(result)}}}" if isinstance(result, dict) else "gives none"
        raise TypeError(
            f"to_gymnasium: `{name}` must give the record {{{', '.join(_RESULTS[name])}}},"
            f" but {found}"
        )
    return result


def _refuse_unused(parameters: Mapping[str, Any], *doorways: "partial[Any]") -> None:
    names = {name for each in doorways for name in inspect.signature(each.func).parameters}
    for name in parameters:
        if not any(name in each.keywords for each in doorways):
            near = difflib.get_close_matches(name, names - {name, *_ARGUMENTS["step"]}, 1)
            hint = f"; did you mean `{near[0]}`?" if near else ""
            raise TypeError(
                f"to_gymnasium: neither `reset` nor `step` has a parameter `{name}` after its"
                f" seed{hint}"
            )


def _shapes(nest: Any, name: str) -> dict[str, tuple[int, ...]]:
    return {path: array.shape for path, array in arrays_in(nest, name).items()}


def refuse_options(options: Mapping[str, Any] | None) -> None:
    if options:
        raise ValueError(
            f"this environment's `reset` takes no options, but got {list(options)}; pass the"
            " module's parameters to `to_gymnasium`"
        )
