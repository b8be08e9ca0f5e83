"""A child process that does not outlive its trial."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dojo_bridge.envs import watchdog


@contextmanager
def kept_child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Ray ends a worker with SIGKILL, and a lost node gives no warning: then the watchdog ends the child."""
    keeping = [sys.executable, "-I", "-S", watchdog.__file__]
    with subprocess.Popen(keeping, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard:
        assert guard.stdin is not None
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
        guard.stdin.write(f"{child.pid}\n".encode())
        try:
            yield child
        finally:
            if child.poll() is None:
                watchdog.kill_player(child.pid)
                child.wait()
            guard.stdin.write(b"\n")
