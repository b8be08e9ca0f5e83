"""Steps that arrive after the policy has moved on from the copy that played them."""

from collections.abc import Callable

import numpy as np

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.experience import Rows
from dojo_trainers.logs.logger import Logger
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.run.learning import Learning

POLICY_LAG = "Policy/Lag"
STALE_SHARE = "Policy/Stale Share"
MOST_LAG = 4  # rounds of learning, for an on-policy learner


class PolicyLag:
    """A driver whose agents act on copies of the actor passes their rows through `admit`."""

    def __init__(self, learner: Learner, learning: Learning, statistics: Logger) -> None:
        self.earlier_lessons = False  # the rows that arrive now were played before the last change of lesson
        self._bounded = learner.task.policy_lags and isinstance(learner, OnPolicyLearner)
        self._learning = learning
        self._statistics = statistics
        self._models: dict[int, Checkpoint] = {}  # by the rounds that they had learned
        self._played_round = 0

    @property
    def earlier_model(self) -> Checkpoint | None:
        """The one that played the latest rows, if it has since been updated."""
        return self._models.get(self._played_round)

    def before_round(self, snapshot: Callable[[], Checkpoint]) -> None:
        if self._bounded:
            self._models[self._learning.rounds] = snapshot()
            self._models.pop(self._learning.rounds - MOST_LAG, None)

    def admit(self, rows: Rows, played_round: int) -> Rows:
        """`played_round` is the copy's `actor_round`. Stale rows stay, as their episodes must be whole."""
        lag, self._played_round = self._learning.rounds - played_round, played_round
        self._statistics.add(POLICY_LAG, lag)
        if not self._bounded:
            return rows
        self._statistics.add(STALE_SHARE, float(lag > MOST_LAG))
        return rows._replace(stale=np.full_like(rows.stale, lag > MOST_LAG))
