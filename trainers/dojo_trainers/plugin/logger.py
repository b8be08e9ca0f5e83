"""A run's statistics and checkpoints, in the books that mlagents keeps. Both drivers use it."""

import json
import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import attr
import numpy as np
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpoint, ModelCheckpointManager
from mlagents.trainers.settings import TrainerSettings
from mlagents.trainers.stats import StatsPropertyType, StatsReporter
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusMetaData, StatusType
from mlagents_envs.logging_util import get_logger
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod

from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.files import write_whole

get_logger("dojo_trainers")  # our messages take the format and the level of mlagents' own

_REWARD = "Environment/Cumulative Reward"
_ELO = "Self-play/ELO"


def write_training_status(run_folder: Path) -> None:
    """mlagents writes this file only at exit, and in place."""
    state = {**GlobalTrainingStatus.saved_state, StatusType.STATS_METADATA.value: StatusMetaData().to_dict()}
    write_whole(run_folder / "run_logs" / "training_status.json", json.dumps(state, indent=4).encode())


class StockLogger:
    def __init__(
        self,
        path: Path,
        parsed: TrainerSettings,
        settings: BehaviorSettings,
        config: Mapping[str, Any],
        reward_buffer: deque[float],
        adds_lengths: bool,
    ) -> None:
        """`reward_buffer` is what curricula read. `mlagents-learn` adds episode lengths by itself."""
        self.reporter = StatsReporter(path.name)
        self.reporter.add_property(StatsPropertyType.HYPERPARAMETERS, parsed.as_dict())
        self.reward_buffer = reward_buffer
        self.recent_rewards: deque[float] = deque(maxlen=100)
        self._path = path
        self._settings = settings
        self._adds_lengths = adds_lengths
        parameters = config.get("environment_parameters") or {}
        curricula = {name: entry for name, entry in parameters.items() if isinstance(entry, Mapping)}
        self._last_lessons = {
            name: len(entry["curriculum"]) - 1
            for name, entry in curricula.items()
            if len(entry.get("curriculum", ())) > 1
        }
        self._parameters = list(parameters)

    def add(self, name: str, value: float) -> None:
        self.reporter.add_stat(name, value)

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        strength = self._settings.reward_signals.extrinsic.strength
        for reward, length in zip(rewards.tolist(), lengths.tolist(), strict=True):
            self.reporter.add_stat(_REWARD, reward, StatsAggregationMethod.HISTOGRAM)
            self.reporter.add_stat("Policy/Extrinsic Reward", reward * strength)
            if self._adds_lengths:
                self.reporter.add_stat("Environment/Episode Length", length - 1)  # as mlagents counts
            self.reward_buffer.appendleft(reward)
            self.recent_rewards.append(reward)

    def summarise(self, step: int, training: bool) -> None:
        self._note_elo()
        lessons = self.lessons()
        for name in self._parameters:
            self.reporter.set_stat(f"Environment/Lesson Number/{name}", lessons.get(name, 0))
        self.reporter.set_stat("Step", float(step))
        self.reporter.set_stat("Is Training", float(training))
        self.reporter.write_stats(step)

    def add_checkpoint(self, step: int, model: Path, checkpoint: Path, final_model: Path | None) -> None:
        name = self._path.name
        reward = fmean(self.recent_rewards) if self.recent_rewards else None
        entry = ModelCheckpoint(step, str(model), reward, time.time(), [str(checkpoint)])
        # An older entry for the same files would take them along when its turn came to be removed.
        listed = ModelCheckpointManager.get_checkpoints(name)
        listed[:] = [other for other in listed if other["steps"] != step]
        for other in listed:  # the list of a copied run still points to the files of the original
            other["file_path"] = self._own(other["file_path"])
            other["auxillary_file_paths"] = list(map(self._own, other["auxillary_file_paths"]))
        ModelCheckpointManager.add_checkpoint(name, entry, self._settings.keep_checkpoints)
        if final_model is not None:
            ModelCheckpointManager.track_final_checkpoint(
                name, attr.evolve(entry, file_path=str(final_model))
            )
        self._note_elo()
        write_training_status(self._path.parent)

    def lessons(self) -> dict[str, int]:
        state = GlobalTrainingStatus.get_parameter_state
        return {name: state(name, StatusType.LESSON_NUM) or 0 for name in self._last_lessons}

    def in_last_lessons(self) -> bool:
        return self.lessons() == self._last_lessons

    def _own(self, file: str) -> str:
        return str(self._path / Path(file).name)

    def _note_elo(self) -> None:
        """The ghost trainer notes it only at exit, which a killed run never reaches."""
        if self._settings.self_play is not None and (
            ratings := self.reporter.get_stats_summaries(_ELO).full_dist
        ):
            GlobalTrainingStatus.set_parameter_state(self._path.name, StatusType.ELO, ratings[-1])
