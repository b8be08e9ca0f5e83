"""The defaults, with only max_steps changed. `python -m benchmarks.defaults` runs every task."""

import numpy as np
import pytest

from tests.defaults import default_score
from tests.tasks import StopOrGo
from tests.training import score, train


def test_dqn_learns_the_true_values_though_most_of_its_replay_is_exploration(tmp_path):
    run = train(StopOrGo, {"trainer_type": "dqn", "max_steps": 3000}, tmp_path)
    _, values = run.learner.actor.inspect([np.eye(2, dtype=np.float32)])
    assert values == pytest.approx(np.array([[0.5, 0.99], [1, -1]]), abs=0.03)
    assert score(run.folder.model, StopOrGo) == 1


@pytest.mark.parametrize(
    ("trainer_type", "max_steps"), [("reinforce", 52_000), ("fast_ppo", 21_000), ("fast_sac", 400)]
)
def test_the_other_trainers_learn_a_cue_in_their_first_updates(tmp_path, trainer_type, max_steps):
    assert default_score(trainer_type, "Cue", max_steps, tmp_path) == 1
