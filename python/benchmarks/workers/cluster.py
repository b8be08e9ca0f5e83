"""A head and two nodes, each in a network namespace. One node loses its power in the middle of a run."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from unittest.mock import patch

import psutil

from benchmarks.nodes import head_command, is_alive, new_token, node_command, require, running_node
from benchmarks.runs import RESULTS, command, example
from benchmarks.workers.network import Host, hosts
from benchmarks.workers.rates import WAITING_BALL
from dojo_bridge.judging import play_sim

DELAY_SECONDS = 0.02
TIMED_SUMMARIES = 3
SUMMARY_STEPS = 12_000
MARK = 99

_ROUND_TRIP = """
import socket, sys, time
socket.create_connection(sys.argv[1:]).close()
started = time.perf_counter()
socket.create_connection(sys.argv[1:]).close()
print(time.perf_counter() - started)
"""


class Training:
    def __init__(self, lines: Iterator[str]) -> None:
        self.said = ""
        self._lines = lines

    def read_until(self, holds: Callable[[str], object]) -> None:
        """`holds` is given the newest line."""
        for line in self._lines:
            self.said += line
            if "Worker" in line:
                print(line, end="", flush=True)
            if holds(line):
                return
        raise SystemExit(f"The run ended early:\n{self.said}")

    def wait_for_starts(self, count: int) -> None:
        self.read_until(lambda _: self.said.count("has started.") >= count)

    def rate(self) -> float:
        times = []
        for _ in range(TIMED_SUMMARIES + 1):
            self.read_until(re.compile("Step: ").search)
            times.append(time.perf_counter())
        return TIMED_SUMMARIES * SUMMARY_STEPS / (times[-1] - times[0])


def lose_a_node() -> None:
    with ExitStack() as stack:
        head, *others = stack.enter_context(hosts(3, DELAY_SECONDS))
        stack.enter_context(patch.dict(os.environ, new_token()))
        address, _ = stack.enter_context(running_node(head.command(*head_command(head.ip, cpus=0))))
        nodes = [
            psutil.Process(
                stack.enter_context(running_node(host.command(*node_command(address, host.ip, 2))))[1]
            )
            for host in others
        ]
        probe = others[0].command(sys.executable, "-c", _ROUND_TRIP, *address.split(":"))
        print(f"A round trip takes {1000 * float(subprocess.check_output(probe)):.0f} ms.", flush=True)

        config = example("ppo", "3DBall", summary_freq=SUMMARY_STEPS, max_steps=10**6)
        flags = ["--workers", "2", "--address", address]
        arguments = head.command(*command("workers-cluster", config, WAITING_BALL, agents=12, flags=flags))
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
            stack.callback(run.kill)
            try:
                _watch(Training(iter(run.stdout or ())), others, nodes[1])
            finally:
                run.send_signal(signal.SIGINT)
                run.communicate()
        require(run.returncode == 0, "Ctrl+C ended the run")
    score = play_sim(RESULTS / "workers-cluster" / "3DBall.onnx", "ball", episodes=100, agents=100).mean
    require(score >= MARK, f"the model on the head scores {score:.1f}, at least {MARK}")


def _watch(training: Training, machines: list[Host], victim: psutil.Process) -> None:
    training.wait_for_starts(2)
    require(all(f" on {host.ip} (node" in training.said for host in machines), "each node has a worker")
    print(f"Two nodes: {training.rate():,.0f} decisions/s", flush=True)

    machines[1].unplug()  # first, so that the others hear nothing of it
    processes, killed = victim.children(recursive=True), time.perf_counter()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    training.read_until(re.compile("Step: ").search)
    require("Replacing it." not in training.said, "training went on before the loss was even noticed")
    training.wait_for_starts(3)
    print(f"Its worker was replaced {time.perf_counter() - killed:.0f} s after the kill.", flush=True)
    require(not any(map(is_alive, processes)), "no process of that node is left")
    print(f"Both workers on one node: {training.rate():,.0f} decisions/s", flush=True)
    training.read_until(re.compile(r"Step: ([2-9]\d{5})").search)
