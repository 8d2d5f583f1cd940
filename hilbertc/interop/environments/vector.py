"""Many environments, which take each step in one batched call.

They restart by Gymnasium's default rule: the step after an episode's last ignores its action, and
gives the next episode's first observation with no reward. That step still has a row in the batch.
It repeats the episode's last step there, since any other state or action might make `step` raise.

Some episode ends in nearly every step, and a call of `reset` costs about as much for a few
environments as for all. So each environment keeps the start of its next episode, and `reset` is
called again only when one needs a start that it has already used.
"""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from hilbertc.interop.environments.dynamics import Dynamics, refuse_options
from hilbertc.interop.environments.nests import as_rows, with_rows
from hilbertc.interop.environments.seeds import first_seeds, random_seed

_Flags = NDArray[np.bool_]


class _Starts:
    """The first state and observation of each environment's next episode."""

    def __init__(self, dynamics: Dynamics, seeds: NDArray[Any]) -> None:
        self._dynamics, self._seeds = dynamics, seeds - 1
        self._is_used = np.ones(len(seeds), bool)
        self._starts: tuple[Any, Any] = None, None

    def take_all(self) -> tuple[Any, Any]:
        self._renew()
        self._is_used[:] = True
        return self._starts

    def take(self, rows: NDArray[np.intp]) -> tuple[Any, Any]:
        """Return a start for every environment, of which those in `rows` are new."""
        if np.count_nonzero(self._is_used[rows]):
            self._renew()
        self._is_used[rows] = True
        return self._starts

    def _renew(self) -> None:
        seeds = self._seeds + self._is_used
        self._starts, self._seeds = self._dynamics.reset(seeds), seeds
        self._is_used[:] = False


class _Clock:
    """Tells which episodes have reached the limit on their steps."""

    def __init__(self, count: int, limit: float) -> None:
        self._limit, self._now = limit, 0
        self._began = np.zeros(count, np.int64)
        self._soonest = limit  # no episode reaches the limit before this

    def tick(self, restarted: NDArray[np.intp]) -> _Flags:
        """Count a step, in which some environments restarted, and return those out of time."""
        self._now += 1
        self._began[restarted] = self._now
        if self._now < self._soonest:
            return np.zeros(len(self._began), bool)
        self._soonest = self._began.item(self._began.argmin()) + self._limit
        return self._began <= self._now - self._limit


class VectorEnvironment(VectorEnv[Any, Any, Any]):
    """A `VectorEnv` that runs a Hilbert module."""

    def __init__(self, dynamics: Dynamics, max_episode_steps: int | None) -> None:
        self.metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}
        (self.num_envs,) = dynamics.batch
        self.single_observation_space = dynamics.observation_space
        self.single_action_space = dynamics.action_space
        self.observation_space = batch_space(dynamics.observation_space, self.num_envs)
        self.action_space = batch_space(dynamics.action_space, self.num_envs)
        self._state: Any = None
        self._is_state_shared = False  # with a caller, so that a step may not write to it
        self._dynamics, self._limit = dynamics, max_episode_steps or np.inf

    @property
    def state(self) -> Any:
        """The module's own state, with a batch axis."""
        self._is_state_shared = True
        return self._state

    @state.setter
    def state(self, state: Any) -> None:
        self._state, self._is_state_shared = as_rows(state, self.num_envs, "state"), True

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start every environment. Environment i gets `seed + i`, or `seed[i]` of a list."""
        refuse_options(options)
        if seed is not None or self._state is None:
            episode_seeds, self._step_seeds = first_seeds(self._own_seeds(seed))
            self._starts = _Starts(self._dynamics, episode_seeds)
        self._state, observation = self._starts.take_all()
        self._clock = _Clock(self.num_envs, self._limit)
        self._ended = np.empty(0, np.intp)
        self._previous: tuple[Any, ...] = ()
        return observation, {}

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], _Flags, _Flags, dict[str, Any]]:
        if self._state is None:
            raise ResetNeeded("call `reset` before `step`")
        dynamics, ended = self._dynamics, self._ended
        before, action, seeds = self._state, dynamics.actions.action(actions), self._step_seeds
        if len(ended):
            last_state, last_action, last_seeds = self._previous
            before = deepcopy(before) if self._is_state_shared else before
            before = with_rows(before, ended, last_state)
            action = with_rows(action, ended, last_action)
            seeds[ended] = last_seeds[ended]
        state, observation, reward, terminated = dynamics.step(before, action, seeds)
        if len(ended):
            first_state, first_observation = self._starts.take(ended)
            state = with_rows(state, ended, first_state)
            observation = with_rows(observation, ended, first_observation)
            reward[ended], terminated[ended] = 0.0, False
        truncated = self._clock.tick(ended)
        self._state, self._is_state_shared = state, False
        self._step_seeds, self._previous = seeds + 1.0, (before, action, seeds)
        (self._ended,) = (terminated | truncated).nonzero()
        return observation, reward, terminated, truncated, {}

    def _own_seeds(self, seed: Any) -> Sequence[int]:
        """Return Gymnasium's seed for each environment."""
        if seed is None:
            return [random_seed(self.np_random) for _ in range(self.num_envs)]
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
            return range(int(seed), int(seed) + self.num_envs)
        if np.shape(seed) != (self.num_envs,) or not all(
            isinstance(each, Integral) and int(each) >= 0 for each in seed
        ):
            raise ValueError(
                f"`seed` must be an integer from 0, or a list of {self.num_envs}, not {seed!r}"
            )
        return list(seed)
