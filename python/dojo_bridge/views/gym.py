"""Gymnasium's views: of one agent, and of all agents of a behavior."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dojo_bridge.views import spaces
from dojo_bridge.views.rows import AgentRows
from dojo_bridge.views.scene import LiveScene
from dojo_bridge.views.spaces import Observation
from dojo_bridge.views.view import View
from dojo_trainers.core.errors import DojoError

Info = dict[str, Any]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}  # decisions, at Unity's usual period of 5 ticks


class _RowsView(View):
    def __init__(self, scene: LiveScene) -> None:
        super().__init__(scene)
        with self._opening():
            self._rows = rows = AgentRows(scene)
            self.specs = {rows.spec.behavior: rows.spec}
            self._begun = True  # all agents stand at the start of an episode that nobody has seen
            if self.render_mode:
                self._draw(0, [sensor[0] for sensor in rows.observations])

    def _reset(self, seed: int | None, options: Info | None) -> None:
        self._scene.take_options(options)
        begun, self._begun = self._begun, False
        if self._scene.reseed(seed, begun) or self._scene.has_news or not begun:
            self._rows.reset()

    def _draw(self, row: int, observations: list[np.ndarray]) -> np.ndarray:
        return self._scene.draw(self._rows.spec, self._rows.agent(row), observations)


class GymView(_RowsView, gymnasium.Env):
    """A scene with one agent, as a `gymnasium.Env`."""

    metadata = _METADATA

    def __init__(self, scene: LiveScene) -> None:
        super().__init__(scene)
        spec, count = self._rows.spec, self._rows.count
        if count > 1:
            self.close()
            raise DojoError(
                f"gym_env takes one agent, and {spec.behavior} has {count}. vector_env makes each a row, and "
                "parallel_env suits agents that play together."
            )
        self.observation_space, self.action_space = spaces.observation_space(spec), spaces.action_space(spec)
        self._playing = False
        self._seen = self._current()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """After an episode's end it gives the next one, which Unity has begun by itself."""
        gymnasium.Env.reset(self, seed=seed)
        self._reset(seed, options)
        self._playing = True
        return self._observe(self._current())

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if not self._playing:
            raise DojoError("No episode is under way. Call reset() before step().")
        rows = self._rows
        rows.step(spaces.as_actions(rows.spec, action, ()))
        if (ending := rows.endings.get(0)) is None:
            observation, info = self._observe(self._current())
            return observation, float(rows.rewards[0]), False, False, info
        self._playing, self._begun = False, True
        observation, info = self._observe(ending.observations)
        return observation, ending.reward, not ending.truncated, ending.truncated, info

    def action_masks(self) -> np.ndarray:
        """True for each allowed choice, branch after branch. Unity sends none with a last observation."""
        return self._rows.masks[0].copy() if self._playing else np.ones_like(self._rows.masks[0])

    def render(self) -> Any:
        return self._draw(0, self._seen) if self.render_mode else None

    def _current(self) -> list[np.ndarray]:
        return [sensor[0] for sensor in self._rows.observations]

    def _observe(self, observations: list[np.ndarray]) -> tuple[Observation, Info]:
        spec, self._seen = self._rows.spec, observations
        info = {"action_mask": spaces.as_sampling_mask(spec, self.action_masks())} if spec.branches else {}
        return spaces.as_observation(spec, observations), info


class VectorView(_RowsView, VectorEnv):
    """All agents of a behavior, as a `gymnasium.vector.VectorEnv`. `teams` gives each row's team."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, scene: LiveScene) -> None:
        super().__init__(scene)
        spec, self.num_envs, self.teams = self._rows.spec, self._rows.count, self._rows.teams()
        self.single_observation_space = spaces.observation_space(spec)
        self.single_action_space = spaces.action_space(spec)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Begins a new episode in every row."""
        if isinstance(seed, list | tuple) or "reset_mask" in (options or {}):
            raise DojoError("The rows share their players, so reset() takes one seed and resets them all.")
        VectorEnv.reset(self, seed=seed)
        self._reset(seed, options)
        return self._observe()

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """A row that ends shows its next episode at once, and has its last observation in `final_obs`."""
        rows, count = self._rows, self.num_envs
        given = spaces.as_actions(rows.spec, actions, (count,))
        self._begun = False
        rows.step(given)
        observations, info = self._observe()
        terminated, truncated = np.zeros(count, bool), np.zeros(count, bool)
        if rows.endings:
            final = np.full(count, None, object)
            for row, ending in rows.endings.items():
                final[row] = spaces.as_observation(rows.spec, ending.observations)
                (truncated if ending.truncated else terminated)[row] = True
            ended = terminated | truncated
            info |= {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
        return observations, rows.rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """For each row, true for each allowed choice, branch after branch."""
        return self._rows.masks.copy()

    def render(self) -> Any:
        """A picture for each row."""
        if not self.render_mode:
            return None
        seen = self._rows.observations
        return tuple(self._draw(row, [sensor[row] for sensor in seen]) for row in range(self.num_envs))

    def close(self, **_: Any) -> None:
        super().close()
        self.closed = True

    def _observe(self) -> tuple[Observation, Info]:
        rows, info = self._rows, {}
        if rows.spec.branches:
            info = {"action_mask": rows.masks.astype(np.int8), "_action_mask": np.ones(self.num_envs, bool)}
        return spaces.as_observation(rows.spec, rows.observations), info
