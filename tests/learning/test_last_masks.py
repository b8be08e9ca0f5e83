"""A step that Max Step cuts off is learned from, though Unity sends no mask after it."""

import numpy as np
import pytest

from dojo_sims.game import GameSpec, Sensor
from tests.tasks import FewLegal, Task, one_hot
from tests.training import quick_entry, score, train


class PaidAtTheBell(Task):
    """Only the second step pays, for naming the kind, and then time is up. Action 2 is masked."""

    spec = GameSpec("PaidAtTheBell", (Sensor("kind_and_stage", (4,)),), branches=(3,))

    def observe(self):
        return [one_hot(self.kinds + 2 * (self.steps % 2), 4)]

    def masks(self):
        return np.tile([True, True, False], (len(self.agents), 1))

    def play(self, actions):
        last = self.steps == 2
        return last & (actions.discrete[:, 0] == self.kinds), False, last


class BackToTheStart(FewLegal):
    """Time is up after the second step, in the first state, which allows none of the second's actions."""

    def observe(self):
        return [one_hot(self.steps % 2, 2)]

    def play(self, actions):
        rewards, over, _ = super().play(actions)
        return rewards, False, over


@pytest.mark.parametrize(("trainer_type", "max_steps"), [("dqn", 3000), ("fast_sac", 600)])
def test_the_reward_of_the_last_step_is_learned(tmp_path, trainer_type, max_steps):
    run = train(PaidAtTheBell, {"trainer_type": trainer_type, "max_steps": max_steps}, tmp_path)
    assert score(run.folder.model, PaidAtTheBell) == 1


def test_the_last_observation_is_worth_its_best_allowed_action(tmp_path):
    """Each step costs 1, so both states are worth -2. An action that was never tried is near 0."""
    run = train(BackToTheStart, quick_entry("dqn", gamma=0.5, n_step=1, max_steps=3000), tmp_path)
    values = run.learner.actor.inspect([np.eye(2, dtype=np.float32)])[1]
    assert values[[0, 1], FewLegal.LEGAL[:, 0]] == pytest.approx([-2, -2], abs=0.1)
