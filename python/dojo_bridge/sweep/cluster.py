"""Starting a Ray of our own, or joining a cluster. Ray is imported late, once its switches are set."""

import logging
import os
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from dojo_trainers.errors import DojoError

LOOPBACK = "127.0.0.1"
OBJECT_STORE_BYTES = 256 * 2**20  # only pieces of files pass through it; Ray would set aside 30% of memory
_CONNECT_SECONDS = 10
# Despite its name, this holds on any system. Without it Ray trades 127.0.0.1 for an outward address.
_STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


class Resources(NamedTuple):
    cpus: int
    gpus: float
    parallel: int | None


@contextmanager
def connected(address: str | None, resources: Resources, player: str | None) -> Iterator[dict[str, str]]:
    """Yields the environment variables that trials need put back."""
    with local_ray() if address is None else _joined(address) as environment:
        import ray

        nodes = [
            node
            for node in ray.nodes()
            if node["Alive"]
            and node["Resources"].get("CPU", 0) >= resources.cpus
            and node["Resources"].get("GPU", 0) >= resources.gpus
        ]
        if not nodes:
            shortage = (
                f"No node has room for a trial of --cpus {resources.cpus} and --gpus {resources.gpus:g}."
            )
            if address is None:
                raise DojoError(shortage)
            print(f"{shortage} Waiting for one to join.", flush=True)
        if player is not None:
            _require_player(player, nodes)
        yield environment


@contextmanager
def local_ray(cpus: int | None = None) -> Iterator[dict[str, str]]:
    """A Ray that listens on loopback only, contacts nobody, and leaves no file behind."""
    assert "ray" not in sys.modules, "Ray would not see its switches"
    homes = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
    # Ray's socket paths must be short, and the temporary folder of macOS is not.
    parent = "/tmp" if sys.platform == "darwin" else None
    with TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as folder:
        # Even with usage reporting off, Ray asks the metadata servers of three clouds where it is,
        # unless it finds this file in its home.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        switches = _STAY_ON_LOOPBACK | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
        with environment_with(
            switches | dict.fromkeys(homes, folder) | {"PYTHONUSERBASE": site.getuserbase()}
        ):
            import ray

            try:
                _start(folder, cpus)
                yield homes
            finally:
                ray.shutdown()


def _start(folder: str, cpus: int | None) -> None:
    import ray

    try:
        ray.init(
            "local",
            num_cpus=cpus,
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            _node_ip_address=LOOPBACK,
            _temp_dir=folder,
            **_QUIET,
        )
    except Exception as error:  # Ray raises a bare one when its fixed wait for a node is over
        logs = Path(folder).glob("session_latest/logs/raylet.err")  # about to be removed
        said = "".join(f"\n{log.read_text('utf-8', 'replace')[:500]}" for log in logs).rstrip()
        raise DojoError(f"Ray did not start. If the machine is busy, try again. {error}{said}") from None


@contextmanager
def _joined(address: str) -> Iterator[dict[str, str]]:
    host, _, port = address.rpartition(":")
    if address != "auto":
        if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
            raise DojoError(
                f"--address takes HOST:PORT or auto, not '{address}'. Run the sweep on one of the nodes."
            )
        try:  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except OSError as error:
            raise DojoError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
    with environment_with(_STAY_ON_LOOPBACK if host in (LOOPBACK, "localhost", "[::1]") else {}):
        import ray

        try:
            ray.init(address, **_QUIET)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise DojoError(f"Cannot join the Ray cluster at {address}: {error.__cause__ or error}") from None
        try:
            yield {}
        finally:
            ray.shutdown()


@contextmanager
def environment_with(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def node_name(host: str, node_id: str) -> str:
    return f"{host} (node {node_id[:6]})"


def _require_player(player: str, nodes: list[dict[str, Any]]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from dojo_bridge.envs.launcher import find_player

    look = ray.remote(find_player)
    looks = {
        node_name(node["NodeManagerAddress"], node["NodeID"]): look.options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(player)
        for node in nodes
    }
    try:
        missing = [name for name, found in looks.items() if ray.get(found) is None]
    except ray.exceptions.RayError as error:
        raise DojoError(f"Cannot look for the player on every node: {str(error).splitlines()[-1]}") from None
    if missing:
        raise DojoError(f"There is no player {player} on {', '.join(missing)}. Copy the build to that path.")
