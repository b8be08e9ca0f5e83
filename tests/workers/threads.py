"""Threads of the test's own process, in the place of Ray's actors."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from dojo_bridge.cluster.relay import ActorLostError, ClusterNode


class ThreadActor:
    def __init__(self, build, variables):
        self.arguments, self.variables = getattr(build, "args", ()), variables
        self.fate = None  # "lost" or "silent", from its next call on
        self.killed = False
        self._held = build("thread")
        self._calls = ThreadPoolExecutor(1)

    def call(self, method, *arguments):
        if self.fate is None or method == "close":
            return self._calls.submit(getattr(self._held, method), *arguments)
        call = Future()
        if self.fate == "lost":
            call.set_exception(ActorLostError("Its node is gone."))
        return call

    def kill(self):
        self.killed = True
        if hasattr(self._held, "close"):
            self.call("close").result()


class Cluster:
    """Stands in for `relay_to`, and for the relay."""

    def __init__(self, cpus=8, gpus=0):
        self.actors = []
        self._node = ClusterNode("id", "thread", cpus, gpus)

    @contextmanager
    def __call__(self, address, cpus=None):
        first = len(self.actors)
        try:
            yield self
        finally:
            for actor in self.actors[first:]:
                actor.kill()
        for thread in threading.enumerate():
            if thread.name == "environment":
                thread.join()

    def nodes(self):
        return [self._node]

    def run_on(self, node, function):
        (call := Future()).set_result(function())
        return call

    def start(self, build, cpus=1, gpus=0, variables=None):
        self.actors.append(ThreadActor(build, variables))
        return self.actors[-1]
