"""The script at the other end of a `Relay`. It serves until its input closes or its node is lost."""

import gc
import logging
import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from dojo_bridge.cluster.connection import CONNECT_SECONDS
from dojo_bridge.cluster.relay import ActorLostError, ClusterNode
from dojo_trainers.core.errors import DojoError

_WATCH_SECONDS = 1


def _node_name(host: str, node_id: str) -> str:
    return f"{host} (node {node_id[:6]})"


class _Holder:
    """A Ray actor. All comes and goes pickled, or the relay would import PyTorch to read it."""

    def __init__(self, build: bytes, directory: Path, variables: Mapping[str, str]) -> None:
        os.environ.update(variables)
        if directory.is_dir():
            os.chdir(directory)
        node = _node_name(ray.util.get_node_ip_address(), ray.get_runtime_context().get_node_id())
        gc.disable()  # its imports make a great many lasting objects
        make = pickle.loads(build)
        gc.freeze()
        gc.enable()
        self._held = make(node)

    def call(self, method: str, arguments: bytes) -> bytes:
        return pickle.dumps(getattr(self._held, method)(*pickle.loads(arguments)))


class RelayServer:
    def __init__(self) -> None:
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Ray prints too
        self._replying = threading.Lock()
        self._holder = ray.remote(scheduling_strategy="SPREAD")(_Holder)
        self._actors: dict[int, Any] = {}

    def serve(self) -> None:
        while True:
            number, method, *arguments = pickle.load(sys.stdin.buffer)
            try:
                result = getattr(self, method)(*arguments)
            except Exception as error:
                result = error if isinstance(error, DojoError) else DojoError(f"Ray failed with {error!r}")
            if isinstance(result, Future):
                result.add_done_callback(partial(self._pass_on, number))
            else:
                self._reply(number, result)

    def join(self, address: str, path: list[str], script: str | None, runtime: dict | None) -> None:
        """Ray takes its workers' path from ours, so they can import from the folder of the user's script."""
        sys.path[:], sys.argv[0] = path, script or __file__
        try:
            ray.init(address, runtime_env=runtime, logging_level=logging.ERROR, log_to_driver=False)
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
        return task.options(num_cpus=0, scheduling_strategy=there).remote().future()

    def start(self, actor: int, cpus: int, gpus: float, *arguments: Any) -> None:
        self._actors[actor] = self._holder.options(num_cpus=cpus, num_gpus=gpus).remote(*arguments)

    def call(self, actor: int, *arguments: Any) -> "Future[Any]":
        return self._actors[actor].call.remote(*arguments).future()

    def kill(self, actor: int) -> None:
        ray.kill(self._actors.pop(actor))

    def _pass_on(self, number: int, call: "Future[Any]") -> None:
        """Errors go as text, as reading Ray's own would import it."""
        if (error := call.exception()) is None:
            self._reply(number, call.result())
        elif isinstance(error, RayTaskError) and not isinstance(error, RayActorError):
            self._reply(number, RuntimeError(str(error)))  # with the traceback of the actor's own code
        else:
            self._exit_if_node_is_lost()
            first_sentence = _last_line(error).partition(". ")[0].rstrip(".")
            self._reply(number, ActorLostError(f"{first_sentence}."))

    def _reply(self, number: int, result: Any) -> None:
        with self._replying:
            pickle.dump((number, result), self._replies)
            self._replies.flush()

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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl+C reaches all processes of the console
    try:
        RelayServer().serve()
    finally:
        os._exit(0)  # Ray's shutdown would wait for a head that may be gone
