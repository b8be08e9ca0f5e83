"""The runs of all behaviors with their lessons and self-play, whether agents act here or on workers."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from dojo_bridge.wire.side_channels import Stats
from dojo_sims.game import GameSpec
from dojo_trainers.algorithms.lookup import find_learner
from dojo_trainers.config.lessons import check_measures
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.curriculum import Curricula
from dojo_trainers.logs.logger import Logger, LogOutput
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.run import Run
from dojo_trainers.run.start import Launch
from dojo_trainers.self_play.joint import JointPlay
from dojo_trainers.self_play.schedule import Schedule


class Parameterised(Protocol):
    def set_parameters(self, samplers: Mapping[str, SamplerSettings], reset: bool = False) -> None: ...


class BaseDriver:
    """A subclass gives the runs what agents did, and then calls `_advance` and `_count_time`."""

    TIME_SHARES = ("game", "acting")  # what it waits for, and what it does beside learning

    def __init__(
        self,
        scene: Parameterised,
        config: RunConfig,
        launch: Launch,
        folder: RunFolder,
        outputs: Sequence[LogOutput],
    ) -> None:
        self.runs: list[Run] = []
        self.answering_seconds = 0.0
        self.bottleneck: BottleneckWatch | None = None
        self.after_answer: Callable[[], None] = lambda: None
        self._scene = scene
        self._config = config
        self._launch = launch
        self._folder = folder
        self._outputs = outputs
        self._by_name: dict[str, Run] = {}
        self._curricula = Curricula(config.environment_parameters, launch.seed, folder.status.lessons)
        self._curricula.log_lessons()
        kind = Schedule if config.has_self_play else JointPlay
        self.self_play = kind(folder, launch.seed, partial(scene.set_parameters, {}, reset=True))
        scene.set_parameters(self._curricula.samplers(), reset=False)

    @property
    def finished(self) -> bool:
        trained = bool(self.runs) and all(run.finished for run in self.runs)
        return trained and self.self_play.challenge is None

    def close(self) -> None:
        """Saves every behavior, even if saving one of them fails."""
        with ExitStack() as saves:
            for run in self.runs:
                saves.callback(run.close)

    @property
    def _steers_scene(self) -> bool:
        """Whether `_advance` may reset the scene or set its parameters, which must go with the actions."""
        return bool(self.self_play.pools) or self._curricula.lessons != self._curricula.last_lessons

    def _admit(self, spec: GameSpec) -> Run:
        """Starts the behavior's run, or checks that a further team or player fits it."""
        name = spec.behavior
        if (run := self._by_name.get(name)) is not None:
            run.require_spec(spec)
            return run
        settings = self._config.behavior(name, beside=self._by_name)
        uses_groups = find_learner(settings.trainer_type).uses_groups
        check_measures(self._config.environment_parameters, name, settings.self_play is not None, uses_groups)
        logger = Logger(name, settings, self._outputs)
        run = Run(name, spec, settings, self._launch, self._folder, logger, self._curricula)
        self._by_name[name] = run
        self.runs.append(run)
        if run.training and (settings.self_play is not None) == self._config.has_self_play:
            self.self_play.add_behavior(run)
        return run

    def _add_stats(self, stats: Stats, first_player: bool) -> None:
        for name, values in stats.items():
            for value, aggregation in values:
                # As in mlagents, so that players do not overwrite each other.
                if aggregation != Aggregation.MOST_RECENT or first_player:
                    for run in self.runs:
                        run.logger.add(name, value, aggregation)

    def _advance(self, runs: Sequence[Run]) -> None:
        for run in runs:
            run.advance()
        if self.self_play.pools:
            self.self_play.advance()
        if self._curricula.lessons != self._curricula.last_lessons and self.self_play.challenge is None:
            progress = {run.name: run.step / run.settings.max_steps for run in self.runs}
            ratings = {name: pool.latest.elo for name, pool in self.self_play.pools.items()}
            changed, must_reset = self._curricula.advance(progress, ratings)
            if changed:
                self._scene.set_parameters(self._curricula.samplers(), reset=must_reset)

    def _count_time(self, started: float) -> None:
        self.answering_seconds += time.perf_counter() - started
        if self.bottleneck is not None:
            self.bottleneck.add_work(started)
        self.after_answer()
