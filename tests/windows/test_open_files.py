"""Files of a run that another program holds open, which Windows then neither replaces nor removes."""

import csv
import shutil
from contextlib import ExitStack, contextmanager

import pytest

import mlagents_dojo as dojo
from dojo_trainers.core.errors import WriteError
from dojo_trainers.core.files import write_whole
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.ports import free_port
from tests.runs.commands import ROOT, Results, sim
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.training import score
from tests.wire.harness import PLAYER

pytestmark = pytest.mark.windows


@contextmanager
def held(path):
    """As a spreadsheet holds a file: others may only read it."""
    import _winapi

    share_read = 1
    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, share_read, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def train(folder, max_steps, **keywords):
    config = side_config(max_steps=max_steps, summary_freq=64, checkpoint_interval=128, keep_checkpoints=1)
    scene = {} if "env" in keywords else {"sim": sim(Side), "agents": 32}
    dojo.train(config, run_id="run", results_dir=folder.parent, seed=1, verbose=False, **scene, **keywords)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    train(folder := tmp_path_factory.mktemp("earlier") / "run", 640)
    return folder


@pytest.fixture
def run(earlier, tmp_path):
    return Results(shutil.copytree(earlier, tmp_path / "run"), "Side")


def at_step(step, action):
    return [lambda summary: summary.step == step and action() and False]


@pytest.mark.parametrize("name", ["Side.onnx", "Side/events.*", "Side/statistics.csv", "configuration.yaml"])
def test_force_refuses_with_nothing_changed_until_the_file_is_closed(run, name):
    [path], files = run.run_folder.glob(name), run.all_files()
    with path.open("rb"), pytest.raises(WriteError, match=f"{path.name}: .*Close any program"):
        train(run.run_folder, 256, force=True)
    assert run.all_files() == files
    train(run.run_folder, 256, force=True)
    assert run.numbered_steps() == [256]


@pytest.mark.parametrize("closed", [False, True])
def test_a_forced_run_keeps_its_work_if_a_file_is_opened_after_its_start(run, closed):
    files, waiting = run.all_files(), run.folder / "waiting.pt"
    with ExitStack() as holding:
        callbacks = at_step(64, lambda: holding.enter_context(held(run.folder / "statistics.csv")))
        if closed:
            train(run.run_folder, 512, force=True, callbacks=callbacks + at_step(448, holding.close))
            assert run.checkpoint.step == 512
            assert not waiting.exists()
            return
        with pytest.raises(WriteError, match=r"statistics\.csv: .*The new weights are in .*waiting\.pt"):
            train(run.run_folder, 512, force=True, callbacks=callbacks)
    assert files.items() <= run.all_files().items()
    assert Checkpoint.read(waiting).step == 512
    assert main(["export", str(waiting)]) == 0


@pytest.mark.parametrize(
    "name", ["Side.onnx", "Side/Side-640.onnx", "Side/statistics.csv", "configuration.yaml"]
)
def test_a_resume_goes_on_and_tries_the_file_again(run, name):
    model, reached = run.model.read_bytes(), []
    with ExitStack() as holding:
        holding.enter_context(held(run.run_folder / name))
        callbacks = at_step(832, lambda: reached.append(run.checkpoint.step)) + at_step(832, holding.close)
        train(run.run_folder, 1024, resume=True, callbacks=callbacks)
    assert reached == [768]
    assert run.model.read_bytes() == (run.folder / "Side-1024.onnx").read_bytes() != model
    assert run.numbered_steps(".onnx") == run.numbered_steps(".pt") == [1024]
    assert "max_steps: 1024" in run.configuration_file.read_text()
    with (run.folder / "statistics.csv").open(newline="") as file:
        steps = [row["step"] for row in csv.DictReader(file) if row["statistic"].endswith("Episode Length")]
    assert sorted(set(map(int, steps))) == list(range(64, 1025, 64))


def test_a_model_that_is_open_to_the_end_is_named_with_its_replacement(run):
    with held(run.model), pytest.raises(WriteError, match=r"Side\.onnx: .*Close any.*is .*Side-704\.onnx"):
        train(run.run_folder, 704, resume=True)
    assert run.checkpoint.step == 704
    assert score(run.folder / "Side-704.onnx", Side) == 1


def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("old")
    with path.open() as reader:
        monkeypatch.setattr("dojo_trainers.core.files.time.sleep", lambda _: reader.close())
        write_whole(path, b"new")
    assert path.read_text() == "new"


@pytest.mark.parametrize("flag", ["resume", "force"])
def test_a_player_whose_log_is_open_writes_another(run, monkeypatch, flag):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (log := run.run_folder / "run_logs/Player-0.log").write_text("earlier")
    player = {"env": PLAYER, "env_args": [f"--sim={sim(Side)}", "--agents=32"], "base_port": free_port()}
    with held(log):
        train(run.run_folder, 704, **{flag: True}, **player)
    assert run.checkpoint.step == 704
    assert score(run.model, Side) == 1
    assert log.read_text() == "earlier"
    assert "Connected on port" in log.with_name("Player-0-2.log").read_text()
