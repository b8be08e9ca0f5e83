"""The script at the other end of a `Relay`. It serves until its input closes or its node is lost."""

import os
import pickle
import signal
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from typing import Any

from dojo_bridge.cluster.connection import joined, node_is_lost, own_node, when_node_is_lost
from dojo_bridge.cluster.relay import ActorLostError
from dojo_trainers.errors import DojoError


class _Actor:
    """What it holds comes pickled, so that only the actor's process imports PyTorch."""

    def __init__(self, build: bytes) -> None:
        import ray

        self._held = pickle.loads(build)(ray.util.get_node_ip_address())

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._held, method)(*arguments)


class _Server:
    def __init__(self) -> None:
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Ray prints too
        self._replying = threading.Lock()
        self._held = ExitStack()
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

    def join(self, address: str, path: list[str], script: str | None) -> int:
        sys.path[:], sys.argv[0] = path, script or __file__  # from which Ray takes its workers' path
        self._held.enter_context(joined(address))
        import ray

        self._node = own_node()
        self._held.enter_context(when_node_is_lost(partial(os._exit, 1)))
        self._actor_class = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Actor)
        return int(ray.cluster_resources().get("CPU", 0))

    def start(self, actor: int, build: bytes) -> None:
        self._actors[actor] = self._actor_class.remote(build)

    def call(self, actor: int, *arguments: Any) -> "Future[Any]":
        return self._actors[actor].call.remote(*arguments).future()

    def kill(self, actor: int) -> None:
        import ray

        ray.kill(self._actors[actor])

    def _pass_on(self, number: int, call: "Future[Any]") -> None:
        """Errors go as text, as reading Ray's own would import it."""
        from ray.exceptions import RayActorError, RayTaskError

        if (error := call.exception()) is None:
            self._reply(number, call.result())
        elif isinstance(error, RayTaskError) and not isinstance(error, RayActorError):
            self._reply(number, RuntimeError(str(error)))  # with the traceback of the actor's own code
        elif node_is_lost(self._node):
            os._exit(1)
        else:
            self._reply(number, ActorLostError(str(error)))

    def _reply(self, number: int, result: Any) -> None:
        with self._replying:
            pickle.dump((number, result), self._replies)
            self._replies.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl+C reaches all processes of the console
    server = _Server()
    try:
        server.serve()
    finally:
        os._exit(0)  # Ray's shutdown would wait for a head that may be gone
