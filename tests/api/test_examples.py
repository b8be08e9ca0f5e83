"""The programs in examples/, the notebook, and the code of the manual."""

import importlib
import re
import runpy
import shutil
import sys
from contextlib import closing
from functools import partial

import nbformat
import pytest
from nbclient import NotebookClient

import mlagents_dojo as dojo
from dojo_trainers.config.yaml_file import read_yaml
from mlagents_dojo.cli import main
from tests.runs.commands import DIRECT, LEARN, Project, sim
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.unity import players
from tests.wire.harness import ROOT

EXAMPLES = ROOT / "examples"
LEARNER = EXAMPLES / "my_learner"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_stable_baselines_learns_3dball_over_the_wire_and_its_model_scores_99(monkeypatch, capsys):
    run("sb3_ball.py", monkeypatch)
    output = capsys.readouterr().out
    assert "No faults." in output
    assert float(re.search(r"Mean reward +(\S+)", output)[1]) >= 99


SAID = "The game says: Loaded cellar at difficulty 1\nThe game says: Loaded tower at difficulty 3\n"


def test_the_side_channel_talks_to_a_numpy_game(monkeypatch, capsys):
    run("side_channel.py", monkeypatch)
    assert capsys.readouterr().out == SAID


def test_the_side_channel_talks_to_unitys_own_client(monkeypatch, capsys):
    scripts = players.compile_scripts(
        "Levels", [players.SOURCES / "ProbeAgents.cs", EXAMPLES / "LevelLoader.cs"]
    )
    loader = {"name": "Loader", "components": [{"id": "loader", "class": "LevelLoader", "fields": {}}]}
    run("side_channel.py", monkeypatch, players.build_player([loader, players.probe("Line", 0)], scripts))
    assert capsys.readouterr().out == SAID


PRINTER = """
import mlagents_dojo as dojo

class Printer(dojo.LogOutput):
    def write(self, summary):
        print("Heard", summary.step, "Policy/Elite Reward" in summary.statistics, flush=True)

    def close(self):
        print("Closed", flush=True)
"""


def install(folder):
    """What pip would leave of the example's package, with a logger and a broken learner beside it."""
    shutil.copy(LEARNER / "cross_entropy.py", folder)
    (folder / "printer.py").write_text(PRINTER)
    group, line = re.search(
        r'entry-points\."(.*)"\]\n(.*)', (LEARNER / "pyproject.toml").read_text()
    ).groups()
    (information := folder / "cross_entropy-1.dist-info").mkdir()
    (information / "METADATA").write_text("Name: cross-entropy\nVersion: 1\n")
    entries = [f"[{group}]", line.replace('"', ""), "broken = nowhere:Learner"]
    entries += ["[mlagents_dojo.log_outputs]", "printer = printer:Printer"]
    (information / "entry_points.txt").write_text("\n".join(entries))
    sys.path.append(str(folder))
    if plugin := sys.modules.get("dojo_trainers.plugin.settings"):  # the tests' processes have it preloaded
        importlib.reload(plugin)


def walks_the_shortest_path(model):
    return dojo.evaluate(model, sim="maze", deterministic=True, episodes=1).mean == pytest.approx(0.94)


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_a_package_adds_a_learner_and_a_logger_through_its_entry_points(driver, tmp_path):
    with closing(Project(tmp_path)) as project:
        output = project.train(
            driver, LEARNER / "maze.yaml", games=["maze"], prepare=partial(install, tmp_path)
        )
    assert (output.count("Heard 8000 True"), output.count("Closed")) == (1, 1)
    assert walks_the_shortest_path(project.results("Maze").model)
    assert "Policy/Elite Reward" in (tmp_path / "results/run/Maze/statistics.csv").read_text()


def test_a_learner_beside_the_config_needs_no_install_and_has_its_keys_checked(tmp_path):
    shutil.copy(LEARNER / "cross_entropy.py", tmp_path)
    entry = read_yaml(LEARNER / "maze.yaml")["behaviors"]["Maze"] | {
        "trainer_type": "cross_entropy:CrossEntropy"
    }
    result = dojo.train({"behaviors": {"Maze": entry}}, sim="maze", seed=1)
    assert walks_the_shortest_path(dojo.export(result.checkpoints["Maze"]))
    with pytest.raises(dojo.DojoError, match="Did you mean 'elite_share'"):
        dojo.train({"default_settings": entry | {"hyperparameters": {"elite_shar": 1}}}, sim="maze")


def test_weights_and_biases_stores_the_statistics_offline(tmp_path, monkeypatch):
    settings = {"MODE": "offline", "ERROR_REPORTING": "false", "CONSOLE": "off", "DISABLE_GIT": "true"}
    settings |= {f"X_DISABLE_{part}": "true" for part in ("STATS", "META", "MACHINE_INFO")}
    settings |= dict.fromkeys(("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"), str(tmp_path))
    for name, value in settings.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    shutil.copy(EXAMPLES / "wandb_logger.py", tmp_path)
    (tmp_path / "side.yaml").write_text(str(side_config(max_steps=256, summary_freq=128)))
    try:
        assert main(["train", "side.yaml", "--sim", sim(Side), "--logger", "wandb_logger:WandbLogger"]) == 0
        assert wandb.run is None
    finally:
        wandb.teardown()

    store = DataStore()
    store.open_for_scan(*map(str, tmp_path.glob("wandb/offline-run-*/*.wandb")))
    items = [item for data in iter(store.scan_data, None) for item in Record.FromString(data).history.item]
    logged = [(item.key or item.nested_key[0], item.value_json) for item in items]
    assert [value for name, value in logged if name == "Side/Step"] == ["128", "256"]
    assert [float(value) for name, value in logged if name == "Side/Side/Pay"] == [1, 1]


INTERRUPTED = """
import signal
interrupt = lambda summary: summary.step == 1500 and signal.raise_signal(signal.SIGINT)
dojo.train({"behaviors": {"Maze": dqn}}, sim="maze", run_id="stopped", callbacks=[interrupt])
"""
RESUMED = """
dojo.train({"behaviors": {"Maze": dqn | {"max_steps": 1600}}}, sim="maze", run_id="stopped", resume=True)
"""


def test_the_notebook_runs_in_a_real_kernel_where_an_interrupt_saves_the_run(tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":  # so that it is this Python's kernel
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(EXAMPLES / "maze.ipynb", as_version=4)
    stopped = nbformat.v4.new_code_cell(INTERRUPTED, metadata={"tags": ["raises-exception"]})
    notebook.cells += [stopped, nbformat.v4.new_code_cell(RESUMED)]
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute()

    _, training, curve, policy, score, stopped, resumed = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )
    [bar] = [output.data["text/html"] for output in training if "data" in output]
    assert '<progress value="8000" max="8000">' in bar
    assert [output for output in training if output.get("name") == "stderr" or "\x1b" in str(output)] == []
    assert [list(output.data) for output in (*curve, *policy)] == [["text/plain", "image/png"]] * 2
    assert "0 -> 1 -> 5 -> 9 -> 10 -> 11 -> 15 (6 steps)" in score[0].data["text/plain"]
    assert stopped[-1].ename == "TrainingInterrupted"
    assert "Resuming from step 1504" in "".join(output.get("text", "") for output in resumed)


def test_the_code_of_the_manual_runs(tmp_path):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    manual = (ROOT / "docs/guides/python.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert len(blocks) >= 8
    assert names["score"].mean == pytest.approx(0.94)
    assert dojo.check(names["model"], sim="ball").faults == []
