"""A tiny process that kills the players if the trainer dies without a chance to do so itself.

It runs as a script. Each line of its input lists the players that live, and the input ends with the trainer.
Its arguments name temporary folders, which it then removes.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress


def kill_player(pid: int) -> None:
    """A player leads its own process group, which also holds the game behind a launch script."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    living: list[str] = []
    for line in sys.stdin:
        living = line.split()
    for pid in living:
        kill_player(int(pid))
    for folder in sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
