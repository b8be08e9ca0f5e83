"""Unity's own client trains against `mlagents-learn` over gRPC."""

from contextlib import closing

import numpy as np
from mlagents_envs.environment import UnityEnvironment

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import make_game
from tests.ports import free_port
from tests.runs.commands import LEARN, Project
from tests.unity.players import PROBES, complaints, probe_player
from tests.unity.project import scene_player
from tests.unity.scenes import each_scene


def train(player, behavior, settings, folder):
    """Returns the exported model."""
    with closing(Project(folder)) as project:
        project.train(LEARN, {"behaviors": {behavior: settings}}, f"--env={player}")
    assert complaints(folder) == []
    return Model(project.results(behavior).model)


@each_scene
def test_the_scene_trains_a_model_that_fits_it(scene, tmp_path):
    spec = make_game(scene.sim, 1).spec
    model = train(scene_player(scene.path), spec.behavior, scene.training, tmp_path)
    assert misfits(model, spec) == []


def test_dqn_learns_to_name_what_it_is_shown(tmp_path):
    settings = {"trainer_type": "dqn", "max_steps": 3000, "hyperparameters": {"buffer_init_steps": 200}}
    model = train(probe_player("Choice"), "Choice", settings, tmp_path)
    shown = np.eye(4, dtype=np.float32)
    allowed = np.roll(shown, 1, axis=1) == 0
    assert model.act([shown], allowed, deterministic=True).discrete[:, 0].tolist() == [0, 1, 2, 3]


def test_a_warning_from_unitys_code_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setitem(PROBES, "Line", (3, *PROBES["Line"][1:]))  # the agent observes only 2 numbers
    player = probe_player("Line", agents=1)
    with closing(UnityEnvironment(str(player), base_port=free_port(), log_folder=str(tmp_path))) as scene:
        scene.reset()
    assert "Fewer observations" in complaints(tmp_path)[0]
