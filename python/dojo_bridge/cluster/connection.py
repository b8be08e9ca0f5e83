"""Starting a Ray of our own, or joining a cluster. Ray is imported late, once its switches are set."""

import logging
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from dojo_bridge.cluster import head
from dojo_trainers.errors import DojoError

LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
_LONGEST_TEMPORARY_PATH = 23  # Ray adds 80 characters, and a socket's path may have 103 on macOS
_HOMES = ("HOME", "USERPROFILE")
# Despite its name, this holds on any system. Without it Ray trades 127.0.0.1 for an outward address.
_STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# One for the process, as Ray keeps the first that it reads.
_TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
# Or Ray kills our watchdogs before they have ended the players and removed their folders.
_SPARE_CHILDREN = {"env_vars": {"RAY_kill_child_processes_on_worker_exit": "false"}}


@contextmanager
def connected(address: str | None, cpus: int | None = None) -> Iterator[dict[str, str]]:
    """Yields the environment variables that Ray's workers need put back. `cpus` is for a Ray of our own."""
    if address is not None:
        with _joined(address):
            yield {}
        return
    with environment_with(_TOKEN), running_node(head_command(LOOPBACK, cpus)) as (own, _), _joined(own):
        yield dict.fromkeys(_HOMES, str(Path.home()))


def head_command(host: str, cpus: int | None) -> list[str]:
    return [sys.executable, head.__file__, host, "" if cpus is None else str(cpus)]


@contextmanager
def running_node(command: Sequence[str]) -> Iterator[tuple[str, int]]:
    """A node of Ray that contacts nobody, and leaves no process or file even if we are killed.

    The command calls `keep_node`, and gets a folder as its last argument. Yields what it says, and its pid.
    """
    too_long = sys.platform != "win32" and len(gettempdir()) > _LONGEST_TEMPORARY_PATH
    folder = mkdtemp(prefix="ray", dir="/tmp" if too_long else None)
    # Even with usage reporting off, Ray asks the metadata servers of three clouds where it is,
    # unless it finds this file in its home.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    switches = _STAY_ON_LOOPBACK | {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUSERBASE": site.getuserbase()}
    with subprocess.Popen(
        [*command, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **switches, **dict.fromkeys((*_HOMES, "TMPDIR"), folder)},
        text=True,
        start_new_session=True,  # so that Ray outlasts Ctrl+C and a closed terminal, until we have saved
    ) as process:
        said = ""
        for line in process.stdout or ():
            if line.startswith(head.STARTED):
                try:
                    yield line.removeprefix(head.STARTED).strip(), process.pid
                finally:
                    process.communicate("\n")  # a forked child of ours may hold its input open
                return
            said += line
        raise DojoError(f"Ray did not start. If the machine is busy, try again. {said.strip()}")


def check_address(address: str) -> None:
    host, _, port = address.rpartition(":")
    if address == "auto":
        return
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise DojoError(
            f"--address takes HOST:PORT or auto, not '{address}'. Run the command on one of the nodes."
        )
    try:  # Ray itself would keep trying for minutes
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise DojoError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None


@contextmanager
def _joined(address: str) -> Iterator[None]:
    check_address(address)
    local = address.rpartition(":")[0] in (LOOPBACK, "localhost", "[::1]")
    with environment_with(_STAY_ON_LOOPBACK if local else {}):
        import ray

        if ray.is_initialized():
            raise DojoError("This process is connected to Ray already. Call ray.shutdown() first.")
        if local and ray._private.ray_constants.ENABLE_RAY_CLUSTER:
            raise DojoError(
                "Ray was imported before it could be held to loopback. Import it later, or first set the "
                "environment variable RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER to 0."
            )
        try:
            with _keeping_signal_handler():
                ray.init(
                    address, runtime_env=_SPARE_CHILDREN, logging_level=logging.ERROR, log_to_driver=False
                )
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error.__cause__ or error).strip().rpartition("\n")[2]  # it may hold a traceback
            raise DojoError(f"Cannot join the Ray cluster at {address}: {cause}") from None
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _keeping_signal_handler() -> Iterator[None]:
    """Ray would make SIGTERM exit at once, with nothing saved."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def environment_with(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
