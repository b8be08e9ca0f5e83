"""Real processes. Ray is only ever imported by the command itself, which keeps it on loopback."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from dojo_bridge.cli import main
from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.sweep.child import kept_child
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import SceneSettings
from dojo_bridge.sweep.trial import Job, run_trial
from dojo_trainers.config.run_config import read_config
from dojo_trainers.run.folder import BehaviorFolder
from tests.evaluation import models
from tests.ports import free_port
from tests.runs.commands import ROOT, SCRIPTS, sim
from tests.runs.games import Duel, Shared
from tests.runs.setups import config_of, side_config
from tests.sweep.sweeps import RATE, make_plan, write_sweep
from tests.training import quick_entry

SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]


def living(processes, patience_seconds=60):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + patience_seconds
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def watch(command, folder):
    """Its exit code and output, the processes that it started, and the addresses on which they listened."""
    started, listening = set(), set()
    with (folder / "output").open("w") as output:
        sweep = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    try:
        while sweep.poll() is None:
            started.update(sweep.children(recursive=True))
            ours = {sweep.pid, *(process.pid for process in started)}
            listening |= {
                link.laddr.ip
                for link in psutil.net_connections()
                if link.pid in ours and link.status == "LISTEN"
            }
            time.sleep(2)
    finally:
        if sweep.poll() is None:
            sweep.kill()
    return sweep.returncode, (folder / "output").read_text(), started, listening


def test_trials_on_one_node_get_different_ports():
    with claimed_ports(3) as first, claimed_ports(3) as second:
        assert abs(first - second) >= 3


def test_a_child_ends_with_its_trial():
    with kept_child(SLEEPER) as child:
        assert child.poll() is None
    assert child.returncode is not None


def test_a_child_ends_when_its_worker_is_killed():
    script = (
        "from dojo_bridge.sweep.child import kept_child\n"
        f"with kept_child({SLEEPER!r}) as child:\n"
        "    print(child.pid, flush=True)\n"
        "    child.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as worker:
        child = psutil.Process(int(worker.stdout.readline()))
        worker.kill()
    assert not living([child])


def test_a_temporary_folder_goes_when_its_sweep_is_killed():
    script = (
        "from dojo_bridge.envs.guarded import guarded_folder\n"
        "with guarded_folder() as folder:\n"
        "    print(folder, flush=True)\n"
        "    input()"
    )
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sweep:
        folder, guards = Path(sweep.stdout.readline().decode().strip()), sweep.children()
        (folder / "state").touch()
        sweep.kill()
    assert not living(guards)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("address", "message"),
    [("ray://127.0.0.1:1", "takes HOST:PORT"), ("127.0.0.1:{}", "No Ray cluster answers")],
)
def test_a_wrong_address_is_refused(tmp_path, capsys, address, message):
    flags = [
        "--sim",
        "maze",
        "--results-dir",
        str(tmp_path / "results"),
        "--address",
        address.format(free_port()),
    ]
    assert main(["sweep", str(write_sweep(tmp_path)), *flags]) == 1
    assert message in capsys.readouterr().err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert main(["sweep", "sweep.yaml"]) == 1
    assert "mlagents-dojo[sweep]" in capsys.readouterr().err


def test_a_trial_in_process_is_scored_with_its_groups_reward(tmp_path):
    base = side_config(max_steps=600, summary_freq=300) | {
        "environment_parameters": {"pay": 2, "for_another_game": 1}
    }
    plan = make_plan(tmp_path, SceneSettings(sim=sim(Shared), agents=32), base=base)
    *news, last = run_trial(Job(plan, {}, seed=0, run_id="trial", threads=1, directory=ROOT), tmp_path)
    assert (last.error, last.score) == (None, 2)
    assert any(each.rewards for each in news)  # read from the training's log, to stop poor candidates


@pytest.mark.parametrize("keys", [{}, {"save_replay_buffer": True}])
def test_a_finished_trial_keeps_its_replay_only_if_the_config_asks(tmp_path, monkeypatch, keys):
    def train(runner):
        (folder := BehaviorFolder(runner.folder / "Side")).path.mkdir(parents=True)
        for path in folder.replay, folder.checkpoint:
            path.write_text("saved")
        yield from ()

    monkeypatch.setattr("dojo_bridge.sweep.trial._Runner.train_and_score", train)
    plan = make_plan(tmp_path, SceneSettings(sim=sim(Shared)), base=side_config("dqn", **keys))
    [last] = run_trial(Job(plan, {}, seed=0, run_id="trial", threads=1, directory=ROOT), tmp_path)
    assert {piece.path for piece in last.pieces} == {"Side/checkpoint.pt", *["Side/replay.bin"] * len(keys)}


def test_a_self_play_trial_scores_its_share_of_the_points(tmp_path):
    models.table([[0, 30], [30, 0]]).save(tmp_path / "always_wrong.onnx")
    base = config_of({Duel: quick_entry("fast_ppo", max_steps=600, learning_rate=0.06, self_play={})})
    scoring = {"opponent": "always_wrong.onnx", "deterministic": True}
    plan = make_plan(tmp_path, SceneSettings(sim=sim(Duel), agents=64), base=base, evaluation=scoring)
    *_, last = run_trial(Job(plan, {}, seed=0, run_id="trial", threads=1, directory=ROOT), tmp_path)
    assert (last.error, last.score) == (None, 1)  # against itself its reward would be 0


@pytest.mark.parametrize(("gpus", "visible"), [(0, "-1"), (0.5, "3")])
def test_a_trial_sees_a_gpu_only_if_it_was_given_one(tmp_path, monkeypatch, gpus, visible):
    def report_gpus(command, env, **options):
        raise OSError(env["CUDA_VISIBLE_DEVICES"])

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setattr("dojo_bridge.sweep.trial.kept_child", report_gpus)
    job = Job(make_plan(tmp_path), {}, seed=0, run_id="trial", threads=1, directory=ROOT, gpus=gpus)
    *_, last = run_trial(job, tmp_path)
    assert last.error == visible


def test_a_sweep_on_a_built_player_outlives_a_failed_trial(tmp_path, monkeypatch):
    monkeypatch.setenv("GRPC_DNS_RESOLVER", "native")  # gRPC's own may ask a name server about localhost
    search = {"init_path": [str(tmp_path / "absent.pt"), None], RATE: [1e-5]}
    file = write_sweep(tmp_path, search=search, seeds=[3], evaluation={"episodes": 2, "max_steps": 5})
    command = [SCRIPTS / "mlagents-dojo", "sweep", file, "--parallel", "1"]
    command += ["--env", SCRIPTS / "mlagents-dojo-player", "--env-args", "--sim", "maze"]
    for _ in range(3):  # Ray gives its node a fixed time to start, which a loaded machine can miss
        code, printed, started, listening = watch(command, tmp_path)
        if "Ray did not start" not in printed:
            break
    assert code == 0, printed
    assert not living(started)
    assert set() < listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}

    folder = SweepFolder(tmp_path / "results" / "sweep")
    failed, best = folder.read().candidates
    assert "absent.pt" in failed.trials[3].error
    assert f"candidate1-seed3 failed: {failed.trials[3].error}" in printed
    assert best.scores == {3: pytest.approx(-0.05)}  # five steps, and the goal is further than that

    run = folder.path / "candidate2-seed3"
    assert yaml.safe_load((run / "configuration.yaml").read_text())["env_settings"]["seed"] == 3
    assert json.loads((run / "run_logs" / "evaluation.json").read_text())["episodes"] == 2
    assert folder.best_model.read_bytes() == (run / "Maze.onnx").read_bytes()
    assert read_config(folder.best_config).behavior("Maze").hyperparameters.learning_rate == 1e-5

    assert main(["report", str(folder.path), "--curves-only", "-o", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert "sweep: ranking" in page
    assert "Maze: training" in page
