"""Starting a Ray of our own, or joining a cluster. Ray is imported late, once its switches are set."""

import logging
import os
import secrets
import shutil
import signal
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from typing import NamedTuple

import psutil

from dojo_bridge.cluster import head
from dojo_trainers.errors import DojoError

LOOPBACK = "127.0.0.1"
NODE_LOST = "Ray has stopped on this machine, or has lost its head. Add --resume to go on."
_FIRST_WITH_TOKENS = (2, 52)
_CONNECT_SECONDS = 10
_WATCH_SECONDS = 1
_LONGEST_TEMPORARY_PATH = 21  # 82 characters are added, and a socket's path may have 103 on macOS
_HOMES = ("HOME", "USERPROFILE")
# Despite its name, this holds on any system. Without it Ray trades 127.0.0.1 for an outward address.
_STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# One for the process, as Ray keeps the first that it reads.
_TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
# Or Ray kills our watchdogs before they have ended the players and removed their folders.
_SPARE_CHILDREN = {"env_vars": {"RAY_kill_child_processes_on_worker_exit": "false"}}


class Cluster(NamedTuple):
    address: str
    access: Mapping[str, str]  # the environment variables that joining it takes
    restored: Mapping[str, str]  # those that its workers need put back


@contextmanager
def cluster_at(address: str | None, cpus: int | None = None) -> Iterator[Cluster]:
    """With no address it is a Ray of our own, with these `cpus`."""
    if tuple(map(int, (installed := version("ray")).split(".")[:2])) < _FIRST_WITH_TOKENS:
        raise DojoError(f"Ray {installed} would let anyone join. Install mlagents-dojo[sweep] to upgrade it.")
    if address is not None:
        check_address(address)
        yield Cluster(address, {}, {})
        return
    with running_node(head_command(LOOPBACK, cpus), _TOKEN) as (own, _):
        yield Cluster(own, _TOKEN, dict.fromkeys(_HOMES, str(Path.home())))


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
    switches = _STAY_ON_LOOPBACK | {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUSERBASE": site.getuserbase()}
    with subprocess.Popen(
        [*command, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(variables or {}), **switches, **dict.fromkeys((*_HOMES, "TMPDIR"), folder)},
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
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise DojoError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None


@contextmanager
def joined(address: str) -> Iterator[None]:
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


def own_node() -> tuple[str, int]:
    """Where the node listens through which this process has joined."""
    import ray

    own = ray.get_runtime_context().get_node_id()
    [node] = (each for each in ray.nodes() if each["NodeID"] == own)
    return node["NodeManagerAddress"], node["NodeManagerPort"]


def node_is_lost(node: tuple[str, int]) -> bool:
    """One that is only slow to answer is not."""
    try:
        socket.create_connection(node, _CONNECT_SECONDS).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


@contextmanager
def when_node_is_lost(act: Callable[[], object]) -> Iterator[None]:
    """Ray would leave whatever is asked of it waiting for ever."""
    node, left = own_node(), threading.Event()

    def watch() -> None:
        while not left.wait(_WATCH_SECONDS):
            if node_is_lost(node) and not left.is_set():
                act()

    threading.Thread(target=watch, name="node", daemon=True).start()
    try:
        yield
    finally:
        left.set()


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
    """Afterwards only these are put back, so that what others set meanwhile stays."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
