"""A behavior's sensors and actions as Gymnasium's spaces, and values on their way in and out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from dojo_sims.game import Actions, Decisions, GameSpec, Sensor
from dojo_trainers.core.errors import DojoError

Observation = np.ndarray | dict[str, np.ndarray]


def observation_space(spec: GameSpec) -> spaces.Space:
    if len(spec.sensors) == 1:
        return _sensor_space(spec.sensors[0])
    return spaces.Dict({sensor.name: _sensor_space(sensor) for sensor in spec.sensors})


def _sensor_space(sensor: Sensor) -> spaces.Box:
    if sensor.picture:
        return spaces.Box(0, 255, sensor.shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, sensor.shape, np.float32)


def action_space(spec: GameSpec) -> spaces.Space:
    parts: dict[str, spaces.Space] = {}
    if spec.continuous_size:
        parts["continuous"] = spaces.Box(-1, 1, (spec.continuous_size,), np.float32)
    if len(spec.branches) == 1:
        parts["discrete"] = spaces.Discrete(spec.branches[0])
    elif spec.branches:
        parts["discrete"] = spaces.MultiDiscrete(list(spec.branches))
    return next(iter(parts.values())) if len(parts) == 1 else spaces.Dict(parts)


def as_observation(spec: GameSpec, arrays: Sequence[np.ndarray]) -> Observation:
    """`arrays` has one for each sensor, of one agent or of a batch. The caller gets copies, and owns them."""
    if len(arrays) == 1:
        return arrays[0].copy()
    return {sensor.name: array.copy() for sensor, array in zip(spec.sensors, arrays, strict=True)}


def as_sampling_mask(spec: GameSpec, allowed: np.ndarray) -> Any:
    """One agent's mask in the form that `action_space.sample(mask=...)` takes."""
    branches = np.split(allowed.astype(np.int8), np.cumsum(spec.branches)[:-1])
    mask = branches[0] if len(branches) == 1 else tuple(branches)
    return {"continuous": None, "discrete": mask} if spec.continuous_size else mask


def allowed_actions(spec: GameSpec, deciding: Decisions) -> np.ndarray:
    if deciding.masks is None:
        return np.ones((len(deciding.agents), sum(spec.branches)), bool)
    return deciding.masks


def as_actions(spec: GameSpec, given: Any, batch: tuple[int, ...]) -> Actions:
    """From a member of the action space if `batch` is (), or else from that many of them."""
    count, size, branches = batch[0] if batch else 1, spec.continuous_size, len(spec.branches)
    parts = {"continuous": given, "discrete": given}
    if size and branches:
        if not isinstance(given, Mapping) or given.keys() != parts.keys():
            raise DojoError(f"{spec.behavior} takes a dict with 'continuous' and 'discrete' actions.")
        parts = dict(given)

    continuous, discrete = np.empty((count, 0), np.float32), np.empty((count, 0), np.int64)
    if size:
        values = _checked(spec, parts["continuous"], (*batch, size), "fiu", "numbers")
        if np.isnan(values).any():
            raise DojoError(f"A continuous action for {spec.behavior} is NaN.")
        # As an exported model does.
        continuous = np.minimum(np.maximum(values, -1), 1).astype(np.float32).reshape(count, size)
    if branches:
        shape = batch if branches == 1 else (*batch, branches)
        choices = _checked(spec, parts["discrete"], shape, "iub", "integers")
        discrete = choices.astype(np.int64).reshape(count, branches)
    return Actions(continuous, discrete)


def _checked(spec: GameSpec, given: Any, shape: tuple[int, ...], kinds: str, wanted: str) -> np.ndarray:
    values = np.asarray(given)
    if values.shape != shape or values.dtype.kind not in kinds:
        raise DojoError(
            f"{spec.behavior} takes {wanted} of shape {shape} as actions, "
            f"not {values.dtype} of shape {values.shape}."
        )
    return values
