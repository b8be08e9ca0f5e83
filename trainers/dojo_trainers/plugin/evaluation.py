"""Evaluations under `mlagents-learn`, which tells a policy of decisions and a trainer of endings."""

import numpy as np
from mlagents.trainers.trajectory import Trajectory
from mlagents_envs.base_env import DecisionSteps

from dojo_trainers.acting.actions import Acted
from dojo_trainers.run.run import Run


class HostedEvaluation:
    """Lets a run's evaluation choose the actions of its agents, and keeps their trajectories from the run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._busy: set[str] = set()  # in an episode, of which the run hears only with its first trajectory
        self._ended: list[str] = []

    def overrule(
        self,
        acted: Acted,
        requests: DecisionSteps,
        agents: list[str],
        preprocessed: list[np.ndarray],
        masks: np.ndarray,
    ) -> None:
        """Changes the rows of `acted` whose agents play for the evaluation."""
        if (evaluation := self._run.evaluation) is not None:
            rows = np.flatnonzero(evaluation.claim(agents, self._run.slots, self._busy))
            if len(rows):
                rewards = (requests.reward + requests.group_reward)[rows]
                seen = [sensor[rows] for sensor in preprocessed]
                own = evaluation.decide([agents[row] for row in rows], seen, masks[rows], rewards)
                for column, values in zip(acted, own, strict=True):
                    column[rows] = values
        self._busy.update(agents)

    def note_endings(self, agents: list[str]) -> None:
        """Of episodes that have ended, or were broken off."""
        self._busy.difference_update(agents)
        self._ended += agents

    def takes(self, trajectory: Trajectory) -> bool:
        evaluation = self._run.evaluation
        if evaluation is None or trajectory.agent_id not in evaluation.slots.by_agent:
            return False
        if trajectory.done_reached:
            last = trajectory.steps[-1]
            evaluation.end([trajectory.agent_id], np.array([last.reward + last.group_reward]))
        return True

    def finish_reading(self) -> None:
        """An episode that ended with no trajectory was broken off by a reset or a restart."""
        if self._ended and self._run.evaluation is not None:
            self._run.evaluation.slots.leave(self._ended)
        self._ended = []
