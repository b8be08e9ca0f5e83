"""Ray's actors, reached through a process that joins the cluster in our place.

When its node or the head is lost, Ray ends a process that has joined it, at once and without a word.
So the process that holds a run or a sweep never joins, and Ray changes none of its signals or variables.
"""

import pickle
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from importlib.metadata import version
from importlib.util import find_spec
from itertools import count
from typing import Any, NamedTuple

from dojo_bridge.cluster.holder import to_hold
from dojo_bridge.cluster.interface import ClusterNode
from dojo_bridge.cluster.pipe import Pipe
from dojo_trainers.core.errors import DojoError

CONNECT_SECONDS = 10
# Despite its name, this holds on any system. Without it Ray trades 127.0.0.1 for an outward address.
STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_NODE_LOST = "Ray has stopped on this machine, or has lost its head. Add --resume to go on."
_FIRST_WITH_TOKENS = (2, 52)
_FEW_TRIES = {"RAY_NUM_REDIS_GET_RETRIES": "3"}  # or Ray offers a wrong token for 20 seconds


class _RayActor(NamedTuple):
    pipe: Pipe
    number: int

    def call(self, method: str, *arguments: Any) -> "Future[Any]":
        return self.pipe.ask("call", self.number, method, pickle.dumps(arguments))

    def kill(self) -> None:
        self.pipe.ask("kill", self.number)


class Relay:
    """A `Cluster` of Ray's. Once its process has ended, every request fails with a `DojoError`."""

    def __init__(self, address: str) -> None:
        check_cluster(address)
        local = address.rpartition(":")[0] in ("127.0.0.1", "localhost", "[::1]")
        variables = _FEW_TRIES | (STAY_ON_LOOPBACK if local else {})
        self._pipe = Pipe("relay_process.py", variables, lambda _: DojoError(_NODE_LOST))
        self._numbers = count()
        try:
            self._pipe.ask("join", address).result()
        except BaseException:
            self.close()
            raise

    def nodes(self) -> list[ClusterNode]:
        return self._pipe.ask("nodes").result()

    def run_on(self, node: ClusterNode, function: Callable[[], Any]) -> "Future[Any]":
        return self._pipe.ask("run_on", node.id, pickle.dumps(function))

    def start(
        self,
        build: Callable[[str], object],
        cpus: int = 1,
        gpus: float = 0,
        variables: Mapping[str, str] = {},
    ) -> _RayActor:
        self._pipe.ask("start", number := next(self._numbers), cpus, gpus, *to_hold(build, variables))
        return _RayActor(self._pipe, number)

    def close(self) -> None:
        self._pipe.close()


def check_cluster(address: str) -> None:
    """Refuses what cannot be joined, without importing Ray."""
    if find_spec("ray") is None:
        raise DojoError("--address needs Ray: install mlagents-dojo[sweep].")
    if tuple(map(int, (installed := version("ray")).split(".")[:2])) < _FIRST_WITH_TOKENS:
        raise DojoError(f"Ray {installed} would let anyone join. Install mlagents-dojo[sweep] to upgrade it.")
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
