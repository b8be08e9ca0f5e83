"""How many updates follow each step, for a learner that spends what the game costs."""

import time
from collections import deque
from statistics import median

from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.experience import Experience
from dojo_trainers.run.learning import Learning

FEWEST_UPDATES = 1 / 8  # for each step. A quicker game waits for them.
MOST_UPDATES = 1.0  # more have saved steps only where a learner asks for them
MOST_WAITING_STEPS = 2048  # which last an ordinary game while the update is compiled
ROUNDS_TO_CHOOSE = 32
_FEWEST_IN_A_ROUND = 16  # updates, as a round has a cost of its own
_ROUNDS_REMEMBERED = 5  # their median passes over a pause, a save and the compiling


class Pace:
    """Each round of learning gets the time in which the game played it, which makes both end together.

    When a round is late, the game plays on, and the steps that it makes meanwhile earn no updates. It waits
    only if the pace is `given`, or could not be lower.
    """

    def __init__(self, learner: OffPolicyLearner, learning: Learning, given: float | None) -> None:
        self.chosen = self.given = given  # the usual updates for each step, once they are known
        self._learner, self._learning = learner, learning
        self._step_seconds: deque[float] = deque(maxlen=_ROUNDS_REMEMBERED)
        self._update_seconds: deque[float] = deque(maxlen=_ROUNDS_REMEMBERED)
        self._first_paces: list[float] = []
        self._began, self._updates = time.perf_counter(), learner.updates
        self._due_steps = 0
        self._fewest = max(FEWEST_UPDATES, learner.fewest_updates)
        self._most = max(MOST_UPDATES, self._fewest)
        self._pace = given or max(1 / learner.steps_per_update, self._fewest)

    def __str__(self) -> str:
        step, update = (1000 * median(each) for each in (self._step_seconds, self._update_seconds))
        return (
            f"a step of the game takes {step:.2g} ms and an update {update:.2g} ms, "
            f"so updates_per_step is {self.chosen:g}"
        )

    @property
    def fills_the_time(self) -> bool:
        """Whether the learner works for as long as the game does."""
        return not self.given and self._pace < self._most

    @property
    def _measured(self) -> bool:
        return len(self._update_seconds) >= _ROUNDS_REMEMBERED // 2 + 1

    def is_due(self, steps: int) -> bool:
        """Whether the next round begins now, with that many steps, though the game may have to wait."""
        if steps < max(self._learner.steps_wanted, _FEWEST_IN_A_ROUND / self._pace):
            return False
        if not self._due_steps:
            self._due_steps = steps
            self._step_seconds.append((time.perf_counter() - self._began) / steps)
        waits = self._measured and (self.given or self._pace == self._fewest)
        return bool(waits) or steps >= MOST_WAITING_STEPS or not self._learning.busy

    def start_round(self, experience: Experience, steps: int, step: int) -> bool:
        """Call it while the learner is idle. Returns whether the pace has just been `chosen`."""
        learner = self._learner
        if learner.updates > self._updates:
            self._update_seconds.append(self._learning.round_seconds / (learner.updates - self._updates))
        if self._measured and not self.given:
            affordable = median(self._step_seconds) / median(self._update_seconds)
            self._pace = min(max(affordable, self._fewest), self._most)
        pace = self._pace * self._due_steps / steps
        learner.steps_per_update, self._updates, self._due_steps = 1 / pace, learner.updates, 0
        self._learning.start(experience, step)
        self._began = time.perf_counter()

        if self.chosen is not None or not self._measured:
            return False
        self._first_paces.append(pace)
        if len(self._first_paces) == ROUNDS_TO_CHOOSE:
            self.chosen = float(f"{median(self._first_paces):.2g}")
        return self.chosen is not None
