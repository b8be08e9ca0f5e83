"""Threads of the test's own process, in the place of actors."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from dojo_bridge.cluster.interface import ActorLostError, ClusterNode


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
    """Stands in for `open_cluster`, and for what it opens."""

    def __init__(self, cpus=8, gpus=0):
        self.actors = []
        self._node = ClusterNode("id", "thread", cpus, gpus)

    def __call__(self, address):
        self._first = len(self.actors)
        return self

    def close(self):
        for actor in self.actors[self._first :]:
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
