"""Starting a Ray of our own, and checking the address of a cluster. Neither imports Ray."""

import os
import secrets
import shutil
import site
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

import psutil

from dojo_bridge.cluster import head
from dojo_trainers.core.errors import DojoError

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
HOMES = ("HOME", "USERPROFILE")
# Despite its name, this holds on any system. Without it Ray trades 127.0.0.1 for an outward address.
STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LONGEST_TEMPORARY_PATH = 21  # 82 characters are added, and a socket's path may have 103 on macOS


def new_token() -> dict[str, str]:
    """The environment variables of a Ray that only those who have them can join."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def head_command(host: str, cpus: int | None) -> list[str]:
    return [sys.executable, head.__file__, host, "" if cpus is None else str(cpus)]


@contextmanager
def running_node(
    command: Sequence[str], variables: Mapping[str, str] | None = None
) -> Iterator[tuple[str, int]]:
    """A node of Ray that contacts nobody, and leaves no process or file even if we are killed.

    The command calls `keep_node`, and gets a folder as its last argument. Yields what it says, and its pid.
    """
    too_long = sys.platform != "win32" and len(gettempdir()) > _LONGEST_TEMPORARY_PATH
    folder = mkdtemp(prefix="ray", dir="/tmp" if too_long else None)
    # Even with usage reporting off, Ray asks the metadata servers of three clouds where it is,
    # unless it finds this file in its home.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    switches = STAY_ON_LOOPBACK | {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUSERBASE": site.getuserbase()}
    with subprocess.Popen(
        [*command, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(variables or {}), **switches, **dict.fromkeys((*HOMES, "TMPDIR"), folder)},
        text=True,
        start_new_session=True,  # so that Ray outlasts Ctrl+C and a closed terminal, until we have saved
    ) as process:
        said = ""
        for line in process.stdout or ():
            if line.startswith(head.STARTED):
                started = psutil.Process(process.pid).children(recursive=True)
                try:
                    yield line.removeprefix(head.STARTED).strip(), process.pid
                finally:
                    process.communicate("\n")  # a forked child of ours may hold its input open
                    _clear_up(started, folder)
                return
            said += line
        raise DojoError(f"Ray did not start. If the machine is busy, try again. {said.strip()}")


def _clear_up(processes: Sequence[psutil.Process], folder: str) -> None:
    """What a node leaves if its keeper is killed."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def check_address(address: str) -> None:
    host, _, port = address.rpartition(":")
    if address == "auto":
        return
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise DojoError(
            f"--address takes HOST:PORT or auto, not '{address}'. Run the command on one of the nodes."
        )
    try:  # Ray itself would keep trying for minutes
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except OSError as error:
        raise DojoError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
