"""Actors on this machine: one child process each, which listens on no port."""

import os
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from dojo_bridge.cluster.background import in_background
from dojo_bridge.cluster.holder import to_hold
from dojo_bridge.cluster.interface import ActorLostError, ClusterNode
from dojo_bridge.cluster.pipe import Pipe

NAME = "this machine"
_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class _Child:
    def __init__(self, pipe: Pipe, gpu: int | None) -> None:
        self._pipe, self.gpu = pipe, gpu

    def call(self, method: str, *arguments: Any) -> "Future[Any]":
        return self._pipe.ask("call", method, pickle.dumps(arguments))

    def kill(self) -> None:
        self.gpu = None
        self._pipe.close()


class ThisMachine:
    """A `Cluster` of one node. It starts an actor whether there is room or not."""

    def __init__(self) -> None:
        self._children: list[_Child] = []

    def nodes(self) -> list[ClusterNode]:
        import joblib  # which knows a container's limit

        return [ClusterNode(NAME, NAME, joblib.cpu_count(), _gpu_count())]

    def run_on(self, node: ClusterNode, function: Callable[[], Any]) -> "Future[Any]":
        return in_background(function, "node")

    def start(
        self,
        build: Callable[[str], object],
        cpus: int = 1,
        gpus: float = 0,
        variables: Mapping[str, str] = {},
    ) -> _Child:
        own, gpu = {"OMP_NUM_THREADS": str(cpus)}, None
        if gpus:
            gpu = min(range(_gpu_count()), key=[child.gpu for child in self._children].count)
            visible = os.environ.get(_VISIBLE_GPUS)
            own[_VISIBLE_GPUS] = visible.split(",")[gpu] if visible else str(gpu)
        pipe = Pipe("holder.py", own, lambda code: ActorLostError(f"Its process ended with code {code}."))
        pipe.ask("hold", NAME, *to_hold(build, variables))
        self._children.append(_Child(pipe, gpu))
        return self._children[-1]

    def close(self) -> None:
        for child in self._children:
            child.kill()


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count()
