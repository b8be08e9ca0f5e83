"""Real workers on threads of the test's own process, in the place of Ray's actors."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from dojo_bridge.cluster.relay import ActorLostError
from dojo_bridge.training.workers.worker import RolloutWorker


class _Guest(RolloutWorker):
    def _adopt_process(self):
        """Its folder and its log are the test's."""


class ThreadWorker:
    def __init__(self, assignment):
        self.assignment = assignment
        self.fate = None  # "lost" or "silent", from its next call on
        self._worker = _Guest(assignment, "thread")
        self._calls = ThreadPoolExecutor(1)

    def exchange(self, orders):
        if self.fate is None:
            return self._calls.submit(self._worker.exchange, orders)
        call = Future()
        if self.fate == "lost":
            call.set_exception(ActorLostError("Its node is gone."))
        return call

    def close(self):
        return self._calls.submit(self._worker.close)

    def kill(self):
        self.close().result()


class Cluster:
    """Stands in for `ray_workers`."""

    def __init__(self):
        self.workers = []

    @contextmanager
    def __call__(self, count, address):
        first = len(self.workers)
        try:
            yield self._launch
        finally:
            for worker in self.workers[first:]:
                worker.kill()
        for thread in threading.enumerate():
            if thread.name == "environment":
                thread.join()

    def _launch(self, assignment):
        self.workers.append(ThreadWorker(assignment))
        return self.workers[-1]
