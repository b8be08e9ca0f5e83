"""A tiny process that kills the players if the trainer dies without a chance to do so itself.

It runs this file as a script. Each line of its input lists the players that live, and the input ends with
the trainer. Its arguments name temporary folders, which it then removes. On Windows it has only that to do.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

TEMPORARY_PREFIX = "mlagents-dojo-"
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Watchdog:
    def __init__(self, *temporary_folders: Path) -> None:
        command = [sys.executable, "-I", "-S", __file__, *map(str, temporary_folders)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True, creationflags=_OWN_CONSOLE
        )

    def watch(self, pids: Iterable[int]) -> None:
        """Names all the players that live."""
        assert self._process.stdin is not None
        with suppress(OSError):  # a watchdog that someone has killed is no reason to stop training
            self._process.stdin.write(f"{' '.join(map(str, pids))}\n".encode())

    def close(self) -> None:
        self._process.kill()  # a forked child of ours may hold its input open
        self._process.communicate()


@contextmanager
def guarded_folder() -> Iterator[Path]:
    """A temporary folder that goes even if this process is killed."""
    temporary = TemporaryDirectory(prefix=TEMPORARY_PREFIX, ignore_cleanup_errors=True)
    with closing(Watchdog(folder := Path(temporary.name))), temporary:
        yield folder


def kill_group(pid: int) -> None:
    """A player leads its own process group, which also holds the game behind a launch script."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    living: list[str] = []
    for line in sys.stdin:
        living = line.split()
    for pid in living:
        kill_group(int(pid))
    if sys.platform == "win32":
        time.sleep(1)  # for the players to die, as no open log can be removed
    for folder in sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
