"""`check` holds a model only to the rules of the engine that its project has."""

import json

import pytest

from dojo_bridge.model_check.package import package_version
from dojo_bridge.player import client
from dojo_sims.game import GameSpec, Sensor
from mlagents_dojo import check
from tests.evaluation import models
from tests.evaluation.test_check import changed, equal_outputs, float_indices
from tests.evaluation.test_unity_agents import HEADER, behavior, game_object
from tests.ports import free_port
from tests.tasks import Cue
from tests.wire.harness import PLAYER

PACKAGE = "com.unity.ml-agents"


def project(folder, version, engine=None):
    (folder / "Packages").mkdir()
    (folder / "Assets").mkdir()
    manifest = json.dumps({"dependencies": {PACKAGE: version}})
    (folder / "Packages/manifest.json").write_text(manifest, encoding="utf-8-sig")
    if engine:
        locked = {"dependencies": {PACKAGE: {"version": version, "dependencies": {engine: "2.0.0"}}}}
        (folder / "Packages/packages-lock.json").write_text(json.dumps(locked))
    return folder / "Assets"


def with_erf():
    graph = models.Graph()
    graph.input("obs_0", 1)
    return graph.continuous(graph.apply("Erf", "obs_0"), graph.apply("Tanh", "obs_0"), 1)


@pytest.mark.parametrize(
    ("written", "engine", "found"),
    [
        ("2.0.1", None, "2.0.1"),
        ("file:C:/ml-agents/com.unity.ml-agents", "com.unity.barracuda", "2.x"),
        ("file:../../com.unity.ml-agents", "com.unity.sentis", "3.x"),
        ("file:../../com.unity.ml-agents", None, ""),
    ],
)
def test_the_version_comes_from_the_projects_packages(tmp_path, written, engine, found):
    assert package_version(project(tmp_path, written, engine) / "Prefabs/Walker.prefab") == found


@pytest.mark.parametrize("text", ['{"dependencies": {"a": "1",}}', "<<<<<<< HEAD", "", "[]"])
def test_an_invalid_manifest_is_named_and_the_lock_file_gives_the_version(tmp_path, caplog, text):
    assets = project(tmp_path, "2.0.1", "com.unity.barracuda")
    (manifest := tmp_path / "Packages/manifest.json").write_text(text)
    assert package_version(assets) == "2.0.1"
    assert str(manifest) in caplog.text


@pytest.mark.parametrize(
    ("graph", "faulty"),
    [
        (with_erf(), {"2.0.1"}),
        (changed(models.counter(), equal_outputs), {"3.0.0"}),
        (changed(models.maze_solver(), float_indices), {"3.0.0", "4.0.3"}),
    ],
    ids=["Erf", "equal outputs", "float indices"],
)
@pytest.mark.parametrize("version", ["2.0.1", "3.0.0", "4.0.3"])
def test_a_model_in_a_project_gets_only_the_rules_of_its_engine(tmp_path, graph, faulty, version):
    result = check(graph.save(project(tmp_path, version) / "m.onnx", opset=12))
    assert (bool(result.faults), result.notes) == (version in faulty, [])
    assert f"Checked for ML-Agents {version}" in result.description


def test_the_project_is_that_of_the_prefab(tmp_path):
    (tmp_path / "Game").mkdir()
    (prefab := project(tmp_path / "Game", "2.0.1") / "A.prefab").write_text(
        HEADER + game_object(10) + behavior(1, 10)
    )
    model = with_erf().save(tmp_path / "m.onnx", opset=12)
    assert not check(model).faults
    assert any("Erf" in fault for fault in check(model, prefab).faults)


class Old(Cue):
    """Makes its player greet as package 2.0.1."""

    spec = GameSpec("Old", (Sensor("cue", (1,)),), continuous_size=1)

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        client.PACKAGE_VERSION = "2.0.1"


def test_a_running_scene_tells_its_own_version(tmp_path):
    model = with_erf().save(project(tmp_path, "4.0.3") / "m.onnx", opset=12)
    result = check(model, env=PLAYER, env_args=["--sim", f"{__name__}:Old"], base_port=free_port())
    [fault] = result.faults
    assert "Erf" in fault
