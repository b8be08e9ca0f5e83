"""Workers as Ray actors."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from dojo_bridge.cluster.connection import connected
from dojo_bridge.training.workers.messages import Assignment
from dojo_bridge.training.workers.worker import RolloutWorker

log = logging.getLogger(__name__)


class _NamedWorker(RolloutWorker):
    def __init__(self, assignment: Assignment) -> None:
        import ray

        super().__init__(assignment, ray.util.get_node_ip_address())


class RayWorker:
    """A `RolloutWorker` in a process that Ray places."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def exchange(self, orders: bytes) -> "Future[bytes]":
        return self._handle.exchange.remote(orders).future()

    def close(self) -> "Future[bytes]":
        return self._handle.close.remote().future()

    def kill(self) -> None:
        import ray

        ray.kill(self._handle)

    def is_lost(self, error: BaseException) -> bool:
        """Or else the error is one of a game's own code."""
        from ray.exceptions import RayActorError, RayTaskError

        return isinstance(error, RayActorError) or not isinstance(error, RayTaskError)


@contextmanager
def ray_workers(count: int, address: str | None) -> Iterator[Callable[[Assignment], RayWorker]]:
    """Yields what launches one. Ray ends them all when this process leaves it, however it does."""
    with connected(address, count) as environment:
        import ray

        if (cpus := int(ray.cluster_resources().get("CPU", 0))) < count:
            log.warning("The cluster has CPUs for %d of %d workers. The rest wait for a node.", cpus, count)
        actor = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_NamedWorker)
        yield lambda assignment: RayWorker(actor.remote(replace(assignment, environment=environment)))
