"""Gymnasium environments that run a module's `reset` and `step`.

The other files here import Gymnasium, so they are imported only when an environment is made.
"""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

from hilbertc.extras import needing

if TYPE_CHECKING:
    from gymnasium import Env, Space
    from gymnasium.vector import VectorEnv


@overload
def to_gymnasium(
    module: Any,
    observation_space: Space[Any],
    action_space: Space[Any],
    num_envs: None = None,
    max_episode_steps: int | None = None,
    **parameters: Any,
) -> Env[Any, Any]: ...


@overload
def to_gymnasium(
    module: Any,
    observation_space: Space[Any],
    action_space: Space[Any],
    num_envs: int,
    max_episode_steps: int | None = None,
    **parameters: Any,
) -> VectorEnv[Any, Any, Any]: ...


def to_gymnasium(
    module: Any,
    observation_space: Space[Any],
    action_space: Space[Any],
    num_envs: int | None = None,
    max_episode_steps: int | None = None,
    **parameters: Any,
) -> Env[Any, Any] | VectorEnv[Any, Any, Any]:
    """Return a `gymnasium.Env`, or with `num_envs` a `VectorEnv`, that runs a compiled module.

    The module has `fn reset(seed, …)`, which gives `{state, observation}`, and
    `fn step(state, action, seed, …)`, which gives `{state, observation, reward, terminated}`.
    Each gets those of the `parameters` that it names. The spaces are those of one environment.
    An episode is truncated at `max_episode_steps`.
    """
    with needing("gymnasium", "to_gymnasium", "gymnasium"):
        from hilbertc.interop.environments.dynamics import Dynamics
        from hilbertc.interop.environments.single import Environment
        from hilbertc.interop.environments.vector import VectorEnvironment

    for name, count in ("num_envs", num_envs), ("max_episode_steps", max_episode_steps):
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"to_gymnasium: `{name}` must be an integer from 1, not {count!r}")
    batch = () if num_envs is None else (int(num_envs),)
    dynamics = Dynamics(module, observation_space, action_space, batch, parameters)
    return (VectorEnvironment if batch else Environment)(dynamics, max_episode_steps)
