"""Ray's actors, reached through a process that joins the cluster in our place.

When its node or the head is lost, Ray ends a process that has joined it, at once and without a word.
So the process that holds a run or a sweep never joins, and Ray changes none of its signals or variables.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.cluster.connection import (
    HOMES,
    LOOPBACK,
    STAY_ON_LOOPBACK,
    check_address,
    head_command,
    new_token,
    running_node,
)
from dojo_trainers.core.errors import DojoError

NODE_LOST = "Ray has stopped on this machine, or has lost its head. Add --resume to go on."
_FIRST_WITH_TOKENS = (2, 52)
# Or Ray kills our watchdogs before they have ended the players and removed their folders.
_SPARE_CHILDREN = {"RAY_kill_child_processes_on_worker_exit": "false"}
_FEW_TRIES = {"RAY_NUM_REDIS_GET_RETRIES": "3"}  # or Ray offers a wrong token for 20 seconds


class ActorLostError(Exception):
    """Its process or its node is gone."""


class ClusterNode(NamedTuple):
    id: str
    name: str
    cpus: float
    gpus: float


class RemoteObject(NamedTuple):
    """What a Ray actor holds."""

    relay: "Relay"
    number: int

    def call(self, method: str, *arguments: Any) -> "Future[Any]":
        return self.relay.ask("call", self.number, method, pickle.dumps(arguments))

    def kill(self) -> None:
        self.relay.ask("kill", self.number)


class Relay:
    """Once its process has ended, every request fails with a `DojoError`."""

    def __init__(self, variables: Mapping[str, str], actor_variables: Mapping[str, str]) -> None:
        """Both are environment variables: those of the relay's own process, and those of every actor."""
        self._actor_variables = actor_variables
        self._numbers = count()
        self._calls: dict[int, Future[Any]] = {}
        self._ended = False
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("relay_process.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Ray warns of each refused try
            env={**os.environ, **variables},
            start_new_session=True,  # so that it outlasts Ctrl+C, until the players have quit
        )
        self._writer = ThreadPoolExecutor(1, "relay")
        self._reader = threading.Thread(target=self._read, name="relay", daemon=True)
        self._reader.start()

    def nodes(self) -> list[ClusterNode]:
        return self.ask("nodes").result()

    def run_on(self, node: ClusterNode, function: Callable[[], Any]) -> "Future[Any]":
        return self.ask("run_on", node.id, pickle.dumps(function))

    def start(
        self,
        build: Callable[[str], object],
        cpus: int = 1,
        gpus: float = 0,
        variables: Mapping[str, str] = {},
    ) -> RemoteObject:
        """`build` gets its node's name, and runs in our working directory where the node has that."""
        process = Path.cwd(), {**self._actor_variables, **variables}
        self.ask("start", number := next(self._numbers), cpus, gpus, pickle.dumps(build), *process)
        return RemoteObject(self, number)

    def ask(self, method: str, *arguments: Any) -> "Future[Any]":
        """Calls a method of the `RelayServer`, and does not wait. A result in bytes is a pickle."""
        call: Future[Any] = Future()
        with self._lock:
            if self._ended:
                call.set_exception(DojoError(NODE_LOST))
            else:
                self._calls[number := next(self._numbers)] = call
                self._writer.submit(self._write, (number, method, *arguments))
        return call

    def close(self) -> None:
        with suppress(OSError), self._process:  # which closes its pipes
            self._process.kill()
            self._writer.shutdown()
            self._reader.join()

    def _write(self, request: tuple[Any, ...]) -> None:
        assert self._process.stdin is not None
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, result = pickle.load(self._process.stdout)
                if isinstance(result, Exception):
                    self._calls.pop(number).set_exception(result)
                else:
                    result = pickle.loads(result) if isinstance(result, bytes) else result
                    self._calls.pop(number).set_result(result)
        with self._lock:
            self._ended = True
        for call in self._calls.values():
            call.set_exception(DojoError(NODE_LOST))


@contextmanager
def relay_to(address: str | None, cpus: int | None = None) -> Iterator[Relay]:
    """Joins a cluster, or with no address a Ray of our own with these `cpus`.

    Ray ends the actors when this process leaves, however it does.
    """
    if tuple(map(int, (installed := version("ray")).split(".")[:2])) < _FIRST_WITH_TOKENS:
        raise DojoError(f"Ray {installed} would let anyone join. Install mlagents-dojo[sweep] to upgrade it.")
    with ExitStack() as held:
        if address is None:
            token, homes = new_token(), dict.fromkeys(HOMES, str(Path.home()))
            relay = held.enter_context(closing(Relay(token | STAY_ON_LOOPBACK, homes)))
            address, _ = held.enter_context(
                running_node(head_command(LOOPBACK, cpus), token | _SPARE_CHILDREN)
            )
            runtime = None  # with one, the processes that Ray starts ahead would be of no use
        else:
            check_address(address)
            local = address.rpartition(":")[0] in (LOOPBACK, "localhost", "[::1]")
            relay = held.enter_context(closing(Relay(_FEW_TRIES | (STAY_ON_LOOPBACK if local else {}), {})))
            runtime = {"env_vars": _SPARE_CHILDREN}
        script = getattr(sys.modules["__main__"], "__file__", None)
        relay.ask("join", address, sys.path, script, runtime).result()
        yield relay
