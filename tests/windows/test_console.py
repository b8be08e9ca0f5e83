"""Ctrl+C, Ctrl+Break and a closed console, and what the players hear of them."""

import ctypes
import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.unity.launcher import Launcher
from dojo_trainers.core import windows
from tests.processes import OWN_TERMINAL, launch_script, press_ctrl_c
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.wire.harness import is_alive, wait_until

BREAK, CLOSE = 1, 2
FOREVER = 10**9
HANGS = "Path(__file__).with_name('pid').write_text(str(os.getpid())); time.sleep(600)"


def deliver_when_asked(event):
    """Wine sends neither event. So this does what Windows does: it calls the handlers on a new thread."""

    def deliver():
        while not Path("now").exists():
            time.sleep(0.05)
        kernel = ctypes.WinDLL("kernelbase")
        thread = ctypes.c_void_p(kernel.CreateThread(None, 0, kernel.CtrlRoutine, event, 0, None))
        kernel.WaitForSingleObject(thread, -1)
        if event == CLOSE:
            os._exit(9)

    windows._CLOSING_SECONDS = 300  # a busy machine needs more than five
    threading.Thread(target=deliver, daemon=True).start()


@pytest.mark.windows
@pytest.mark.parametrize(("event", "wire"), [(BREAK, False), (CLOSE, True)])
def test_the_run_is_saved(project, driver, event, wire):
    config = side_config(max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=640)
    command = project.start(
        driver, config, games=[Side], wire=wire, prepare=partial(deliver_when_asked, event)
    )
    command.wait_for("Step: 1280")
    (project.folder / "now").touch()
    command.succeeds()
    results = project.results(Side)
    assert results.numbered_steps() == [results.checkpoint.step]
    assert results.checkpoint.step >= 1280


def pid_of_game(folder):
    wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text())
    return int((folder / "pid").read_text())


def test_a_player_does_not_hear_ctrl_c(tmp_path):
    game = """
Path(__file__).with_name("pid").write_text(str(os.getpid()))
while not Path(__file__).with_name("heard").exists():
    time.sleep(0.05)
"""
    trainer = f"""
import time
from pathlib import Path
from dojo_bridge.envs.unity.player_process import PlayerProcess
player = PlayerProcess([{str(launch_script(tmp_path, game))!r}])
try:
    Path("started").touch()
    time.sleep(600)
except KeyboardInterrupt:
    time.sleep(0.5)
    Path("heard").touch()
    raise SystemExit(player.wait())
"""
    with subprocess.Popen([sys.executable, "-c", trainer], cwd=tmp_path, **OWN_TERMINAL) as process:
        try:
            pid_of_game(tmp_path)
            wait_until((tmp_path / "started").exists)
            press_ctrl_c(process.pid)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_a_hung_game_behind_a_script_is_ended_with_it(tmp_path):
    launcher = Launcher(launch_script(tmp_path, HANGS), SceneOptions(), tmp_path)
    try:
        launcher.start(0, 5005)
        game = pid_of_game(tmp_path)
        assert is_alive(game)
    finally:
        launcher.close()
    wait_until(lambda: not is_alive(game))
