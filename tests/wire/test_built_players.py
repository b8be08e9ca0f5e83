"""Players that the bridge starts: sharing the controller, restarts, and that none is left behind."""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import pytest

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.unity.dispatch import RequestBatcher
from dojo_bridge.envs.unity.launcher import find_player
from dojo_trainers.config.samplers import ConstantSampler
from dojo_trainers.core.errors import DojoError
from tests.ports import free_port
from tests.processes import WINDOWS, kill, launch_script
from tests.wire.games import Cameras
from tests.wire.harness import (
    PLAYER,
    Recorder,
    assert_same,
    both_ways,
    built,
    is_alive,
    launched,
    sim,
    state,
    step_through,
    wait_until,
)

NO_DISPLAY = "Path(sys.argv[4]).write_text('No display\\n'); sys.exit(3)"


def of_player(messages, player):
    return [message for message in messages if message.player == player]


def test_a_stuck_player_stalls_nobody_and_is_not_left_behind(tmp_path):
    since_stuck = []

    def enough(seen):
        if len(of_player(seen, 0)) == 3:
            since_stuck.append(seen[-1])
        return len(since_stuck) > 50

    (tmp_path / "Player-1.log").write_text("of an earlier run")
    launched(tmp_path, "Stuck", num_envs=2).play(controller := Recorder(enough))
    for player in 0, 1:
        steps, seeds, processes, _ = np.array(
            [state(message)[:, 0] for message in of_player(controller.messages, player)]
        ).T
        assert steps.tolist() == list(range(len(steps)))
        assert set(seeds) == {player}
        assert not is_alive(processes[0])
    assert sorted(files(tmp_path)) == ["Player-0.log", "Player-1.log"]
    assert "closed the connection" in (tmp_path / "Player-1.log").read_text()


def test_players_that_wait_are_answered_together():
    answers, batches = {}, []

    class Controller:
        finished = False

        def answer(self, messages):
            wait_until(lambda: batches or len(batcher._waiting) + len(messages) == 4)
            batches.append(len(messages))
            return [[message.player] for message in messages]

    def ask(player):
        answers[player] = batcher.ask(Message(player, False, [], {}))

    batcher = RequestBatcher(Controller())
    threads = [threading.Thread(target=ask, args=[player]) for player in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert batches == [1, 3]
    assert answers == {player: [player] for player in range(4)}


@pytest.mark.parametrize(
    ("limits", "lives", "words"),
    [
        ({}, 2, "--restarts-rate-limit-n allows 1 in 60 seconds"),
        ({"restarts_rate_limit_n": -1, "max_lifetime_restarts": 2}, 3, "--max-lifetime-restarts is 2"),
    ],
)
def test_a_crashed_player_is_restarted_within_the_limits(tmp_path, limits, lives, words):
    scene = launched(tmp_path, "Crashing", **limits)
    scene.set_parameters({"wind": ConstantSampler(value=8)}, reset=False)
    with pytest.raises(DojoError, match=f"(?s)fell through the floor.*{words}.*crash-{lives}.log"):
        scene.play(controller := Recorder(100))
    crashes = list(tmp_path.glob("Player-0-crash-*.log"))
    assert ["fell through the floor" in log.read_text() for log in crashes] == [True] * lives
    assert [message.fresh for message in controller.messages] == [True, False, False] * lives
    assert {state(message)[3, 0] for message in controller.messages} == {8}


@both_ways
def test_a_killed_player_is_restarted(tmp_path, caplog, drive):
    def kill_once(seen):
        if len(seen) == 2:
            kill(state(seen[0])[2, 0])
        return len(seen) == 4

    drive(launched(tmp_path, "Probe"), controller := Recorder(kill_once))
    assert [message.fresh for message in controller.messages] == [True, False, True, False]
    assert ("Player 0 exited with code 15" if WINDOWS else "Player 0 was ended by signal 9") in caplog.text


def test_players_step_together_and_a_restart_disturbs_no_other(tmp_path):
    def kill_the_second(seen):
        if len(seen) == 4:
            kill(state(seen[1])[2, 0])
        return len(seen) == 8

    step_through(launched(tmp_path, "Probe", num_envs=2), controller := Recorder(kill_the_second))
    assert [message.player for message in controller.messages] == [0, 1] * 4
    assert [state(message)[0, 0] for message in controller.messages] == [0, 0, 1, 1, 2, 0, 3, 1]
    assert [message.fresh for message in of_player(controller.messages, 1)] == [True, False, True, False]
    assert not any(is_alive(state(message)[2, 0]) for message in controller.messages)


def test_ctrl_c_interrupts_a_step_and_ends_the_player(tmp_path):
    def press_ctrl_c_as_it_hangs(seen):
        if len(seen) == 3:
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()

    environment, controller = launched(tmp_path, "Stuck"), Recorder(press_ctrl_c_as_it_hangs)
    messages = environment.step(controller.answer(environment.reset()))
    messages = environment.step(controller.answer(messages))
    with pytest.raises(KeyboardInterrupt):
        environment.step(controller.answer(messages))
    assert not is_alive(state(messages[0])[2, 0])


def test_a_program_that_forgets_to_close_exits_and_leaves_no_player():
    code = f"""
from dojo_bridge.envs.options import SceneOptions
arguments = ["--sim", {sim("Probe")!r}]
[message] = SceneOptions(env_path={PLAYER!r}, env_args=arguments, base_port={free_port()}).open().reset()
print(int(message.ticks[0].tick.deciding.observations[0][0, 2]))
"""
    program = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (program.returncode, program.stderr) == (0, "")
    assert not is_alive(program.stdout)


def files(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.fixture(params=["a new run", "over an earlier run"])
def logs(request, tmp_path):
    """A log folder that the test must leave as it was."""
    results = tmp_path / "results"
    results.mkdir()
    if request.param == "over an earlier run":
        (results / "run/run_logs").mkdir(parents=True)
        (results / "run/run_logs/Player-0.log").write_text("earlier")
    before = files(results)
    yield results / "run/run_logs"
    assert files(results) == before


def test_a_taken_port_changes_no_log(tmp_path, logs):
    environment = built(logs, launch_script(tmp_path, NO_DISPLAY))
    with (
        socket.create_server(("127.0.0.1", environment._first_port)),
        pytest.raises(DojoError, match="taken"),
    ):
        environment.play(Recorder(1))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The system's temporary folder, in which the test must leave nothing."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert files(folder) == {}


@pytest.mark.usefixtures("temporary")
def test_a_player_that_dies_at_once_changes_no_log_and_its_own_is_kept_in_the_run(tmp_path, logs):
    for _ in range(2):
        with pytest.raises(
            DojoError, match=r"code 3.\n.*run_logs.Player-0-failed-start.log ends:\n +No display"
        ):
            built(logs, launch_script(tmp_path, NO_DISPLAY)).play(Recorder(1))
    kept = logs / "Player-0-failed-start.log"
    assert kept.read_text() == "No display\n"
    kept.unlink()
    if not files(logs):
        shutil.rmtree(logs.parent)


@pytest.mark.usefixtures("temporary")
def test_with_no_run_a_failed_start_is_quoted_and_leaves_nothing(tmp_path):
    with pytest.raises(DojoError, match=r"Its log ends:\n +No display"):
        built(None, launch_script(tmp_path, NO_DISPLAY)).play(Recorder(1))


def test_a_crash_after_a_resume_keeps_the_earlier_one_too(tmp_path):
    (tmp_path / "Player-0-crash-1.log").write_text("earlier")
    (tmp_path / "Player-0-failed-start.log").write_text("long mended")
    with pytest.raises(DojoError, match="fell through the floor"):
        launched(tmp_path, "Crashing", max_lifetime_restarts=0).play(Recorder(100))
    assert sorted(files(tmp_path)) == ["Player-0-crash-1.log", "Player-0-crash-2.log", "Player-0.log"]
    assert files(tmp_path)["Player-0-crash-1.log"] == "earlier"


@pytest.mark.parametrize("logs", ["over an earlier run"], indirect=True)
def test_a_scene_that_is_refused_changes_no_log(logs):
    with pytest.raises(ZeroDivisionError):
        launched(logs, "Probe").play(Recorder(lambda seen: 1 / 0))


def test_a_hung_player_is_replaced_but_a_slow_controller_is_no_hang(tmp_path, caplog):
    scene = launched(tmp_path, "Stuck")

    def be_patient(seconds):
        scene._options = scene._options.model_copy(update={"timeout_wait": seconds})

    def enough(seen):
        # Starting takes long on a busy machine, so the patience is short only while the first player plays.
        be_patient(1 if len(seen) == 3 else 60)
        if len(seen) == 3:
            time.sleep(1.3)
            assert not caplog.text.count("Restarting")
            threading.Thread(target=restore_patience).start()
        return len(seen) == 4

    def restore_patience():
        wait_until(lambda: "Restarting" in caplog.text)
        be_patient(60)

    scene.play(controller := Recorder(enough))
    assert [message.fresh for message in controller.messages] == [True, False, False, True]
    assert "Player 0 has been silent for 1 seconds" in caplog.text
    assert not is_alive(state(controller.messages[0])[2, 0])


def test_a_player_that_cannot_start_is_quoted(tmp_path):
    with pytest.raises(DojoError, match=r"(?s)Player 0 exited with code 1.*Did you mean 'maze'"):
        launched(tmp_path, "mase").play(Recorder(1))


@pytest.mark.parametrize(
    ("platform", "program"),
    [
        ("linux", "Game.x86_64"),
        ("darwin", "Game.app/Contents/MacOS/Product"),
        ("win32", "Game.exe"),
        ("darwin", "Game"),
    ],
)
def test_a_build_is_found_in_a_folder_of_any_name(tmp_path, platform, program):
    folder = tmp_path / "my.apps [new]"
    (folder / program).parent.mkdir(parents=True)
    (folder / program).touch()
    assert (
        find_player(f"{folder}/Game", platform)
        == find_player(f"{folder}/Game.exe", platform)
        == folder / program
    )


@pytest.mark.posix
def test_a_file_that_is_no_program_is_refused(tmp_path):
    launch_script(tmp_path, "").chmod(0o644)
    with pytest.raises(DojoError, match="chmod"):
        built(tmp_path, tmp_path / "game").play(Recorder(1))


def test_players_get_the_arguments_of_mlagents_learn(tmp_path):
    code = """
here = Path(__file__).parent
(here / str(os.getpid())).write_text(" ".join(sys.argv[1:]))
(here / str(os.getpid())).rename(here / f"{os.getpid()}.arguments")
while len(list(here.glob("*.arguments"))) < 2:
    time.sleep(0.05)
"""
    game = launch_script(tmp_path, code)
    scene = built(tmp_path, game, no_graphics_monitor=True, num_envs=2, env_args=["-level", "2"])
    with pytest.raises(DojoError, match="exited with code 0"):
        scene.play(Recorder(1))
    first, second = sorted(path.read_text() for path in tmp_path.glob("*.arguments"))
    port = int(first.split()[1])
    assert first == f"--mlagents-port {port} -logFile {tmp_path / 'Player-0.log'} -level 2"
    assert (
        second
        == f"-nographics -batchmode --mlagents-port {port + 1} -logFile {tmp_path / 'Player-1.log'} -level 2"
    )


def test_a_player_that_never_connects_is_reported(tmp_path):
    with pytest.raises(DojoError, match=r"Player 0 did not connect.*--no-graphics"):
        built(tmp_path, launch_script(tmp_path, "time.sleep(600)"), timeout_wait=0.2).play(Recorder(1))


def test_no_player_outlives_a_killed_trainer(tmp_path):
    """This player never dials, so only the watchdog can end it, and it hides behind a launch script."""
    pid_file = tmp_path / "pid"
    game = launch_script(tmp_path, f"Path({str(pid_file)!r}).write_text(str(os.getpid())); time.sleep(600)")
    code = f"""
from pathlib import Path
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.unity.launcher import Launcher
launcher = Launcher(Path({str(game)!r}), SceneOptions(), Path({str(tmp_path)!r}))
launcher.start(0, {free_port()})
print(flush=True)
input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as trainer:
        trainer.stdout.readline()
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        assert is_alive(pid_file.read_text())
        trainer.kill()
    wait_until(lambda: not is_alive(pid_file.read_text()))


def test_a_message_of_over_4_mib_arrives(tmp_path):
    launched(tmp_path, "Cameras", agents=220).play(controller := Recorder(1))
    pictures = controller.messages[0].ticks[0].tick.deciding.observations[0]
    assert pictures.nbytes > 4 * 2**20
    assert_same(pictures, Cameras(220, seed=0).reset().deciding.observations[0])
