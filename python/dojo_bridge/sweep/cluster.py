"""The Ray of a sweep, and whether its nodes can run the trials."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from dojo_bridge.cluster.connection import NODE_LOST, cluster_at, environment_with, joined, when_node_is_lost
from dojo_bridge.cluster.relay import relay_to
from dojo_trainers.errors import DojoError


class Resources(NamedTuple):
    cpus: int
    gpus: float
    parallel: int | None


@contextmanager
def connected(address: str | None, resources: Resources, player: str | None) -> Iterator[dict[str, str]]:
    """Yields the environment variables that trials need put back."""
    with _joined(address) as environment:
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


def local_ray(cpus: int | None = None) -> AbstractContextManager[dict[str, str]]:
    """A Ray that listens on loopback only, contacts nobody, and leaves no file behind."""
    return _joined(None, cpus)


@contextmanager
def _joined(address: str | None, cpus: int | None = None) -> Iterator[dict[str, str]]:
    with cluster_at(address, cpus) as cluster:
        if address is not None:
            with relay_to(cluster):  # first, so that a refusal comes without Ray's many warnings
                pass
        with environment_with(cluster.access), joined(cluster.address), when_node_is_lost(_give_up):
            yield dict(cluster.restored)


def _give_up() -> None:
    """Tune cannot be stopped without its node. Each score is on disk, and the watchdogs clear up."""
    print(f"error: {NODE_LOST}", file=sys.stderr, flush=True)
    os._exit(1)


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
