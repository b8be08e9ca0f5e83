"""What the learner and a worker tell each other. Each `WorkerUpdate` is answered by one `WorkerReply`."""

import copyreg
import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import lz4.block
import numpy as np
import torch

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.training.workers.logs import LogPiece
from dojo_bridge.wire.side_channels import Stats
from dojo_sims.game import GameSpec
from dojo_trainers.acting.inputs import InputCheck
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.experience import Rows
from dojo_trainers.networks.actor import ActorConfig
from dojo_trainers.selection.evaluation import EvaluationPlan
from dojo_trainers.self_play.games import Side
from dojo_trainers.self_play.lineup import Weights


@dataclass(frozen=True)
class Assignment:
    """What a worker is to play."""

    scene: SceneOptions
    log_level: int
    index: int = 0  # which a replacement takes over
    launch: int = 0  # which is never used again


class Setup(NamedTuple):
    """What a worker needs to act for a behavior."""

    actor: ActorConfig
    inputs: InputCheck
    uses_groups: bool


@dataclass
class BehaviorUpdate:
    """What the learner says of one behavior. None stands for what the worker has already."""

    round: int  # of learning, after which the weights were taken
    epsilon: float | None
    allowance: int  # steps that the worker may play beyond those that the learner has taken in
    setup: Setup | None = None
    weights: Weights | None = None
    evaluation: EvaluationPlan | None = None  # the worker's share of one


class SceneVersion(NamedTuple):
    """How often the lessons have changed, and how often the scene was reset."""

    parameters: int = 0
    resets: int = 0


@dataclass
class WorkerUpdate:
    scene: SceneVersion
    samplers: Mapping[str, SamplerSettings]  # empty if the worker has them
    behaviors: dict[str, BehaviorUpdate]
    lineup: dict[Side, tuple[Weights | None, float | None]] | None  # weights, if new, and epsilon


class Decided(NamedTuple):
    episodes: np.ndarray  # for each row, as the worker numbers them
    rows: Rows
    earned: np.ndarray  # for the first row after a cut evaluation, the reward until then; else 0


class Ended(NamedTuple):
    episodes: np.ndarray
    rows: Rows
    interrupted: np.ndarray


class Segment(NamedTuple):
    """Many ticks of one behavior, which are recorded in the order of the fields."""

    round: int
    decided: Decided | None
    ended: Ended | None
    abandoned: list[int]


class PlayedBatch(NamedTuple):
    """A stretch of play with the same weights."""

    scene: SceneVersion
    segments: dict[str, list[Segment]]
    messages: list[Message]  # only for self-play, and without observations
    stats: list[tuple[int, Stats]]  # each with the worker's own number of its player


class BehaviorReply(NamedTuple):
    has_group_rewards: bool
    evaluating: int  # agents
    evaluated: tuple[list[float], list[float], int] | None  # rewards of whole and of cut episodes; decisions


@dataclass
class WorkerReply:
    node: str = ""
    batches: list[PlayedBatch] = field(default_factory=list)
    behaviors: dict[str, BehaviorReply] = field(default_factory=dict)
    arrivals: list[tuple[GameSpec, int]] = field(default_factory=list)  # with a team; they await an update
    silent_seconds: float = 0  # since the scene got its last actions
    log: list[tuple[int, str]] = field(default_factory=list)  # levels and texts
    player_logs: list[LogPiece] = field(default_factory=list)
    error: str | None = None


class _Pickler(pickle.Pickler):
    """Tensors go as arrays, which is quicker and brings them off a GPU."""

    dispatch_table = copyreg.dispatch_table | {
        torch.Tensor: lambda tensor: (torch.from_numpy, (tensor.numpy(force=True),))
    }


def encode(content: WorkerUpdate | WorkerReply) -> bytes:
    """Ray would hand out read-only views, and keep their memory for as long as a run holds one."""
    file = io.BytesIO()
    _Pickler(file, protocol=5).dump(content)
    return lz4.block.compress(file.getbuffer())


def decode(encoded: bytes) -> Any:
    return pickle.loads(lz4.block.decompress(encoded))
