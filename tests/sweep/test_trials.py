"""Trials that really train, and sweeps of real processes."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.trial import Job, run_trial
from dojo_trainers.config.run_config import read_config
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.layout import RunLayout
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.ports import free_port
from tests.runs.commands import DIRECT, SCRIPTS, sim
from tests.runs.games import Duel, Shared, Side
from tests.runs.setups import config_of, side_config
from tests.sweep.sweeps import RATE, make_plan, write_sweep
from tests.training import quick_entry


class Exits(Side):
    def play(self, actions):
        sys.exit("No licence.")


def last_progress(plan, results_dir, values=None):
    *_, last = run_trial(Job(plan, values or {}, 0, "trial", 1, results_dir), "node")
    return last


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


def holds_open(process, path):
    with suppress(psutil.Error):
        return str(path) in [file.path for file in process.open_files()]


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
            time.sleep(0.2)
    finally:
        if sweep.poll() is None:
            sweep.kill()
    return sweep.returncode, (folder / "output").read_text(), started, listening


def test_trials_on_one_node_get_different_ports():
    with claimed_ports(3) as first, claimed_ports(3) as second:
        assert abs(first - second) >= 3


def test_a_temporary_folder_goes_when_its_sweep_is_killed():
    script = (
        "from dojo_bridge.envs.watchdog import guarded_folder\n"
        "with guarded_folder() as folder:\n"
        "    print(folder, flush=True)\n"
        "    input()"
    )
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sweep:
        folder, guards = Path(sweep.stdout.readline().decode().strip()), sweep.children(recursive=True)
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


@pytest.mark.parametrize("trainer", ["dqn", "fast_poca"])
def test_a_trial_is_scored_and_stopped_by_its_groups_reward_too(tmp_path, trainer):
    base = side_config(trainer, max_steps=1200, summary_freq=400) | {
        "environment_parameters": {"pay": 2, "for_another_game": 1}
    }
    plan = make_plan(
        tmp_path, {"sim": sim(Shared), "agents": 32}, base=base, evaluation={"deterministic": True}
    )
    last = last_progress(plan, tmp_path)
    assert (last.outcome.error, last.outcome.score) == (None, 2)
    assert not list(tmp_path.glob(".*.lock"))
    assert list(last.rewards) == [400, 800, 1200]
    assert 1 < last.rewards[1200] <= 2  # chance earns 1, and an agent itself nothing


@pytest.mark.parametrize("keys", [{}, {"save_replay_buffer": True}])
def test_on_a_cluster_a_trial_sends_its_folder_and_its_replay_only_if_the_config_asks(tmp_path, keys):
    plan = make_plan(tmp_path, {"sim": sim(Side)}, base=side_config("dqn", max_steps=100, **keys))
    for progress in run_trial(Job(plan, {}, 0, "trial", 1, results_dir=None), "node"):
        SweepFolder(tmp_path).receive("trial", progress.pieces)
    run = RunLayout(tmp_path / "trial")
    assert Checkpoint.read(run.behavior("Side").checkpoint).step >= 100
    assert run.trial_log.read_text().count("Made ") == 1
    assert run.behavior("Side").replay.exists() == bool(keys)


def test_a_trial_that_had_trained_to_its_end_is_only_scored(tmp_path):
    plan = make_plan(tmp_path, {"sim": sim(Side)}, base=side_config(max_steps=100))
    model = tmp_path / "trial/Side.onnx"
    first = last_progress(plan, tmp_path).outcome, model.read_bytes()
    assert (last_progress(plan, tmp_path).outcome, model.read_bytes()) == first


def test_a_trial_whose_game_exits_fails_with_the_cause(tmp_path):
    plan = make_plan(tmp_path, {"sim": sim(Side)}, base=side_config())
    plan.scene = plan.scene.model_copy(update={"sim": sim(Exits)})
    assert last_progress(plan, tmp_path).outcome.error == "SystemExit: No licence."
    assert "Traceback" in RunLayout(tmp_path / "trial").trial_log.read_text()


def test_a_self_play_trial_scores_its_share_of_the_points(tmp_path):
    models.table([[0, 30], [30, 0]]).save(tmp_path / "always_wrong.onnx")
    base = config_of({Duel: quick_entry("fast_ppo", max_steps=600, learning_rate=0.06, self_play={})})
    scoring = {"opponent": "always_wrong.onnx", "deterministic": True}
    plan = make_plan(tmp_path, {"sim": sim(Duel), "agents": 64}, base=base, evaluation=scoring)
    outcome = last_progress(plan, tmp_path).outcome
    assert (outcome.error, outcome.score) == (None, 1)  # against itself its reward would be 0


def test_a_trial_that_gets_sigterm_is_not_scored_but_goes_on_from_its_checkpoint(
    tmp_path, monkeypatch, project
):
    monkeypatch.setenv("GRPC_DNS_RESOLVER", "native")
    base = side_config("fast_ppo", max_steps=10**8, checkpoint_interval=500)
    run = RunLayout(tmp_path / "results/sweep/candidate1-seed0")
    sweep = project.run(DIRECT, "sweep", write_sweep(tmp_path, base, seeds=[0]), f"--sim={sim(Side)}")
    sweep.wait_until(run.behavior("Side").checkpoint.exists)
    started = psutil.Process(sweep.pid).children(recursive=True)
    [trial] = (each for each in started if holds_open(each, run.trial_log))
    trial.terminate()
    sweep.wait_until(lambda: re.search(r"Resuming from step [1-9]", run.trial_log.read_text()))
    assert "candidate1-seed0 lost its worker" in sweep.output

    started += psutil.Process(sweep.pid).children(recursive=True)
    sweep.press_ctrl_c()
    assert sweep.refuses().startswith("The sweep was interrupted")
    assert SweepFolder(run.path.parent).read().candidates[0].trials == {}
    assert not living(started)


def test_a_sweep_on_a_built_player_outlives_a_failed_trial(tmp_path, monkeypatch):
    monkeypatch.setenv("GRPC_DNS_RESOLVER", "native")  # gRPC's own may ask a name server about localhost
    search = {"init_path": [str(tmp_path / "absent.pt"), None], RATE: [1e-5]}
    file = write_sweep(tmp_path, search=search, seeds=[3], evaluation={"episodes": 2, "max_steps": 5})
    command = [SCRIPTS / "mlagents-dojo", "sweep", file, "--parallel", "1"]
    command += ["--env", SCRIPTS / "mlagents-dojo-player", "--env-args", "--sim", "maze"]
    code, printed, started, listening = watch(command, tmp_path)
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
