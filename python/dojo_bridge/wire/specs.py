"""How a behavior's name, sensors and actions are described on the wire."""

from collections.abc import Sequence
from math import prod

from dojo_bridge.wire import protos
from dojo_bridge.wire.png import channel_mapping
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.errors import DojoError

_PLAIN, _SPATIAL, _VARIABLE_SIZE = 1, 2, 4  # Unity's DimensionProperty
_CHANNELS_FIRST = [_PLAIN, _SPATIAL, _SPATIAL]
CHANNELS_LAST = [_SPATIAL, _SPATIAL, _PLAIN]
_ENTITIES = [_VARIABLE_SIZE, _PLAIN]
_CAMERA_MAPPINGS = ([0, 0, 0], [0, 1, 2])  # grey and colour, which go without saying


def write_key(behavior: str, team: int) -> str:
    return f"{behavior}?team={team}"


def read_key(key: str) -> tuple[str, int]:
    behavior, found, team = key.rpartition("?team=")
    if not found or not team.removeprefix("-").isdecimal():
        raise DojoError(f"'{key}' is not of the form Name?team=0")
    return behavior, int(team)


def describe_behavior(key: str, spec: GameSpec) -> protos.BrainParameters:
    actions = {
        "num_continuous_actions": spec.continuous_size,
        "num_discrete_actions": len(spec.branches),
        "discrete_branch_sizes": spec.branches,
    }
    return protos.BrainParameters(brain_name=key, is_training=True, action_spec=actions)


def describe_sensor(sensor: Sensor) -> protos.Observation:
    """An observation with all but its values."""
    description = protos.Observation(
        name=sensor.name, shape=sensor.shape, observation_type=protos.GOAL_SIGNAL if sensor.goal else 0
    )
    if sensor.entities:
        description.dimension_properties.extend(_ENTITIES)
    else:
        rank = len(sensor.shape)
        description.dimension_properties.extend(_CHANNELS_FIRST if rank == 3 else [_PLAIN] * rank)
    if sensor.picture:
        description.compression_type = protos.PNG
        if (mapping := channel_mapping(sensor)) not in _CAMERA_MAPPINGS:
            description.compressed_channel_mapping.extend(mapping)
    return description


def read_spec(
    behavior: str, parameters: protos.BrainParameters, observations: Sequence[protos.Observation]
) -> GameSpec:
    continuous_size = parameters.action_spec.num_continuous_actions
    branches = tuple(parameters.action_spec.discrete_branch_sizes)
    if continuous_size < 0 or min(branches, default=1) < 1 or continuous_size + sum(branches) > 2**20:
        raise DojoError(f"{behavior} declares {continuous_size} continuous actions and branches {branches}")
    sensors = tuple(_read_sensor(behavior, index, each) for index, each in enumerate(observations))
    return GameSpec(behavior, sensors, continuous_size, branches)


def observation_bytes(spec: GameSpec) -> int:
    """The memory that one agent's decoded observations take."""
    return sum(prod(sensor.shape) * (1 if sensor.picture else 4) for sensor in spec.sensors)


def _read_sensor(behavior: str, index: int, observation: protos.Observation) -> Sensor:
    name, shape = observation.name or f"obs_{index}", tuple(observation.shape)
    properties = list(observation.dimension_properties)
    picture = observation.compression_type != protos.NO_COMPRESSION
    if not 1 <= len(shape) <= 3 or min(shape) < 0 or (picture and (len(shape) != 3 or 0 in shape)):
        raise DojoError(f"sensor '{name}' of {behavior} declares the shape {shape}")
    if properties == CHANNELS_LAST:
        raise DojoError(
            f"sensor '{name}' of {behavior} is laid out as height, width, channels, as in ML-Agents "
            "packages before 3.0. Upgrade com.unity.ml-agents to 3.0.0 or later"
        )
    goal = observation.observation_type == protos.GOAL_SIGNAL
    return Sensor(name, shape, picture=picture, entities=properties == _ENTITIES, goal=goal)
