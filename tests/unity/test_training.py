"""Unity's own client trains over gRPC, against the bridge and against `mlagents-learn`."""

from contextlib import closing

import numpy as np
import pytest

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import make_game
from dojo_sims.game import Actions
from tests.runs.commands import DIRECT, LEARN, Project
from tests.unity.packages import ML_AGENTS_2
from tests.unity.players import PROBES, complaints, open_player, play_models, probe_player
from tests.unity.project import scene_player
from tests.unity.scenes import each_scene


def train(driver, player, behavior, settings, folder):
    """Returns the exported model."""
    with closing(Project(folder)) as project:
        project.train(driver, {"behaviors": {behavior: settings}}, f"--env={player}", wire=True)
    assert complaints(folder) == []
    return Model(project.results(behavior).model)


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
@each_scene
def test_the_scene_trains_a_model_that_fits_it(scene, driver, tmp_path):
    spec, settings = make_game(scene.sim, 1).spec, scene.training
    if driver == DIRECT and settings["trainer_type"] == "ppo":  # only `mlagents-learn` has the stock trainers
        settings = settings | {"trainer_type": "fast_ppo"}
    model = train(driver, scene_player(scene.path), spec.behavior, settings, tmp_path)
    assert misfits(model, spec) == []


@pytest.mark.plugin
def test_dqn_learns_to_name_what_it_is_shown_under_mlagents_learn(tmp_path):
    settings = {"trainer_type": "dqn", "max_steps": 3000, "hyperparameters": {"buffer_init_steps": 200}}
    model = train(LEARN, probe_player("Choice"), "Choice", settings, tmp_path)
    shown = np.eye(4, dtype=np.float32)
    allowed = np.roll(shown, 1, axis=1) == 0
    assert model.act([shown], allowed, deterministic=True).discrete[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_package_2_trains_a_model_that_plays_well_in_its_model_slot(driver, tmp_path):
    settings = {"trainer_type": "dqn", "max_steps": 3000, "hyperparameters": {"buffer_init_steps": 200}}
    train(driver, probe_player("Choice", package=ML_AGENTS_2), "Choice", settings, tmp_path)
    model = tmp_path / "results/run/Choice.onnx"
    agents = play_models(probe_player("Choice", agents=24, model=model, package=ML_AGENTS_2))
    assert {reward for agent in agents for reward in agent["episodeRewards"]} == {1}
    assert {agent["decisions"][0]["discrete"][0] for agent in agents} == {0, 1, 2, 3}


def test_a_warning_from_unitys_code_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setitem(PROBES, "Line", (3, *PROBES["Line"][1:]))  # the agent observes only 2 numbers
    with open_player(probe_player("Line", agents=1), tmp_path) as environment:
        environment.reset()
        environment.step([[Actions(np.zeros((1, 1), np.float32), np.zeros((1, 0), int))]])
    assert "Fewer observations" in complaints(tmp_path)[0]
