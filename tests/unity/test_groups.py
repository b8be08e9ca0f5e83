"""Unity's own `SimpleMultiAgentGroup`, in two teams."""

import numpy as np
import pytest

from tests.runs.commands import DIRECT, LEARN
from tests.training import quick_entry
from tests.unity.players import team_player
from tests.unity.test_training import train


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_a_runner_who_is_disabled_before_its_team_is_paid_learns_by_self_play(driver, tmp_path):
    self_play = {"save_steps": 500, "team_change": 700, "swap_steps": 250}
    keys = {"learning_rate": 0.03, "learning_rate_schedule": "constant", "judge_episodes": 8}
    settings = quick_entry("fast_poca", max_steps=3200, self_play=self_play, **keys)
    model = train(driver, team_player(), "Relay", settings, tmp_path)
    shown = np.eye(2, dtype=np.float32).repeat(200, axis=0)
    named = model.act([shown], deterministic=False).discrete[:, 0]
    assert np.mean(named == shown.argmax(axis=1)) > 0.9
