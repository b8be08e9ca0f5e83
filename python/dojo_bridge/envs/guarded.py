"""A temporary folder that goes even if this process is killed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dojo_bridge.envs import watchdog
from dojo_bridge.envs.player_logs import TEMPORARY_PREFIX


@contextmanager
def guarded_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX, ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-I", "-S", watchdog.__file__, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as guard:
            try:
                yield Path(folder)
            finally:
                guard.kill()  # a forked child of ours may hold its input open
