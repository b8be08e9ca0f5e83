"""The vector view in the terms of Stable-Baselines3, whose `VecEnv` is older than Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from dojo_bridge.views.gym import VectorView
from dojo_trainers.core.errors import DojoError


class Sb3View(VecMonitor):
    """With the monitor, so that the library logs rewards. `view` is what it wraps."""

    def __init__(self, view: VectorView) -> None:
        if not isinstance(view, VectorView):
            raise DojoError(f"to_sb3 takes what vector_env gives, not a {type(view).__name__}.")
        if isinstance(view.single_action_space, spaces.Dict):
            raise DojoError("Stable-Baselines3 takes continuous or discrete actions, and these are both.")
        super().__init__(_VecEnvAdapter(view))
        self.view = view

    def __enter__(self) -> "Sb3View":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _VecEnvAdapter(VecEnv):
    def __init__(self, view: VectorView) -> None:
        self._view = view
        super().__init__(view.num_envs, view.single_observation_space, view.single_action_space)

    def reset(self) -> Any:
        observations, _ = self._view.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._view.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        for row in np.flatnonzero(ended):
            infos[row]["terminal_observation"] = info["final_obs"][row]
        return observations, rewards, ended, infos

    def close(self) -> None:
        self._view.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self._view.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._view, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self._view, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list:
        """The rows share one scene, so the method is called once."""
        result = getattr(self._view, method_name)(*args, **kwargs)
        has_rows = method_name in ("action_masks", "render") and result is not None
        return [result[row] if has_rows else result for row in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
