"""One environment."""

import math
from typing import Any

from gymnasium import Env
from gymnasium.error import ResetNeeded

from hilbertc.interop.environments.dynamics import Dynamics, refuse_options
from hilbertc.interop.environments.seeds import first_seeds, random_seed


class Environment(Env[Any, Any]):
    """A `gymnasium.Env` that runs a Hilbert module. `state` is the module's own."""

    def __init__(self, dynamics: Dynamics, max_episode_steps: int | None) -> None:
        self.metadata = {"render_modes": []}
        self.observation_space = dynamics.observation_space
        self.action_space = dynamics.action_space
        self.state: Any = None
        self._dynamics, self._limit = dynamics, max_episode_steps or math.inf
        self._steps = 0
        self._episode_seed = self._step_seed = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        refuse_options(options)
        super().reset(seed=seed)
        if seed is not None or self.state is None:
            seed = random_seed(self.np_random) if seed is None else seed
            self._episode_seed, self._step_seed = (each.item() for each in first_seeds([seed]))
        self.state, observation = self._dynamics.reset(self._episode_seed)
        self._episode_seed += 1
        self._steps = 0
        return observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise ResetNeeded("call `reset` before `step`")
        action = self._dynamics.actions.action(action)
        self.state, observation, reward, terminated = self._dynamics.step(
            self.state, action, self._step_seed
        )
        self._step_seed += 1
        self._steps += 1
        return observation, float(reward), bool(terminated), self._steps >= self._limit, {}
