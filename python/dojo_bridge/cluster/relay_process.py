"""The script at the other end of a `Relay`. It serves until its input closes or its node is lost."""

import logging
import os
import pickle
import socket
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from dojo_bridge.cluster.holder import Holder
from dojo_bridge.cluster.interface import ActorLostError, ClusterNode
from dojo_bridge.cluster.pipe import serve
from dojo_bridge.cluster.relay import CONNECT_SECONDS
from dojo_trainers.core.errors import DojoError

_WATCH_SECONDS = 1
# Or Ray kills our watchdogs before they have ended the players and removed their folders.
_SPARE_CHILDREN = {"env_vars": {"RAY_kill_child_processes_on_worker_exit": "false"}}


def _node_name(host: str, node_id: str) -> str:
    return f"{host} (node {node_id[:6]})"


class _RayHolder(Holder):
    def __init__(self, *held: Any) -> None:
        self.hold(_node_name(ray.util.get_node_ip_address(), ray.get_runtime_context().get_node_id()), *held)


class RelayServer:
    def __init__(self) -> None:
        self._holder = ray.remote(scheduling_strategy="SPREAD")(_RayHolder)
        self._actors: dict[int, Any] = {}

    def join(self, address: str) -> None:
        try:
            ray.init(address, runtime_env=_SPARE_CHILDREN, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, RayError) as error:
            cause = _last_line(error.__cause__ or error)
            raise DojoError(f"Cannot join the Ray cluster at {address}: {cause}") from None
        [own] = (node for node in ray.nodes() if node["NodeID"] == ray.get_runtime_context().get_node_id())
        self._own_node = own["NodeManagerAddress"], own["NodeManagerPort"]
        threading.Thread(target=self._watch_node, daemon=True).start()

    def nodes(self) -> list[ClusterNode]:
        return [
            ClusterNode(
                id=node["NodeID"],
                name=_node_name(node["NodeManagerAddress"], node["NodeID"]),
                cpus=node["Resources"].get("CPU", 0),
                gpus=node["Resources"].get("GPU", 0),
            )
            for node in ray.nodes()
            if node["Alive"]
        ]

    def run_on(self, node_id: str, function: bytes) -> "Future[Any]":
        there = NodeAffinitySchedulingStrategy(node_id, soft=False)
        task = ray.remote(lambda: pickle.dumps(pickle.loads(function)()))
        return self._without_ray(task.options(num_cpus=0, scheduling_strategy=there).remote().future())

    def start(self, actor: int, cpus: int, gpus: float, *arguments: Any) -> None:
        self._actors[actor] = self._holder.options(num_cpus=cpus, num_gpus=gpus).remote(*arguments)

    def call(self, actor: int, *arguments: Any) -> "Future[Any]":
        return self._without_ray(self._actors[actor].call.remote(*arguments).future())

    def kill(self, actor: int) -> None:
        ray.kill(self._actors.pop(actor))

    def _without_ray(self, call: "Future[Any]") -> "Future[Any]":
        """Errors go as text, as reading Ray's own would import it."""
        plain: Future[Any] = Future()

        def pass_on(_: object) -> None:
            if (error := call.exception()) is None:
                plain.set_result(call.result())
            elif isinstance(error, RayTaskError) and not isinstance(error, RayActorError):
                plain.set_exception(RuntimeError(str(error)))  # with the traceback of the actor's own code
            else:
                self._exit_if_node_is_lost()
                first_sentence = _last_line(error).partition(". ")[0].rstrip(".")
                plain.set_exception(ActorLostError(f"{first_sentence}."))

        call.add_done_callback(pass_on)
        return plain

    def _watch_node(self) -> None:
        """Without its node, Ray would leave whatever is asked of it waiting for ever."""
        while True:
            time.sleep(_WATCH_SECONDS)
            self._exit_if_node_is_lost()

    def _exit_if_node_is_lost(self) -> None:
        try:
            socket.create_connection(self._own_node, CONNECT_SECONDS).close()
        except OSError as error:
            if isinstance(error, ConnectionRefusedError):  # one that is only slow to answer is not lost
                os._exit(1)


def _last_line(error: BaseException) -> str:
    """Ray's errors may hold a traceback."""
    return str(error).strip().rpartition("\n")[2]


if __name__ == "__main__":
    del sys.path[0]  # our neighbours would hide other modules
    serve(RelayServer(), lambda error: DojoError(f"Ray failed with {error!r}"))
