"""How a behavior's name, sensors and actions are described on the wire."""

from collections.abc import Sequence
from math import prod

from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.descriptions import CHANNELS_FIRST, ENTITIES, PLAIN
from dojo_trainers.protocol.png import channel_mapping

_CAMERA_MAPPINGS = ([0, 0, 0], [0, 1, 2])  # grey and colour, which go without saying


def write_key(behavior: str, team: int) -> str:
    return f"{behavior}?team={team}"


def read_key(key: str) -> tuple[str, int]:
    behavior, found, team = key.rpartition("?team=")
    if not found or not team.removeprefix("-").isdecimal():
        raise DojoError(f"'{printable(key)}' is not of the form Name?team=0")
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
        description.dimension_properties.extend(ENTITIES)
    else:
        rank = len(sensor.shape)
        description.dimension_properties.extend(CHANNELS_FIRST if rank == 3 else [PLAIN] * rank)
    if sensor.picture:
        description.compression_type = protos.PNG
        if (mapping := channel_mapping(sensor)) not in _CAMERA_MAPPINGS:
            description.compressed_channel_mapping.extend(mapping)
    return description


def outline(sensors: Sequence[Sensor]) -> str:
    return (
        ", ".join(f"{printable(each.name)} {each.shape}{' as PNG' * each.picture}" for each in sensors)
        or "no sensor"
    )


def two_kinds(behavior: str, first: str, other: str) -> DojoError:
    """`first` is what the behavior's first agent has, and `other` a clause on one that differs."""
    return DojoError(
        f"agents named {printable(behavior)} differ in their sensors or actions: the first has {first}, "
        f"and {other}. Give each kind of agent its own Behavior Name in Behavior Parameters"
    )


def observation_bytes(spec: GameSpec) -> int:
    """The memory that one agent's decoded observations take."""
    return sum(prod(sensor.shape) * (1 if sensor.picture else 4) for sensor in spec.sensors)
