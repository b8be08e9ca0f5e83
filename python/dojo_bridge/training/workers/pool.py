"""All workers of a run: starting them, passing on orders and deliveries, and replacing a lost one."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from dojo_bridge.cluster.relay import ActorLostError
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.training.hosted import Answering
from dojo_bridge.training.workers.actors import RayWorker
from dojo_bridge.training.workers.driver import News
from dojo_bridge.training.workers.logs import PlayerLogWriter
from dojo_bridge.training.workers.messages import Assignment, Delivery, Orders, decode, encode
from dojo_trainers.errors import DojoError

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1
STALL_SECONDS = 10.0
_CLOSING_SECONDS = 5.0
_NO_LIMIT = -1


@dataclass
class _Member:
    index: int
    launch: int
    worker: RayWorker
    restarts: int
    player_logs: PlayerLogWriter | None
    node: str | None = None  # once it has delivered
    call: "Future[bytes]" = field(init=False)
    called_at: float = 0.0

    def __str__(self) -> str:
        return f"Worker {self.index}" + (f" on {self.node}" if self.node else "")


class WorkerPool:
    """Each worker has one call under way at all times. Calls are answered as they come back."""

    def __init__(
        self,
        size: int,
        launching: AbstractContextManager[Callable[[Assignment], RayWorker]],
        assignment: Assignment,
        log_folder: Path | None,
    ) -> None:
        self.interrupted = False  # a signal ended `play`
        self._size, self._launching, self._assignment = size, launching, assignment
        self._settings = assignment.scene
        self._log_folder = log_folder
        self._held = ExitStack()
        self._launches = count()
        self._members: dict[int, _Member] = {}
        self._returned: SimpleQueue[_Member] = SimpleQueue()
        self._coding_seconds = 0.0
        self._played_at = time.monotonic()

    def play(self, driver: Answering[News | None, Any]) -> None:
        """Until the driver is finished or the user stops it. The workers last until `close`."""
        with stop_on_signals(self._interrupt):
            self._driver, self._launch_worker = driver, self._held.enter_context(self._launching)
            self._held.callback(self._dismiss_all)
            for index in range(self._size):
                self._launch(index, restarts=0)
            while not (self.interrupted or driver.finished):
                self._replace_silent()
                if (member := self._next_returned()) is not None:
                    self._receive(member)
                if time.monotonic() - self._played_at > STALL_SECONDS:
                    driver.answer(None)
                    self._played_at = time.monotonic()

    def close(self) -> None:
        self._held.close()

    def _interrupt(self) -> None:
        self.interrupted = True

    def _launch(self, index: int, restarts: int) -> None:
        launch = next(self._launches)
        worker = self._launch_worker(replace(self._assignment, index=index, launch=launch))
        folder = self._log_folder
        logs = None if folder is None else PlayerLogWriter(folder, index * self._settings.num_envs)
        member = self._members[index] = _Member(index, launch, worker, restarts, logs)
        self._call(member, self._driver.answer(News(index, launch)))

    def _call(self, member: _Member, orders: Orders) -> None:
        with self._timed_as_coding():
            member.call, member.called_at = member.worker.exchange(encode(orders)), time.monotonic()
        member.call.add_done_callback(lambda _: self._returned.put(member))

    @contextmanager
    def _timed_as_coding(self) -> Iterator[None]:
        """Or a learner that is busy with it would seem to wait for its workers."""
        started = time.perf_counter()
        yield
        self._coding_seconds += time.perf_counter() - started

    def _next_returned(self) -> _Member | None:
        with suppress(Empty):
            member = self._returned.get(timeout=_WATCH_SECONDS)
            if member is self._members[member.index]:
                return member
        return None

    def _receive(self, member: _Member) -> None:
        if isinstance(error := member.call.exception(), ActorLostError):
            cause = str(error).strip().rpartition("\n")[2].partition(". ")[0].rstrip(".")
            self._replace(member, f"was lost: {cause}.")
            return
        call, member.call = member.call, Future()  # so that `_dismiss_all` does not read it again
        with self._timed_as_coding():
            delivery: Delivery = decode(call.result())
        is_new, member.node = member.node is None, delivery.node
        if is_new and delivery.error is None:
            log.info("%s has started.", member)
        kept = [f"The whole log is {path}" for path in self._pass_on_logs(member, delivery)]
        if delivery.error is not None:
            raise DojoError("\n".join([f"{member}: {delivery.error}", *kept]))
        for line in kept:
            log.warning("Worker %d: A player failed. %s", member.index, line)
        orders = self._driver.answer(News(member.index, member.launch, delivery, self._coding_seconds))
        self._coding_seconds = 0
        if delivery.batches:
            self._played_at = time.monotonic()
        # A worker restarts a silent player by itself, but cannot end a game in its own process.
        if self._settings.sim and delivery.silent_seconds > (seconds := self._settings.timeout_wait):
            self._replace(member, f"has waited {seconds:g} seconds for its game.")
        else:
            self._call(member, orders)

    def _replace_silent(self) -> None:
        """One that has never delivered may be waiting for a node."""
        seconds, now = self._settings.timeout_wait, time.monotonic()
        for member in list(self._members.values()):
            if now - member.called_at > seconds and member.node is not None and not member.call.done():
                self._replace(member, f"has been silent for {seconds:g} seconds.")

    def _replace(self, member: _Member, fault: str) -> None:
        member.worker.kill()
        if member.player_logs is not None:
            member.player_logs.keep_as_crashes()
        if _NO_LIMIT != (limit := self._settings.max_lifetime_restarts) <= member.restarts:
            raise DojoError(f"{member} {fault} It is not replaced, as --max-lifetime-restarts is {limit}.")
        log.warning("%s %s Replacing it.", member, fault)
        self._launch(member.index, member.restarts + 1)

    def _pass_on_logs(self, member: _Member, delivery: Delivery) -> list[Path]:
        """Gives the new logs of players that failed."""
        for level, text in delivery.log:
            log.log(level, "Worker %d: %s", member.index, text)
        return [] if member.player_logs is None else member.player_logs.add(delivery.player_logs)

    def _dismiss_all(self) -> None:
        """Lets the players quit by themselves, and fetches the ends of their logs."""
        closing = [(each, each.worker.close()) for each in self._members.values() if each.node is not None]
        wait([call for _, call in closing], _CLOSING_SECONDS)
        for member, last_call in closing:
            for call in member.call, last_call:
                if call.done() and call.exception() is None:
                    self._pass_on_logs(member, decode(call.result()))
