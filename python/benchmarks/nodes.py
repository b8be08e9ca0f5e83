"""Ray's nodes on this machine, for tests and benchmarks. As a script, it is one: see `running_node`."""

import logging
import os
import secrets
import shutil
import site
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import psutil

from dojo_bridge.cluster.relay import STAY_ON_LOOPBACK

LOOPBACK = "127.0.0.1"
OBJECT_STORE_BYTES = 256 * 2**20  # only small pieces pass through it; Ray would set aside 30% of memory
STARTED = "Started: "


def new_token() -> dict[str, str]:
    """The environment variables of a Ray that only those who have them can join."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def head_command(host: str, cpus: int) -> list[str]:
    """The head says its address."""
    return node_command("", host, cpus)


def node_command(head: str, host: str, cpus: int) -> list[str]:
    """The node says its id."""
    return [sys.executable, __file__, head, host, str(cpus)]


@contextmanager
def running_node(command: Sequence[str]) -> Iterator[tuple[str, int]]:
    """A node of Ray that contacts nobody, and leaves no process or file even if we are killed.

    The command calls `keep_node`, and gets a folder as its last argument. Yields what it says, and its pid.
    """
    folder = mkdtemp(prefix="ray", dir="/tmp")  # short, for the paths of its sockets
    # Even with usage reporting off, Ray asks the metadata servers of three clouds where it is,
    # unless it finds this file in its home.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    switches = STAY_ON_LOOPBACK | {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUSERBASE": site.getuserbase()}
    with subprocess.Popen(
        [*command, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **switches, **dict.fromkeys(("HOME", "TMPDIR"), folder)},
        text=True,
        start_new_session=True,  # so that Ray outlasts Ctrl+C
    ) as process:
        said = ""
        for line in process.stdout or ():
            if line.startswith(STARTED):
                started = psutil.Process(process.pid).children(recursive=True)
                try:
                    yield line.removeprefix(STARTED).strip(), process.pid
                finally:
                    process.communicate("\n")  # a forked child of ours may hold its input open
                    _clear_up(started, folder)
                return
            said += line
        raise SystemExit(f"Ray did not start. {said.strip()}")


def _clear_up(processes: Sequence[psutil.Process], folder: str) -> None:
    """What a node leaves if its keeper is killed."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"Not so: {claim}")
    print(f"ok: {claim}", flush=True)


def keep_node(start: Callable[[str], str], folder: str) -> None:
    """Prints what `start` gives, and never returns. Ray's own shutdown misses the agents of a node.

    Ray opens the folder that it is given to all users, so `start` gets one inside the private `folder`.
    """
    inner = Path(folder, "r")
    found: set[psutil.Process] = set()  # one whose parent dies meanwhile is no longer a descendant
    try:
        said = start(str(inner))
        found.update(psutil.Process().children(recursive=True))
        print(STARTED + said, flush=True)
        sys.stdin.readline()
    except Exception as error:  # Ray raises a bare one when its fixed wait for a node is over
        logs = inner.glob("session_latest/logs/raylet.err")
        print(error, *(log.read_text("utf-8", "replace")[:500] for log in logs), sep="\n", flush=True)
    finally:
        for end in psutil.Process.suspend, psutil.Process.kill:  # so that none starts another meanwhile
            found.update(psutil.Process().children(recursive=True))
            for process in found:
                with suppress(psutil.NoSuchProcess):
                    end(process)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Ray's exit handlers would wait for the processes that are gone


def _start_head(host: str, cpus: str, folder: str) -> str:
    import ray

    ray.init(
        "local",
        num_cpus=int(cpus),
        include_dashboard=False,
        object_store_memory=OBJECT_STORE_BYTES,
        logging_level=logging.ERROR,
        log_to_driver=False,
        _node_ip_address=host,
        _temp_dir=folder,
    )
    return ray.get_runtime_context().gcs_address


def _join(head: str, host: str, cpus: str, folder: str) -> str:
    """What `ray start --address` does. That command refuses to run with Ray held to loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    parameters = RayParams(
        gcs_address=head,
        node_manager_port=0,
        node_ip_address=host,
        num_cpus=int(cpus),
        object_store_memory=OBJECT_STORE_BYTES,
        temp_dir=folder,
    )
    node = Node(parameters, head=False, shutdown_at_exit=False, spawn_reaper=False)
    raylet = node.all_processes["raylet"][0].process
    threading.Thread(target=raylet.wait, daemon=True).start()  # Ray's workers take a zombie for a living node
    return node.node_id


if __name__ == "__main__":
    del sys.path[0]  # the other benchmarks' names would hide packages
    head, *settings, folder = sys.argv[1:]
    keep_node(partial(_join, head, *settings) if head else partial(_start_head, *settings), folder)
