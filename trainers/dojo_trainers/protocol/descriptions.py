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
    behavior: str,
    parameters: protos.BrainParameters,
    observations: Sequence[protos.Observation],
    package_version: str = "",
) -> GameSpec:
    """Images get the shape channels, height, width. A .demo file does not tell the package's version."""
    name = printable(behavior)
    continuous_size = parameters.action_spec.num_continuous_actions
    branches = tuple(parameters.action_spec.discrete_branch_sizes)
    if not continuous_size and not branches:  # before hybrid actions, there was one list for either kind
        sizes = tuple(parameters.vector_action_size_deprecated)
        continuous = parameters.vector_action_space_type_deprecated == _CONTINUOUS_SPACE
        continuous_size, branches = (sum(sizes), ()) if continuous else (0, sizes)
    if continuous_size < 0 or min(branches, default=1) < 1 or continuous_size + sum(branches) > 2**20:
        raise DojoError(f"{name} declares {continuous_size} continuous actions and branches {branches}")
    sensors = tuple(_read_sensor(name, at, each, package_version) for at, each in enumerate(observations))
    return GameSpec(behavior, sensors, continuous_size, branches, package_version)


def is_picture(observation: protos.Observation) -> bool:
    return observation.compression_type != protos.NO_COMPRESSION


def sends_channels_last(package_version: str) -> bool:
    """Whether a package sends the floats of an uncompressed image in the order height, width, channels.

    3.0.0 and 4.0.0 do, though they declare the channels first and give them to a model so.
    """
    return _is_before_3(package_version) or package_version.partition("-")[0] in ("3.0.0", "4.0.0")


def declares_channels_last(observation: protos.Observation, package_version: str = "") -> bool:
    """Packages before 3.0 do, whatever a custom sensor says of its dimensions. The oldest say nothing."""
    if len(observation.shape) != 3 or (properties := observation.dimension_properties[:]) == CHANNELS_FIRST:
        return False
    return _is_before_3(package_version) if package_version else properties in ([], CHANNELS_LAST)


def _is_before_3(package_version: str) -> bool:
    return package_version.startswith(("1.", "2."))


def sensor_shape(observation: protos.Observation, package_version: str = "") -> tuple[int, ...]:
    """With an image's channels first, as a model's input has them for every package."""
    shape = tuple(observation.shape)
    return shape[2:] + shape[:2] if declares_channels_last(observation, package_version) else shape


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


def read_observation(
    observation: protos.Observation, values: np.ndarray, name: str, package_version: str = ""
) -> None:
    """Fills `values`: uint8 from PNGs, or else float32 in the order in which they came."""
    if (shape := sensor_shape(observation, package_version)) != values.shape:
        raise DojoError(f"its shape changed from {values.shape} to {shape}")
    picture = is_picture(observation)
    if picture != (values.dtype == np.uint8):
        raise DojoError("its compression changed")
    if picture:
        read_picture(observation.compressed_data, observation.compressed_channel_mapping[:], values, name)
    elif len(floats := observation.float_data.data) == prod(values.shape):
        values.reshape(-1)[:] = floats[:]
    else:
        raise DojoError(f"it holds {len(floats)} values, but its shape is {values.shape}")


def _read_sensor(behavior: str, index: int, observation: protos.Observation, package_version: str) -> Sensor:
    name, shape = printable(observation.name) or f"obs_{index}", sensor_shape(observation, package_version)
    properties = list(observation.dimension_properties)
    picture = is_picture(observation)
    if not 1 <= len(shape) <= 3 or min(shape) < 0 or (picture and (len(shape) != 3 or 0 in shape)):
        raise DojoError(f"sensor '{name}' of {behavior} declares the shape {shape}")
    if properties == CHANNELS_LAST and not declares_channels_last(observation, package_version):
        raise DojoError(
            f"sensor '{name}' of {behavior} is laid out as height, width, channels, which packages from 3.0 "
            "cannot give to a model. Describe it with ObservationSpec.Visual(channels, height, width)"
        )
    goal = observation.observation_type == protos.GOAL_SIGNAL
    return Sensor(name, shape, picture, entities=properties == ENTITIES, goal=goal)
