"""The brain that a scene talks to during training."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attr
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.settings import RunOptions
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod

from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.training.behavior import Behavior, behavior_spec, no_actions
from dojo_bridge.training.options import check_trainer, parsed_behavior
from dojo_sims.game import Actions, Decisions, GameSpec
from dojo_trainers.config import samplers
from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.plugin.logger import StockLogger
from dojo_trainers.plugin.settings import behavior_settings, written_behavior
from dojo_trainers.run.run import Run
from dojo_trainers.run.start import Launch


class Driver:
    def __init__(
        self, scene: Environment, options: RunOptions, config: Mapping[str, Any], launch: Launch
    ) -> None:
        self.behaviors: dict[str, Behavior] = {}
        self.ledgers: dict[str, StockLogger] = {}
        self.answering_seconds = 0.0
        self.after_answer: Callable[[], None] = lambda: None
        self.after_admission: Callable[[], None] = lambda: None
        self._scene = scene
        self._options = options
        self._config = config
        self._launch = launch
        self._curricula = EnvironmentParameterManager(
            options.environment_parameters, launch.seed, launch.resume
        )
        self._has_lessons = any(
            len(entry.curriculum) > 1 for entry in (options.environment_parameters or {}).values()
        )
        scene.set_parameters(self._samplers(), reset=False)
        self._curricula.log_current_lesson()

    @property
    def finished(self) -> bool:
        return bool(self.behaviors) and all(behavior.run.finished for behavior in self.behaviors.values())

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        for message in messages:  # first, so that starting a run is not timed as acting
            for spec, _, _ in message.ticks:
                self._admit(spec)
        started = time.perf_counter()
        requests: dict[str, list[tuple[int, Decisions]]] = defaultdict(list)
        for message in messages:
            self._note(message)
            for spec, _, tick in message.ticks:
                if tick.ended is not None:
                    self.behaviors[spec.behavior].end(message.player, tick.ended)
                if len(tick.deciding.agents):
                    requests[spec.behavior].append((message.player, tick.deciding))

        decided = {name: iter(self.behaviors[name].decide(batch)) for name, batch in requests.items()}
        replies = [
            [
                next(decided[spec.behavior]) if len(tick.deciding.agents) else no_actions(spec, 0)
                for spec, _, tick in message.ticks
            ]
            for message in messages
        ]
        for behavior in self.behaviors.values():
            behavior.run.advance()
        if self._has_lessons:
            self._advance_lessons()
        self.answering_seconds += time.perf_counter() - started
        self.after_answer()
        return replies

    def close(self) -> None:
        """Saves every behavior, even if saving one of them fails."""
        with ExitStack() as saves:
            for behavior in self.behaviors.values():
                saves.callback(behavior.run.close)

    def _samplers(self) -> dict[str, samplers.SamplerSettings]:
        kinds: dict[str, Any] = {
            "ConstantSettings": samplers.ConstantSampler,
            "UniformSettings": samplers.UniformSampler,
            "GaussianSettings": samplers.GaussianSampler,
            "MultiRangeUniformSettings": samplers.MultiRangeSampler,
        }
        return {
            name: kinds[type(stock).__name__].model_construct(**attr.asdict(stock))
            for name, stock in self._curricula.get_current_samplers().items()
        }

    def _note(self, message: Message) -> None:
        if message.fresh:
            for behavior in self.behaviors.values():
                behavior.forget(message.player)
        for name, values in message.stats.items():
            for ledger in self.ledgers.values():
                for value, aggregation in values:
                    if (method := StatsAggregationMethod(aggregation)) != StatsAggregationMethod.MOST_RECENT:
                        ledger.reporter.add_stat(name, value, method)
                    elif message.player == 0:  # as in mlagents, so that players do not overwrite each other
                        ledger.reporter.set_stat(name, value)

    def _admit(self, spec: GameSpec) -> None:
        name = spec.behavior
        if (known := self.behaviors.get(name)) is not None:
            if spec is not known.spec:
                known.run.require_spec(behavior_spec(spec))
            return
        options = self._options
        if name not in options.behaviors and "trainer_type" not in written_behavior(self._config, name):
            raise DojoError(
                f"The scene has the behavior '{name}', and the config has only "
                f"{', '.join(options.behaviors)}.{did_you_mean(name, options.behaviors)} "
                "Make the two names equal, or add default_settings with a trainer_type."
            )
        check_trainer(name, written_behavior(self._config, name))
        parsed = parsed_behavior(options, name)
        settings = behavior_settings(name, parsed, self._config)
        path = Path(options.checkpoint_settings.write_path) / name
        lesson_rewards: deque[float] = deque(maxlen=self._curricula.get_minimum_reward_buffer_size(name))
        ledger = StockLogger(path, parsed, settings, self._config, lesson_rewards, adds_lengths=True)
        self.behaviors[name] = Behavior(Run(behavior_spec(spec), settings, path, ledger, self._launch), spec)
        self.ledgers[name] = ledger
        self.after_admission()

    def _advance_lessons(self) -> None:
        runs = {name: behavior.run for name, behavior in self.behaviors.items()}
        changed, must_reset = self._curricula.update_lessons(
            {name: run.step for name, run in runs.items()},
            {name: run.settings.max_steps for name, run in runs.items()},
            {name: list(ledger.reward_buffer) for name, ledger in self.ledgers.items()},
        )
        if changed:
            for ledger in self.ledgers.values():
                ledger.reward_buffer.clear()
            self._scene.set_parameters(self._samplers(), reset=must_reset)
