"""The command, its page and its JSON."""

import base64
import io
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mlagents_dojo as dojo
from dojo_sims.game import GameSpec, Sensor
from dojo_sims.keydoor import KeyDoor
from dojo_sims.soccer import Soccer
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_unity_agents import rays
from tests.explanation.planted import Stage, chooser, linear, sim
from tests.ports import free_port
from tests.project.projects import WALKER, UnityProject, agent
from tests.report.results import Page

PLAYER = str(Path(sys.executable).with_name("mlagents-dojo-player"))
NAME = "<script>é\x1b</script>"


def films(page):
    sources = [
        address.partition(",")[2] for address in page.addresses if address.startswith("data:image/gif")
    ]
    return [Image.open(io.BytesIO(base64.b64decode(source))) for source in sources]


def test_the_page_and_the_json_are_of_the_episodes_that_eval_scores(tmp_path, capsys):
    model = models.maze_solver(confidence=2).save(tmp_path / "my maze é.onnx")
    page = Page(tmp_path / "new/page.html", model, "--sim", "maze", "--json", command="explain")
    result = json.loads(capsys.readouterr().out)
    assert dojo.evaluate(model, sim="maze").rewards == result["rewards"]
    worst, best = result["timelines"]["worst"], result["timelines"]["best"]
    assert (worst["reward"], best["reward"]) == (min(result["rewards"]), max(result["rewards"]))
    assert result["cost"]["file_bytes"] == model.stat().st_size
    assert result["cost"]["multiplications"] == {"1": 64, "200": 12_800}
    assert ["200", "12,800"] in [row[:2] for row in page.rows]
    assert {finding["heading"] for finding in result["findings"]} <= set(page.texts)
    assert len(films(page)) == 3
    assert films(page)[2].n_frames == best["length"] + 1
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert str(tmp_path) not in (tmp_path / "new/page.html").read_text("utf-8")


class Brightening(Stage):
    """Its camera shows the step, and the agent's reward too."""

    spec = replace(Stage.spec, behavior=NAME, sensors=(Sensor(NAME, (1, 20, 20), picture=True),))

    def observe(self):
        shades = 10 * self.agents + self.steps
        return [np.broadcast_to(shades[:, None, None, None], (len(shades), 1, 20, 20)).astype(np.uint8)]

    def last_rewards(self):
        return -self.agents


@pytest.mark.parametrize("built", [False, True], ids=["sim", "built player"])
def test_each_film_is_of_its_own_episode_and_names_stay_text(tmp_path, capsys, built):
    model = linear(np.full((1, 20, 20, 1), 0.01)).save(tmp_path / "model.onnx")
    game = [sim(Brightening), "--agents", 5]
    scene = ["--env", PLAYER, "--base-port", free_port(), "--env-args", "--sim"] if built else ["--sim"]
    page = Page(tmp_path / "page.html", model, "--episodes", 5, *scene, *game, command="explain")
    assert [film.convert("L").getpixel((0, 0)) for film in films(page)] == [40, 20, 0]
    assert [film.n_frames for film in films(page)] == [11] * 3
    assert any(text.startswith("Where it looks in <script>é") for text in page.texts)
    assert "script" not in page.tags
    assert "\x1b" not in capsys.readouterr().out


class Unrepeatable(Stage):
    def observe(self):
        return [np.random.default_rng().random((len(self.agents), 4))]

    def render(self, agent):
        return np.zeros((8, 8, 3), np.uint8)


def test_a_game_that_does_not_repeat_itself_gets_no_film_of_another_episode(tmp_path):
    model = linear(np.full((4, 1), 0.1)).save(tmp_path / "model.onnx")
    found = dojo.explain(model, tmp_path / "page.html", sim=sim(Unrepeatable), episodes=1)
    assert (list(found.timelines), found.timelines["only"].film.items) == (["only"], [])


def test_two_teams(tmp_path):
    spec = Soccer.spec
    weights = np.random.default_rng(0).normal(size=(spec.sensors[0].size, sum(spec.branches)))
    model = chooser(weights, 0, spec.branches).save(tmp_path / "model.onnx")
    found = dojo.explain(model, None, sim="soccer", episodes=32, max_steps=40)
    assert found.teams == 2
    assert "against itself" in str(found)
    assert "bad_ending" not in [remark.key for remark in found.findings]


def test_a_game_names_its_rays_tags_and_values(tmp_path):
    rays, size = KeyDoor.spec.sensors[0].size, sum(KeyDoor.spec.branches)
    graph = chooser(np.ones((rays, size)), 0, KeyDoor.spec.branches)
    graph.input("obs_1", 3)
    found = dojo.explain(graph.save(tmp_path / "model.onnx"), None, sim="keydoor", episodes=1, max_steps=20)
    names = {part.name for sensor in found.senses.sensors for part in sensor.parts}
    assert names >= {"ray 15°", "tag door", "value 2 (has the key)"}


class Walker(Stage):
    """Its rays hit walls, and never the goal."""

    spec = GameSpec("Walker", (Sensor("Eyes", (28,)), Sensor("VectorSensor_size1", (1,))), continuous_size=1)

    def observe(self):
        walls = self.random.random((len(self.agents), 7, 1)) < 0.5
        return [np.where(walls, [1, 0, 0, 0.5], [0, 0, 1, 1]).reshape(-1, 28), super().observe()[1]]


def test_a_unity_project_names_them_too(tmp_path, caplog):
    project = UnityProject(tmp_path / "My Game")
    project.save("Main.unity", agent(), rays(22, 10, "Eyes"))
    project.walker("float health;", WALKER.replace("1f", "health"))
    graph = linear(np.eye(28)[:, [4]])
    graph.input("obs_1", 1)
    model = graph.save(tmp_path / "model.onnx")
    said = str(found := dojo.explain(model, None, sim=sim(Walker), project=project.path))
    assert found.senses.sensors[1].parts[0].name == "value 0 (health)"
    assert "Nothing ever changed in tag goal." in said
    assert "It ignores VectorSensor_size1, ray ahead," in said
    assert "It depends most on tag wall and ray 23.3° right." in said
    assert not caplog.messages

    project.save("Main.unity", agent(name="Runner"))
    assert "changed in tag 1." in str(dojo.explain(model, None, sim=sim(Walker), project=project.path))
    assert "gives no names for the observations of Walker" in caplog.text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sim", "maze", "-o", "model.onnx"], "must name an .html file"),
        (["--sim", "ball"], "does not fit"),
        (["--sim", "maze", "--episodes", "1001"], "1000"),
        (["--sim", "maze", "--project", "nowhere"], "nowhere"),
        (["--sim", "maze", "-o", "x" * 300 + ".html"], "error: Cannot "),
    ],
)
def test_bad_input_writes_nothing(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    content = models.maze_solver().save(Path("model.onnx")).read_bytes()
    assert main(["explain", "model.onnx", *flags]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_a_keyword_of_eval_alone_is_refused(tmp_path):
    with pytest.raises(dojo.DojoError, match="opponent"):
        dojo.explain(models.maze_solver().save(tmp_path / "model.onnx"), sim="maze", opponent="random")
