"""The headless player, started by hand as the Editor's Play button would be pressed."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.ports import free_port
from tests.processes import OWN_TERMINAL, press_ctrl_c
from tests.wire.harness import PLAYER, Recorder, editor, sim


@contextmanager
def started_by_hand(port, game):
    command = [PLAYER, "--sim", sim(game), "--mlagents-port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **OWN_TERMINAL) as player:
        try:
            yield player
        finally:
            player.kill()


def test_by_hand_it_waits_for_the_trainer_and_ctrl_c_is_stop():
    def stop_it(seen):
        if len(seen) == 3:
            press_ctrl_c(player.pid)
        return len(seen) == 100_000

    port = free_port()
    with started_by_hand(port, "Probe") as player:
        assert f"No trainer listens on port {port} yet" in player.stderr.readline()
        editor(port).play(controller := Recorder(stop_it))
        assert not controller.finished
        assert player.wait(60) == 0


def test_it_exits_when_the_trainer_dies():
    port = free_port()
    trainer = (
        "import os; from dojo_bridge.envs.options import SceneOptions;"
        f"SceneOptions(base_port={port}).open().reset();"
        "os._exit(1)"
    )
    with started_by_hand(port, "Probe") as player:
        subprocess.run([sys.executable, "-c", trainer], timeout=60, check=False)
        assert player.wait(60) == 0
        assert "The trainer has gone" in player.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--sim", "mase"], "Did you mean 'maze'?"),
        (["--sim", "maze", "--agent", "3"], "unrecognized arguments: --agent 3"),
        (["--sim", "maze", "--sim", "maze"], "Two --sim games have the behavior Maze"),
        (["--sim", "maze", "--wait", "0.1"], "Start `mlagents-learn CONFIG`"),
    ],
)
def test_errors_reach_the_log_file(tmp_path, arguments, words):
    log = tmp_path / "Player.log"
    command = [PLAYER, "--mlagents-port", str(free_port()), "-logfile", str(log), *arguments]
    player = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert player.returncode == 1
    assert words in log.read_text()
    assert words in player.stderr
    assert "Traceback" not in player.stderr


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("player.command", {"torch", "pydantic"}),
        ("envs", {"grpc"}),
        ("envs.unity", {"torch", "mlagents", "mlagents_envs"}),
    ],
)
def test_heavy_libraries_are_left_out(module, heavy):
    check = f"import sys, dojo_bridge.{module}; sys.exit(sys.modules.keys() & {heavy} or 0)"
    subprocess.run([sys.executable, "-c", check], check=True)
