"""Further nodes for a Ray of our own. As a script, it is one: give `node_command` to `running_node`."""

import sys
import threading
from contextlib import suppress
from functools import partial

import psutil

from dojo_bridge.cluster.head import OBJECT_STORE_BYTES, keep_node


def node_command(head: str, host: str, cpus: int) -> list[str]:
    """The node says its id."""
    return [sys.executable, __file__, head, host, str(cpus)]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"Not so: {claim}")
    print(f"ok: {claim}", flush=True)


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
    keep_node(partial(_join, *sys.argv[1:-1]), sys.argv[-1])
