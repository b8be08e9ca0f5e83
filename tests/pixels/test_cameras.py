"""`auto` on a camera that is large enough to be shrunk."""

from contextlib import closing

import numpy as np
import pytest

from dojo_sims.game import GameSpec, Sensor
from tests.runs.commands import DIRECT, LEARN, Project
from tests.tasks import Cue
from tests.training import QUICK, quick_entry, score, train


class Dot(Cue):
    """The cue is the side on which a dot of two pixels lies."""

    spec = GameSpec("Dot", (Sensor("camera", (3, 64, 67), picture=True),), branches=(2,))

    def observe(self):
        pictures = np.full((len(self.kinds), 3, 64, 67), 90, np.uint8)
        for row in (30, 31):
            pictures[np.arange(len(self.kinds)), 0, row, 15 + 35 * self.kinds] = 255
        return [pictures]


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_a_small_dot_is_learned_over_the_wire(tmp_path, driver):
    entry = {"trainer_type": "auto", "hyperparameters": QUICK["auto"], "threaded": False, "max_steps": 600}
    with closing(Project(tmp_path)) as project:
        project.train(driver, {"behaviors": {"Dot": entry}}, games=[Dot], wire=True)
        assert score(project.results(Dot).model, Dot) == 1


def test_a_memory_curiosity_and_smoothness_all_read_the_shrunk_image(tmp_path):
    keys = {"network": {"memory": {"memory_size": 8, "sequence_length": 4}}, "smoothness": 0.1}
    signals = {"extrinsic": {}, "curiosity": {"strength": 0.02}}
    entry = quick_entry(
        "auto", max_steps=128, batch_size=8, buffer_init_steps=32, reward_signals=signals, **keys
    )
    run = train(Dot, entry, tmp_path, agents=8)
    assert run.learner.updates > 0
    assert all(np.isfinite(values).all() for values in run.logger.statistics.values())
