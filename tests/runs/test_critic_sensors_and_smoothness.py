"""Both keys at once through whole runs, in self-play."""

from dataclasses import replace

import numpy as np

import mlagents_dojo as dojo
from dojo_bridge.judging import Model
from dojo_sims.game import Sensor
from tests.runs.games import Duel
from tests.runs.setups import config_of
from tests.training import quick_entry


class ToldDuel(Duel):
    """Its first sensor repeats the side, so a policy that could read it would learn to."""

    spec = replace(Duel.spec, sensors=(Sensor("answer", (2,)), *Duel.spec.sensors))

    def observe(self):
        return super().observe() * 2


def told_duel(trainer_type, max_steps, smoothness=0.2):
    self_play = {"save_steps": 200, "swap_steps": 100, "team_change": 400}
    keys = {"critic_sensors": ["answer"], "smoothness": smoothness, "self_play": self_play}
    return config_of({ToldDuel: quick_entry(trainer_type, max_steps=max_steps, **keys)})


def assert_goes_by_the_side_alone(path):
    sides = np.eye(2, dtype=np.float32)
    for answers in sides, 100 * sides[::-1], np.full_like(sides, np.nan):
        assert Model(path).act([answers, sides], deterministic=True).discrete.tolist() == [[0], [1]]


def test_a_run_trains_resumes_with_another_smoothness_and_exports(project, driver):
    results = project.results(ToldDuel)
    project.train(driver, told_duel("auto", 500), games=[ToldDuel])
    project.train(driver, told_duel("auto", 700, smoothness=0), "--resume", games=[ToldDuel])
    assert results.checkpoint.step >= 700
    assert_goes_by_the_side_alone(results.model)
    checkpoint = results.run_folder / "Side/checkpoint.pt"
    assert_goes_by_the_side_alone(dojo.export(checkpoint, project.folder / "again.onnx"))
