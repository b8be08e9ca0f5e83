"""What sweeps and workers ask of a cluster."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol


class ActorLostError(Exception):
    """Its process or its node is gone."""


class ClusterNode(NamedTuple):
    id: str
    name: str
    cpus: float
    gpus: float


class RemoteObject(Protocol):
    """An actor: an object in a process of its own, which takes its calls one after another."""

    def call(self, method: str, *arguments: Any) -> "Future[Any]": ...

    def kill(self) -> None: ...


class Cluster(Protocol):
    """Its actors end at `close`, or with this process, however that ends."""

    def nodes(self) -> list[ClusterNode]: ...

    def run_on(self, node: ClusterNode, function: Callable[[], Any]) -> "Future[Any]": ...

    def start(
        self,
        build: Callable[[str], object],
        cpus: int = 1,
        gpus: float = 0,
        variables: Mapping[str, str] = {},
    ) -> RemoteObject:
        """`build` gets its node's name, and runs in our working directory where the node has that."""

    def close(self) -> None: ...
