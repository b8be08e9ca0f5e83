"""`export` of a stock checkpoint, whose sensors come from elsewhere."""

import shutil

import numpy as np
import pytest
import torch

from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.errors import DojoError
from dojo_trainers.transfer.stock import with_kinds
from mlagents_dojo import export
from mlagents_dojo.cli import main
from tests.evaluation.test_unity_agents import HEADER, behavior, game_object, script
from tests.tasks import Cue
from tests.transfer.stock_runs import CASES, FOLDER, STORED, write_run
from tests.transfer.test_stock import assert_acts_as_stock

pytestmark = pytest.mark.filterwarnings("ignore:::torch.*")  # of the stock export


class Scene(Cue):
    spec = GameSpec("Agent", STORED["ppo"].spec.sensors, 2, (3, 2))

    def observe(self):
        return [np.zeros((len(self.agents), *sensor.shape), np.float32) for sensor in self.spec.sensors]


@pytest.fixture
def alone(tmp_path):
    return shutil.copy(FOLDER / "ppo/checkpoint.pt", tmp_path / "checkpoint.pt")


@pytest.mark.parametrize("name", STORED)
def test_a_model_of_the_run_tells_the_sensors(name, tmp_path):
    folder = shutil.copytree(FOLDER / name, tmp_path / "run/Agent")
    assert_acts_as_stock(STORED[name], folder, export(folder / "checkpoint.pt"))


@pytest.mark.plugin
@pytest.mark.parametrize("name", ["goal", "goal, one layer", "buffers"])
def test_goals_and_entities_are_told_by_their_shapes(name, tmp_path):
    write_run(CASES[name], folder := tmp_path / "Agent")
    assert_acts_as_stock(CASES[name], folder, export(folder / "checkpoint.pt"))


def test_a_goal_as_large_as_other_sensors_is_not_guessed():
    layers = {"layers.0.bias": torch.zeros(8), "layers.3.hypernet.0.weight": torch.zeros(8, 5)}
    content = {"Policy": {f"network_body._body_endoder.{name}": each for name, each in layers.items()}}

    def goals(*sizes):
        return [each.goal for each in with_kinds(content, [Sensor("a", (size,)) for size in sizes])]

    assert goals(2, 4, 3) == [True, False, True]
    with pytest.raises(DojoError, match="which sensors are goals"):
        goals(2, 5, 3)


@pytest.mark.parametrize("way", ["model", "prefab", "scene"])
def test_a_checkpoint_alone_needs_its_sensors_named(alone, tmp_path, capsys, way):
    assert main(["export", str(alone)]) == 1
    assert "Give --like" in capsys.readouterr().err
    rays = script(2, 10, m_SensorName="Rays", m_ObservationSize=6, m_ObservationType=0)
    agent = game_object(10) + behavior(1, 10).replace("Size: 6", "Size: 3") + rays
    (tmp_path / "Agent.prefab").write_text(HEADER + agent)
    flag = {
        "model": f"--like={FOLDER / 'ppo/Agent-0.onnx'}",
        "prefab": f"--like={tmp_path / 'Agent.prefab'}",
        "scene": f"--sim={__name__}:Scene",
    }
    assert main(["export", str(alone), flag[way]]) == 0
    assert_acts_as_stock(STORED["ppo"], FOLDER / "ppo", tmp_path / "checkpoint.onnx")


def test_the_model_of_another_agent_is_refused(alone):
    with pytest.raises(DojoError, match=r"Cannot export .* has 9 inputs .* as it was trained"):
        export(alone, like=FOLDER / "grid/Agent-0.onnx")
    assert not alone.with_suffix(".onnx").exists()


def test_a_checkpoint_from_before_the_goal_layer_is_refused_with_the_real_limit(alone):
    content = torch.load(alone, weights_only=True)
    policy = {
        name.replace("_body_endoder", "linear_encoder"): each for name, each in content["Policy"].items()
    }
    torch.save(content | {"Policy": policy}, alone)
    with pytest.raises(DojoError, match=r"before mlagents 0\.26"):
        export(alone)
