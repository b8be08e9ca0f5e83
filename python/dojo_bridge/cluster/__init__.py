"""Actors for sweeps and rollout workers: processes of this machine, or of a Ray cluster."""

from dojo_bridge.cluster.interface import Cluster
from dojo_bridge.cluster.local import ThisMachine
from dojo_bridge.cluster.relay import Relay


def open_cluster(address: str | None) -> Cluster:
    """Ray takes seconds to start, so it serves only where there is an address."""
    return ThisMachine() if address is None else Relay(address)
