"""Decisions a second with more and more workers, and the most that one learner takes in."""

import logging
import os
import sys
import time
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, SCRIPTS, example
from dojo_bridge.training.workers import messages, pool
from dojo_trainers.algorithms.learner import Statistics
from dojo_trainers.algorithms.ppo import Ppo
from dojo_trainers.experience import Experience
from dojo_trainers.logs.logger import Summary

BALL = example("ppo", "3DBall")["behaviors"]["3DBall"]
WAITING_BALL = "benchmarks.workers.games:WaitingBall"
WARM_UP_SECONDS, TIMED_SECONDS = 2.0, 6.0


class Reading(NamedTuple):
    steps: int
    seconds: float
    cpu_seconds: float  # of the learner's process
    nbytes: int  # as they came from the workers
    memory: int  # the learner's


class Stopwatch(logging.Handler):
    """Times whole rounds of play and learning, from a while after the last worker has started."""

    def __init__(self, workers: int) -> None:
        super().__init__()
        self.readings: list[Reading] = []
        self._awaited = workers
        self._start: float | None = None
        self._nbytes = 0

    def emit(self, record: logging.LogRecord) -> None:
        self._awaited -= record.getMessage().endswith("has started.")

    def decode(self, encoded: bytes) -> Any:
        self._nbytes += len(encoded)
        return messages.decode(encoded)

    def read(self, summary: Summary) -> bool:
        now = time.perf_counter()
        if self._awaited or "Policy/Learning Rate" not in summary.statistics:
            return False
        if self._start is None:
            self._start = now + WARM_UP_SECONDS
        if now >= self._start:
            memory = psutil.Process().memory_info().rss
            self.readings.append(Reading(summary.step, now, time.process_time(), self._nbytes, memory))
        return len(self.readings) > 2 and now - self.readings[0].seconds >= TIMED_SECONDS


class IdlePpo(Ppo):
    """Takes in its buffers and makes no update."""

    def _learn(self, experience: Experience, step: int) -> Statistics:
        self.updates += 1
        return {"Policy/Learning Rate": 0.0}


def measure(behavior: str, entry: dict[str, Any], workers: int | None, **scene: Any) -> Reading:
    """What passed between the first reading and the last."""
    buffer = entry["hyperparameters"]["buffer_size"]
    entry = entry | {"max_steps": 10**9, "checkpoint_interval": 10**9, "summary_freq": buffer}
    watch, logger = Stopwatch(workers or 0), logging.getLogger(pool.__name__)
    logger.setLevel(logging.INFO)
    with patch.object(pool, "decode", watch.decode), patch.object(logger, "handlers", [watch]):
        dojo.train(
            {"behaviors": {behavior: entry}},
            workers=workers,
            callbacks=[watch.read],
            run_id="workers-rate",
            results_dir=str(RESULTS),
            force=True,
            seed=1,
            torch_device="cpu",
            threads=1,
            verbose=False,
            **scene,
        )
    first, *_, last = watch.readings
    return Reading(*(after - before for before, after in zip(first, last, strict=True)))  # type: ignore[arg-type]


def _rate(workers: int | None, **scene: Any) -> float:
    reading = measure("3DBall", BALL, workers, **scene)
    busy = reading.cpu_seconds / reading.seconds
    print(f"  {workers or 'no'} workers: the learner's process used {busy:.0%} of a core", file=sys.stderr)
    return reading.steps / reading.seconds


def scaling() -> None:
    one, eight = (_rate(workers, sim=WAITING_BALL, agents=12) for workers in (1, 8))
    print(
        f"5 ms a tick: 1 worker {one:,.0f} decisions/s, 8 workers {eight:,.0f}, {eight / one:.2f}x",
        flush=True,
    )


def cores() -> None:
    """Headless players that never wait. A player and its worker take turns, so they share a core."""
    most = max((os.cpu_count() or 1) - 4, 2)
    scene = {"env": str(SCRIPTS / "mlagents-dojo-player"), "env_args": ["--sim", "ball"]}
    for players in sorted({1, min(4, most), most}):
        direct, on_workers = _rate(None, num_envs=players, **scene), _rate(players, **scene)
        print(
            f"{players} players: --num-envs {direct:,.0f} decisions/s, --workers {on_workers:,.0f}, "
            f"{on_workers / direct:.2f}x",
            flush=True,
        )


def intake() -> None:
    """By the learner's CPU time, so the figures hold for a learner with a core of its own."""
    camera = {"hyperparameters": {"batch_size": 128, "buffer_size": 2048}}
    rows = [
        ("Vectors", "3DBall", BALL, "ball", 4, 128),
        ("Cameras", "CameraRace", camera, "benchmarks.games:CameraRace", 2, 16),
    ]
    for title, behavior, entry, sim, workers, agents in rows:
        for work, trainer in ("receiving alone", f"{__name__}:IdlePpo"), ("with fast_ppo", "fast_ppo"):
            steps, _, seconds, nbytes, memory = measure(
                behavior, entry | {"trainer_type": trainer}, workers, sim=sim, agents=agents
            )
            print(
                f"{title}, {work}: {steps / seconds:,.0f} steps and {nbytes / seconds / 1e6:.1f} MB "
                f"a CPU second of the learner; {nbytes / steps:,.0f} bytes a step; "
                f"its memory grew by {memory / 1e6:.0f} MB in {steps:,} steps",
                flush=True,
            )
