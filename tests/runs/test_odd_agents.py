"""Agents that ask much of a learner, over gRPC under both commands."""

import numpy as np

from dojo_sims.game import GameSpec, Sensor
from tests.learning.branches import Climb
from tests.training import score


class AllAtOnce(Climb):
    """Two branches that pay only together, with a mask and an empty sensor, and paid as time is up."""

    spec = GameSpec("AllAtOnce", (Sensor("blank", (0,)), *Climb.spec.sensors), branches=(4, 3))

    def observe(self):
        return [np.zeros((len(self.agents), 0), np.float32), *super().observe()]

    def masks(self):
        return np.tile(np.arange(7) != 3, (len(self.agents), 1))

    def play(self, actions):
        return super().play(actions)[0], False, True


def test_dqn_learns_a_masked_pair_from_the_last_step_beside_an_empty_sensor(project, driver):
    config = {"behaviors": {"AllAtOnce": {"trainer_type": "dqn", "max_steps": 4000}}}
    project.train(driver, config, games=[AllAtOnce], wire=True)
    assert score(project.results(AllAtOnce).run_folder / "AllAtOnce.onnx", AllAtOnce) == 1
