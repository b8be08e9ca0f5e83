"""What an environment talks to during training: it answers each message, and lets the runs learn."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from dojo_bridge.envs.exchanges import exchange_of
from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.training.base_driver import BaseDriver
from dojo_bridge.training.random_stream import between_turns
from dojo_bridge.training.responder import Responder
from dojo_sims.game import Actions
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.start import Launch
from dojo_trainers.self_play.games import Side


class Driver(BaseDriver):
    def __init__(
        self,
        environment: Environment,
        config: RunConfig,
        launch: Launch,
        folder: RunFolder,
        outputs: Sequence[LogOutput],
    ) -> None:
        super().__init__(environment, config, launch, folder, outputs)
        self.replies_early = False  # leaves recording and learning to `catch_up`, while the game steps
        self._postponed: deque[Callable[[], None]] = deque()
        self._uncounted_seconds: float | None = None  # of the latest answer, until it is caught up with
        self._responder = Responder(self._postponed.append)
        self.behaviors = self._responder.behaviors
        self._was_silent = False
        environment.on_silence = self._save_progress

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        self.catch_up()
        if self._was_silent and any(message.fresh for message in messages):
            for run in self.runs:
                run.meet_new_play()
        self._was_silent = False
        for message in messages:  # first, so that starting a run is not timed as acting
            for spec, _, _ in message.ticks:
                if (known := self.behaviors.get(spec.behavior)) is None:
                    self._responder.add_behavior(self._admit(spec), spec)
                elif spec is not known.spec:
                    self._admit(spec)
        started = time.perf_counter()
        lineup = None
        self.self_play.meet({Side(spec.behavior, team) for each in messages for spec, team, _ in each.ticks})
        if self.self_play.pools:
            self.self_play.follow(list(map(exchange_of, messages)))
            lineup = self.self_play.lineup
        for message in messages:
            self._add_stats(message.stats, message.player == 0)
        replies = self._responder.answer(messages, lineup)
        self._uncounted_seconds = time.perf_counter() - started
        if not self.replies_early or self._steers_scene:
            self.catch_up()
        return replies

    def catch_up(self) -> None:
        """Records the latest answer and advances the runs, unless that is done."""
        if self._uncounted_seconds is None:
            return
        started, self._uncounted_seconds = time.perf_counter() - self._uncounted_seconds, None
        while self._postponed:
            self._postponed.popleft()()
        self._advance(self.runs)
        self._count_time(started)

    def close(self) -> None:
        try:
            self.catch_up()
        finally:
            super().close()

    def _save_progress(self) -> None:
        """While the Editor is paused or gone, no answer comes to write the checkpoint that is due."""
        self._was_silent = True
        with between_turns():
            for run in self.runs:
                run.save_progress()
