"""Starting, interrupting and ending processes, alike on POSIX and on Windows."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

WINDOWS = sys.platform == "win32"
# For `Popen`: as if started in a terminal of its own, where Ctrl+C can be pressed.
OWN_TERMINAL = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"start_new_session": True}

# Only a process that is attached to a console can press its keys.
_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(pid):
    """Every process in the terminal of this one hears it."""
    if WINDOWS:
        subprocess.run([sys.executable, "-I", "-S", "-c", _PRESS_CTRL_C, str(pid)], check=True)
    else:
        os.killpg(pid, signal.SIGINT)


def kill(pid):
    psutil.Process(int(pid)).kill()


def kill_terminal(pid):
    """Kills a process and those that share its terminal, but no player and no watchdog."""
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        if WINDOWS:
            kill(pid)  # the launcher of a virtual environment takes its Python along
        else:
            os.killpg(pid, signal.SIGKILL)


def python_behind(launcher):
    """On Windows a command is a chain of launchers that ends in Python."""
    process = psutil.Process(launcher.pid)
    return [process, *(each for each in process.children(recursive=True) if "python" in each.name())][-1]


def launch_script(folder, code):
    """A shell script or a batch file, which runs this Python code as its child."""
    (program := folder / "game.py").write_text(f"import os, sys, time\nfrom pathlib import Path\n{code}\n")
    if WINDOWS:
        (script := folder / "game.bat").write_text(f'@"{sys.executable}" "{program}" %*\n')
    else:
        script = folder / "game.x86_64"
        script.write_text(f'#!/bin/sh\n{shlex.join([sys.executable, str(program)])} "$@"\nexit $?\n')
        script.chmod(0o755)
    return script
