"""Workers as Ray actors."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from dojo_bridge.cluster.connection import cluster_at
from dojo_bridge.cluster.relay import Relay, relay_to
from dojo_bridge.training.workers.messages import Assignment
from dojo_bridge.training.workers.worker import RolloutWorker

log = logging.getLogger(__name__)


class RayWorker:
    """A `RolloutWorker` in a process that Ray places."""

    def __init__(self, relay: Relay, assignment: Assignment) -> None:
        self._relay, self._actor = relay, relay.start(partial(RolloutWorker, assignment))

    def exchange(self, orders: bytes) -> "Future[bytes]":
        return self._relay.call(self._actor, "exchange", orders)

    def close(self) -> "Future[bytes]":
        return self._relay.call(self._actor, "close")

    def kill(self) -> None:
        self._relay.kill(self._actor)


@contextmanager
def ray_workers(count: int, address: str | None) -> Iterator[Callable[[Assignment], RayWorker]]:
    """Yields what launches one. Ray ends them all when this process leaves, however it does."""
    with cluster_at(address, count) as cluster, relay_to(cluster) as (relay, cpus):
        if cpus < count:
            log.warning("The cluster has CPUs for %d of %d workers. The rest wait for a node.", cpus, count)
        yield lambda assignment: RayWorker(relay, replace(assignment, environment=cluster.restored))
