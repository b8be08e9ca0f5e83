"""Ray's actors, reached through a process that joins the cluster in our place.

When its node or the head is lost, Ray ends a process that has joined it, at once and without a word.
So the process that holds a run never joins.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from dojo_bridge.cluster.connection import NODE_LOST, Cluster
from dojo_trainers.errors import DojoError


class ActorLostError(Exception):
    """Its process or its node is gone."""


class Relay:
    """No method waits for Ray. Once the relay has ended, every call fails with a `DojoError`."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._numbers = count()
        self._calls: dict[int, Future[Any]] = {}
        self._ended = False
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "relay")
        self._reader = threading.Thread(target=self._read, name="relay", daemon=True)
        self._reader.start()

    def join(self, address: str) -> int:
        """Waits, and gives the cluster's CPUs. Actors can import from the folder of the user's script."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        return self._ask("join", address, sys.path, script).result()

    def start(self, build: Callable[[str], object]) -> int:
        """Gives the number of an actor, which `build` makes from the address of its node."""
        self._ask("start", actor := next(self._numbers), pickle.dumps(build))
        return actor

    def call(self, actor: int, method: str, *arguments: Any) -> "Future[Any]":
        return self._ask("call", actor, method, *arguments)

    def kill(self, actor: int) -> None:
        self._ask("kill", actor)

    def close(self) -> None:
        """Call it when the process has ended."""
        self._writer.shutdown()
        self._reader.join()
        with suppress(OSError):
            self._requests.close()

    def _ask(self, *request: Any) -> "Future[Any]":
        call: Future[Any] = Future()
        with self._lock:
            if self._ended:
                call.set_exception(DojoError(NODE_LOST))
            else:
                self._calls[number := next(self._numbers)] = call
                self._writer.submit(self._write, (number, *request))
        return call

    def _write(self, request: tuple[Any, ...]) -> None:
        pickle.dump(request, self._requests)
        self._requests.flush()

    def _read(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, result = pickle.load(self._replies)
                call = self._calls.pop(number)
                (call.set_exception if isinstance(result, Exception) else call.set_result)(result)
        with self._lock:
            self._ended = True
        for call in self._calls.values():
            call.set_exception(DojoError(NODE_LOST))


@contextmanager
def relay_to(cluster: Cluster) -> Iterator[tuple[Relay, int]]:
    """Yields it with the cluster's CPUs. Ray ends the actors when this process leaves, however it does."""
    with subprocess.Popen(
        [sys.executable, str(Path(__file__).with_name("relay_process.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # Ray warns of each refused try
        env={**os.environ, **cluster.access},
        start_new_session=True,  # so that it outlasts Ctrl+C, until the players have quit
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        relay = Relay(process.stdin, process.stdout)
        try:
            yield relay, relay.join(cluster.address)
        finally:
            process.kill()
            relay.close()
