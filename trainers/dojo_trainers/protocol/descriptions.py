"""Reading a behavior's sensors and actions, and one observation, from their messages."""

from collections.abc import Sequence
from math import prod

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import GameSpec, Sensor
from dojo_trainers.core.text import printable
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.png import read_picture

PLAIN, _SPATIAL, _VARIABLE_SIZE = 1, 2, 4  # Unity's DimensionProperty
CHANNELS_FIRST = [PLAIN, _SPATIAL, _SPATIAL]
CHANNELS_LAST = [_SPATIAL, _SPATIAL, PLAIN]
ENTITIES = [_VARIABLE_SIZE, PLAIN]
_CONTINUOUS_SPACE = 1
_SMALLEST_PICTURE = 20  # pixels a side; a board's cells need not resemble their neighbours


def read_behavior(
    behavior: str, parameters: protos.BrainParameters, observations: Sequence[protos.Observation]
) -> GameSpec:
    name = printable(behavior)
    continuous_size = parameters.action_spec.num_continuous_actions
    branches = tuple(parameters.action_spec.discrete_branch_sizes)
    if not continuous_size and not branches:  # before hybrid actions, there was one list for either kind
        sizes = tuple(parameters.vector_action_size_deprecated)
        continuous = parameters.vector_action_space_type_deprecated == _CONTINUOUS_SPACE
        continuous_size, branches = (sum(sizes), ()) if continuous else (0, sizes)
    if continuous_size < 0 or min(branches, default=1) < 1 or continuous_size + sum(branches) > 2**20:
        raise DojoError(f"{name} declares {continuous_size} continuous actions and branches {branches}")
    sensors = tuple(_read_sensor(name, index, each) for index, each in enumerate(observations))
    return GameSpec(behavior, sensors, continuous_size, branches)


def is_picture(observation: protos.Observation) -> bool:
    return observation.compression_type != protos.NO_COMPRESSION


def sends_channels_last(package_version: str) -> bool:
    """Whether a package sends the floats of an uncompressed image in the order height, width, channels.

    These declare the channels first, and give them to a model so.
    """
    return package_version.partition("-")[0] in ("3.0.0", "4.0.0")


def channels_first(images: np.ndarray) -> np.ndarray:
    """Puts right images of the shape [count, channels, height, width] whose values came channels last."""
    count, channels, height, width = images.shape
    return np.ascontiguousarray(images.reshape(count, height, width, channels).transpose(0, 3, 1, 2))


def looks_scrambled(images: np.ndarray) -> bool:
    """Whether pictures [count, channels, height, width] are far smoother when read with the channels last."""
    if images.ndim != 4 or images.shape[1] == 1 or min(images.shape[2:]) < _SMALLEST_PICTURE:
        return False
    return _roughness(images) > 2 * _roughness(channels_first(images))


def _roughness(images: np.ndarray) -> float:
    return sum(float(np.abs(np.diff(images, axis=axis)).mean()) for axis in (2, 3))


def read_observation(observation: protos.Observation, values: np.ndarray, name: str) -> None:
    """Fills `values`, which is uint8 for a sensor that sends PNGs and float32 for any other."""
    if tuple(observation.shape) != values.shape:
        raise DojoError(f"its shape changed from {values.shape} to {tuple(observation.shape)}")
    picture = is_picture(observation)
    if picture != (values.dtype == np.uint8):
        raise DojoError("its compression changed")
    if picture:
        read_picture(observation.compressed_data, observation.compressed_channel_mapping[:], values, name)
    elif len(floats := observation.float_data.data) == prod(values.shape):
        values.reshape(-1)[:] = floats[:]
    else:
        raise DojoError(f"it holds {len(floats)} values, but its shape is {values.shape}")


def _read_sensor(behavior: str, index: int, observation: protos.Observation) -> Sensor:
    name, shape = printable(observation.name) or f"obs_{index}", tuple(observation.shape)
    properties = list(observation.dimension_properties)
    picture = is_picture(observation)
    if not 1 <= len(shape) <= 3 or min(shape) < 0 or (picture and (len(shape) != 3 or 0 in shape)):
        raise DojoError(f"sensor '{name}' of {behavior} declares the shape {shape}")
    if properties == CHANNELS_LAST:
        raise DojoError(
            f"sensor '{name}' of {behavior} is laid out as height, width, channels, as in ML-Agents "
            "packages before 3.0. Upgrade com.unity.ml-agents to 3.0.0 or later"
        )
    goal = observation.observation_type == protos.GOAL_SIGNAL
    return Sensor(name, shape, picture, entities=properties == ENTITIES, goal=goal)
