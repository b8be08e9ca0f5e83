"""All workers of a run: starting them, passing on updates and replies, and replacing a lost one."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from dojo_bridge.cluster import open_cluster
from dojo_bridge.cluster.interface import ActorLostError, RemoteObject
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.training.hosted import Answering
from dojo_bridge.training.workers.driver import WorkerEvent
from dojo_bridge.training.workers.logs import PlayerLogWriter
from dojo_bridge.training.workers.messages import Assignment, WorkerReply, WorkerUpdate, decode, encode
from dojo_bridge.training.workers.worker import RolloutWorker
from dojo_trainers.core.errors import DojoError

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1
STALL_SECONDS = 10.0
_CLOSING_SECONDS = 5.0
_NO_LIMIT = -1


@dataclass
class _WorkerHandle:
    """The pool's end of one worker."""

    index: int
    launch: int
    actor: RemoteObject
    restarts: int
    player_logs: PlayerLogWriter | None
    node: str | None = None  # once it has replied
    call: "Future[bytes]" = field(init=False)
    called_at: float = 0.0

    def __str__(self) -> str:
        return f"Worker {self.index}" + (f" on {self.node}" if self.node else "")


class WorkerPool:
    """Each worker has one call under way at all times. Calls are answered as they come back."""

    def __init__(
        self, size: int, address: str | None, assignment: Assignment, log_folder: Path | None
    ) -> None:
        self.interrupted = False  # a signal ended `play`
        self._size, self._address, self._assignment = size, address, assignment
        self._scene = assignment.scene
        self._log_folder = log_folder
        self._held = ExitStack()
        self._launches = count()
        self._workers: dict[int, _WorkerHandle] = {}
        self._returned: SimpleQueue[_WorkerHandle] = SimpleQueue()
        self._coding_seconds = 0.0
        self._played_at = time.monotonic()

    def play(self, driver: Answering[WorkerEvent | None, Any]) -> None:
        """Until the driver is finished or the user stops it. The workers last until `close`."""
        with stop_on_signals(self._interrupt):
            self._driver, self._cluster = driver, open_cluster(self._address)
            self._held.callback(self._cluster.close)
            self._held.callback(self._dismiss_all)
            if self._address and (cpus := sum(node.cpus for node in self._cluster.nodes())) < self._size:
                log.warning(
                    "The cluster has CPUs for %d of %d workers. The rest wait for a node.", cpus, self._size
                )
            for index in range(self._size):
                self._launch(index, restarts=0)
            while not (self.interrupted or driver.finished):
                self._replace_silent()
                if (worker := self._next_returned()) is not None:
                    self._receive(worker)
                if time.monotonic() - self._played_at > STALL_SECONDS:
                    driver.answer(None)
                    self._played_at = time.monotonic()

    def close(self) -> None:
        self._held.close()

    def _interrupt(self) -> None:
        self.interrupted = True

    def _launch(self, index: int, restarts: int) -> None:
        launch = next(self._launches)
        actor = self._cluster.start(
            partial(RolloutWorker, replace(self._assignment, index=index, launch=launch))
        )
        folder = self._log_folder
        logs = None if folder is None else PlayerLogWriter(folder, index * self._scene.num_envs)
        worker = self._workers[index] = _WorkerHandle(index, launch, actor, restarts, logs)
        self._call(worker, self._driver.answer(WorkerEvent(index, launch)))

    def _call(self, worker: _WorkerHandle, update: WorkerUpdate) -> None:
        with self._timed_as_coding():
            worker.call, worker.called_at = worker.actor.call("exchange", encode(update)), time.monotonic()
        worker.call.add_done_callback(lambda _: self._returned.put(worker))

    @contextmanager
    def _timed_as_coding(self) -> Iterator[None]:
        """Times packing and unpacking, which would otherwise count as waiting for the workers."""
        started = time.perf_counter()
        yield
        self._coding_seconds += time.perf_counter() - started

    def _next_returned(self) -> _WorkerHandle | None:
        with suppress(Empty):
            worker = self._returned.get(timeout=_WATCH_SECONDS)
            if worker is self._workers[worker.index]:
                return worker
        return None

    def _receive(self, worker: _WorkerHandle) -> None:
        if isinstance(error := worker.call.exception(), ActorLostError):
            self._replace(worker, f"was lost: {error}")
            return
        call, worker.call = worker.call, Future()  # so that `_dismiss_all` does not read it again
        with self._timed_as_coding():
            reply: WorkerReply = decode(call.result())
        is_new, worker.node = worker.node is None, reply.node
        if is_new and reply.error is None:
            log.info("%s has started.", worker)
        kept = [f"The whole log is {path}" for path in self._pass_on_logs(worker, reply)]
        if reply.error is not None:
            raise DojoError("\n".join([f"{worker}: {reply.error}", *kept]))
        for line in kept:
            log.warning("Worker %d: A player failed. %s", worker.index, line)
        update = self._driver.answer(WorkerEvent(worker.index, worker.launch, reply, self._coding_seconds))
        self._coding_seconds = 0
        if reply.batches:
            self._played_at = time.monotonic()
        # A worker restarts a silent player by itself, but cannot end a game in its own process.
        if self._scene.sim and reply.silent_seconds > (seconds := self._scene.timeout_wait):
            self._replace(worker, f"has waited {seconds:g} seconds for its game.")
        else:
            self._call(worker, update)

    def _replace_silent(self) -> None:
        """Replaces those that do not reply in time. One that has never replied may be waiting for a node."""
        seconds, now = self._scene.timeout_wait, time.monotonic()
        for worker in list(self._workers.values()):
            if now - worker.called_at > seconds and worker.node is not None and not worker.call.done():
                self._replace(worker, f"has been silent for {seconds:g} seconds.")

    def _replace(self, worker: _WorkerHandle, fault: str) -> None:
        worker.actor.kill()
        if worker.player_logs is not None:
            worker.player_logs.keep_as_crashes()
        limit = self._scene.max_lifetime_restarts
        if limit != _NO_LIMIT and worker.restarts >= limit:
            raise DojoError(f"{worker} {fault} It is not replaced, as --max-lifetime-restarts is {limit}.")
        log.warning("%s %s Replacing it.", worker, fault)
        self._launch(worker.index, worker.restarts + 1)

    def _pass_on_logs(self, worker: _WorkerHandle, reply: WorkerReply) -> list[Path]:
        """Gives the new logs of players that failed."""
        for level, text in reply.log:
            log.log(level, "Worker %d: %s", worker.index, text)
        return [] if worker.player_logs is None else worker.player_logs.add(reply.player_logs)

    def _dismiss_all(self) -> None:
        """Lets the players quit by themselves, and fetches the ends of their logs."""
        closing = [
            (each, each.actor.call("close")) for each in self._workers.values() if each.node is not None
        ]
        wait([call for _, call in closing], _CLOSING_SECONDS)
        for worker, last_call in closing:
            for call in worker.call, last_call:
                if call.done() and call.exception() is None:
                    self._pass_on_logs(worker, decode(call.result()))
