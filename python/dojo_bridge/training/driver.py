"""What an environment talks to during training: it answers each message, and lets the runs learn."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.training.behavior import Behavior, Request, behavior_spec, no_actions
from dojo_bridge.training.opponents import Opponents
from dojo_bridge.training.self_play import SelfPlay
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.aggregation import Aggregation
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.curriculum import Curricula
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.run.logger import Logger, LogOutput
from dojo_trainers.run.run import Run
from dojo_trainers.run.start import Launch


class Driver:
    def __init__(
        self,
        environment: Environment,
        config: RunConfig,
        launch: Launch,
        folder: RunFolder,
        outputs: Sequence[LogOutput],
    ) -> None:
        self.behaviors: dict[str, Behavior] = {}
        self.runs: list[Run] = []
        self.answering_seconds = 0.0
        self.bottleneck: BottleneckWatch | None = None
        self.after_answer: Callable[[], None] = lambda: None
        self._environment = environment
        self._config = config
        self._launch = launch
        self._folder = folder
        self._outputs = outputs
        self._curricula = Curricula(config.environment_parameters, launch.seed, folder.status.lessons)
        self._curricula.log_lessons()
        self.self_play = SelfPlay(folder, launch.seed, partial(environment.set_parameters, {}, reset=True))
        self._opponents = Opponents()
        environment.set_parameters(self._curricula.samplers(), reset=False)

    @property
    def finished(self) -> bool:
        trained = bool(self.runs) and all(run.finished for run in self.runs)
        return trained and self.self_play.challenge is None

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        for message in messages:  # first, so that starting a run is not timed as acting
            for spec, _, _ in message.ticks:
                self._admit(spec)
        started = time.perf_counter()
        self_play = self.self_play
        if self_play.pools:
            self_play.observe(messages)
            replies = self._opponents.answer(messages, self_play.lineup, self._answer_learners)
        else:
            replies = self._answer_learners(messages)
        for run in self.runs:
            run.advance()
        if self_play.pools:
            self_play.advance()
        if self._curricula.lessons != self._curricula.last_lessons and self_play.challenge is None:
            self._advance_lessons()
        self.answering_seconds += time.perf_counter() - started
        if self.bottleneck is not None:
            self.bottleneck.add_work(started)
        self.after_answer()
        return replies

    def close(self) -> None:
        """Saves every behavior, even if saving one of them fails."""
        with ExitStack() as saves:
            for run in self.runs:
                saves.callback(run.close)

    def _answer_learners(self, messages: Sequence[Message]) -> list[list[Actions]]:
        requests: dict[str, list[Request]] = defaultdict(list)
        for message in messages:
            self._note(message)
            for spec, team, tick in message.ticks:
                if tick.ended is not None:
                    self.behaviors[spec.behavior].end(message.player, team, tick.ended)
                if len(tick.deciding.agents):
                    requests[spec.behavior].append(Request(message.player, team, tick.deciding))

        decided = {name: iter(self.behaviors[name].decide(batch)) for name, batch in requests.items()}
        return [
            [
                next(decided[spec.behavior]) if len(tick.deciding.agents) else no_actions(spec, 0)
                for spec, _, tick in message.ticks
            ]
            for message in messages
        ]

    def _note(self, message: Message) -> None:
        if message.fresh:
            for behavior in self.behaviors.values():
                behavior.forget(message.player)
        for name, values in message.stats.items():
            for value, aggregation in values:
                # As in mlagents, so that players do not overwrite each other.
                if aggregation != Aggregation.MOST_RECENT or message.player == 0:
                    for run in self.runs:
                        run.logger.add(name, value, aggregation)

    def _admit(self, spec: GameSpec) -> None:
        name = spec.behavior
        if (known := self.behaviors.get(name)) is not None:
            if spec is not known.spec:
                known.run.require_spec(behavior_spec(spec))
            return
        settings = self._config.behavior(name, beside=self.behaviors)
        logger = Logger(name, settings, self._outputs)
        run = Run(name, behavior_spec(spec), settings, self._launch, self._folder, logger, self._curricula)
        self.behaviors[name] = Behavior(run, spec)
        self.runs.append(run)
        if settings.self_play is not None and run.training:
            self.self_play.add_behavior(run)
            self._opponents.add_behavior(name, run.learning.actor, run.learner.device)

    def _advance_lessons(self) -> None:
        progress = {run.name: run.step / run.settings.max_steps for run in self.runs}
        changed, must_reset = self._curricula.advance(progress)
        if changed:
            self._environment.set_parameters(self._curricula.samplers(), reset=must_reset)
