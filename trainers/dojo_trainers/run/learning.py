"""Updates, either between two decisions or on a thread of their own."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.experience import Experience
from dojo_trainers.logs.logger import Logger


class Learning:
    """With a thread, agents act on a copy that is refreshed after each experience is learned.

    One experience is learned while the next is played, so the copy is never further behind than that.
    """

    def __init__(self, learner: Learner, logger: Logger, threaded: bool) -> None:
        self.actor = deepcopy(learner.actor).to(learner.acting_device) if threaded else learner.actor
        self.seconds = 0.0  # for which the game had to wait
        self.round_seconds = 0.0  # that the latest experience took to learn
        self.statistics: dict[str, float] = {}  # of the latest experience
        self.rounds = self.actor_round = 0  # experiences that were begun, and that `actor` has learned from
        self.learner = learner
        self._logger = logger
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="learner") if threaded else None
        self._pending: Future[dict[str, float]] | None = None

    @property
    def busy(self) -> bool:
        return self._pending is not None and not self._pending.done()

    def start(self, experience: Experience, step: int) -> None:
        """Call `settle` first."""
        self.rounds += 1
        if self._thread is not None:
            self._pending = self._thread.submit(self._learn, experience, step)
            return
        self._report(self._learn(experience, step))
        self.seconds += self.round_seconds

    def settle(self) -> None:
        """Waits until the learner is idle, and raises what it raised."""
        if self._pending is None:
            return
        started = time.perf_counter()
        self._pending.exception()  # waits, so that Ctrl+C here leaves the update to be waited for again
        pending, self._pending = self._pending, None
        self._report(pending.result())
        self.actor.load_state_dict(self.learner.actor.state_dict())
        self.seconds += time.perf_counter() - started

    def _learn(self, experience: Experience, step: int) -> dict[str, float]:
        started = time.perf_counter()
        statistics = self.learner.learn(experience, step)
        self.round_seconds = time.perf_counter() - started
        return statistics

    def _report(self, statistics: dict[str, float]) -> None:
        self.statistics, self.actor_round = statistics, self.rounds
        for name, value in statistics.items():
            self._logger.add(name, value)
