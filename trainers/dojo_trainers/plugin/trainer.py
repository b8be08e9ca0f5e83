"""A run as the trainer that `mlagents-learn` drives."""

import logging
import time
from functools import cache
from pathlib import Path

from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.settings import TrainerSettings
from mlagents.trainers.stats import StatsReporter
from mlagents.trainers.trainer import Trainer
from mlagents.trainers.training_status import GlobalTrainingStatus
from mlagents_envs import base_env
from mlagents_envs.base_env import DimensionProperty, ObservationType

from dojo_trainers.config.auto import AUTO
from dojo_trainers.core.spec import GameSpec, Sensor
from dojo_trainers.logs.logger import Logger
from dojo_trainers.logs.outputs import ConsoleOutput, FileOutput
from dojo_trainers.plugin.evaluation import HostedEvaluation
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.plugin.folder import own_folder
from dojo_trainers.plugin.groups import GroupReader
from dojo_trainers.plugin.images import ChannelOrder
from dojo_trainers.plugin.lessons import HostCurricula
from dojo_trainers.plugin.policy import DojoPolicy
from dojo_trainers.plugin.self_play import HostedSelfPlay, SidePolicy, hosted_self_play, needs_ghost_trainer
from dojo_trainers.plugin.settings import behavior_settings, host_config, started_as_command
from dojo_trainers.plugin.statistics import Gauges, Reporter, StatsWriters, registered_outputs
from dojo_trainers.plugin.trajectories import TrajectoryReader
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.device import QUICKEST
from dojo_trainers.run.run import Run
from dojo_trainers.run.start import Launch
from dojo_trainers.self_play.games import Side
from dojo_trainers.self_play.joint import JointPlay
from dojo_trainers.self_play.schedule import Schedule

logger = logging.getLogger(__name__)

open_runs: set[Run] = set()  # of all the trainers of the process


def _our_spec(behavior: str, spec: base_env.BehaviorSpec) -> GameSpec:
    """Only the order of an image's channels tells anything of the package's version."""
    order = ChannelOrder(spec)
    sensors = tuple(
        Sensor(
            sensor.name,
            shape,
            entities=DimensionProperty.VARIABLE_SIZE in sensor.dimension_property,
            goal=sensor.observation_type == ObservationType.GOAL_SIGNAL,
        )
        for sensor, shape in zip(spec.observation_specs, order.shapes, strict=True)
    )
    actions = spec.action_spec.continuous_size, tuple(spec.action_spec.discrete_branches)
    return GameSpec(behavior, sensors, *actions, package_version="2.x" if order.any_last else "")


@cache
def _bottleneck_watch() -> BottleneckWatch:
    """One for all the trainers of the process."""
    return BottleneckWatch(host_config().unity_settings, [], hosted=True)


class DojoTrainer(Trainer):
    """One class for all our trainer types. The teams of a behavior share one run."""

    device = QUICKEST  # unless `host.prepare` finds that the user has named one

    def __init__(
        self,
        behavior_name: str,
        reward_buff_cap: int,
        trainer_settings: TrainerSettings,
        training: bool,
        load: bool,
        seed: int,
        artifact_path: str,
    ) -> None:
        super().__init__(behavior_name, trainer_settings, training, load, artifact_path, reward_buff_cap)
        # The thread of mlagents hangs on an error and is cut short at the last save. The run has its own.
        self._threaded = False
        self._launch = Launch(seed, load, training, self.device)
        with exit_on_error():
            settings = behavior_settings(behavior_name, trainer_settings)
            self._folder = folder = own_folder(Path(artifact_path).parent, load, training)
        self._self_play: HostedSelfPlay | None = None
        self._written_self_play = trainer_settings.self_play
        self._under_ghost = settings.self_play is not None and needs_ghost_trainer(behavior_name)
        if self._under_ghost:
            logger.warning(
                "%s may take turns with a stock trainer, so ML-Agents leads the self-play. Its rating needs "
                "a win above 0 and a loss below 0, and it plays no matches and saves no snapshots.",
                behavior_name,
            )
        elif settings.self_play is not None:
            trainer_settings.self_play = None  # mlagents looks at it next, to add its ghost trainer
            self._self_play = hosted_self_play(folder, seed, Schedule) if training else None
        elif training and settings.trainer_type == AUTO and not host_config().has_self_play:
            self._self_play = hosted_self_play(folder, seed, JointPlay)
        self._settings = settings
        folder.status.entries = GlobalTrainingStatus.saved_state
        config = host_config()
        if started_as_command():
            folder.describe = config.with_seed(seed).configuration_text
        self._curricula = HostCurricula(config.environment_parameters, folder.status, self.reward_buffer)
        outputs = [ConsoleOutput(), Gauges(), StatsWriters(StatsReporter.writers)]
        outputs += [FileOutput(folder)] if training else []
        with exit_on_error():
            outputs += registered_outputs()
        self._logger = Logger(behavior_name, settings, outputs)
        self._stats_reporter = Reporter(behavior_name, self._logger, folder.status)
        self._run: Run | None = None
        self._published_updates = 0

    @property
    def get_step(self) -> int:
        return self._run.step if self._run else 0

    @property
    def should_still_train(self) -> bool:
        in_match = self._self_play is not None and self._self_play.schedule.challenge is not None
        return in_match or (self.is_training and not (self._run and self._run.finished))

    @property
    def _next_summary_step(self) -> int:
        """Read by the ghost trainer."""
        return self._run.next_summary if self._run else 0

    def create_policy(
        self, parsed_behavior_id: BehaviorIdentifiers, behavior_spec: base_env.BehaviorSpec
    ) -> DojoPolicy:
        team = parsed_behavior_id.team_id
        self.trainer_settings.self_play = self._written_self_play  # for the record that mlagents keeps
        with exit_on_error():
            spec = _our_spec(self.brain_name, behavior_spec)
            if self._run is None:
                self._run = Run(
                    self.brain_name,
                    spec,
                    self._settings,
                    self._launch,
                    self._folder,
                    self._logger,
                    self._curricula,
                )
                self._reader = (GroupReader if self._run.learner.uses_groups else TrajectoryReader)(self._run)
                self._channel_order = ChannelOrder(behavior_spec)
                open_runs.add(self._run)
                self._evaluation = HostedEvaluation(self._run)
                _bottleneck_watch().runs.append(self._run)
                if self._self_play is not None:
                    self._self_play.add_behavior(self._run, self._reader)
            self._run.require_spec(spec)
        usual = self._reader, team, behavior_spec, self._launch.seed, _bottleneck_watch()
        if self._self_play is None:
            return DojoPolicy(*usual)
        return SidePolicy(self._self_play, Side(self.brain_name, team), *usual)

    def add_policy(self, parsed_behavior_id: BehaviorIdentifiers, policy: DojoPolicy) -> None:
        policy.actor, policy.evaluation = policy.run.learning.actor, self._evaluation
        self.policies[parsed_behavior_id.behavior_id] = policy

    def get_policy(self, name_behavior_id: str) -> DojoPolicy:
        """Any will do: all that were added share the run's actor."""
        return next(iter(self.policies.values()))

    def advance(self) -> None:
        run = self._run
        assert run is not None
        started = time.perf_counter()
        with exit_on_error():
            for queue in self.trajectory_queues:
                for _ in range(queue.qsize()):
                    trajectory = queue.get_nowait()
                    learning = self._self_play is None or self._self_play.note_trajectory(trajectory)
                    if learning and not self._evaluation.takes(trajectory):
                        self._reader.read(self._channel_order.trajectory(trajectory))
            self._evaluation.finish_reading()
            self._reader.finish_reading()
            run.advance()
            if self._self_play is not None:
                self._self_play.advance(self.brain_name)
        _bottleneck_watch().add_work(started)
        if self._under_ghost and run.learner.updates > self._published_updates:
            self._published_updates = run.learner.updates
            for queue in self.policy_queues:
                queue.put(self.get_policy(queue.behavior_id))

    def end_episode(self) -> None:
        if self._run is not None:
            self._reader.forget_episodes()
        if self._self_play is not None:
            self._self_play.forget_episodes()

    def save_model(self) -> None:
        if self._run is not None:
            open_runs.discard(self._run)
            with exit_on_error():
                self._run.close()
