"""Kills runs with default settings at random moments, resumes each, and reports how much training was lost.

python -m benchmarks.kills [--kills 100] [--at-once 10] [--tick-ms 40]

Each run is killed and resumed several times. Its game takes `--tick-ms` a tick and writes down when it made
each one, so the loss is the play since the last save, by the game's own clock. Waiting games let many runs
share a few cores.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.runs import RESULTS, Driver, command
from dojo_sims.ball import Ball
from dojo_sims.escape import Escape
from dojo_sims.game import Actions, Tick
from dojo_sims.maze import Maze
from dojo_sims.soccer import Soccer

AGENTS = 12
KILLS_OF_A_RUN = 5
LONGEST_LIFE = 150  # seconds from the start of training; past the two minutes that may be lost
MOST_LOST = 120
PATIENCE = 600
_BEGUN = re.compile(r"Resuming from step (\d+) of (.*)\.$|starts from step 0", re.MULTILINE)


class _Slow:
    def step(self, actions: Actions) -> Tick:
        time.sleep(float(os.environ["KILLS_TICK_MS"]) / 1000)
        Path(os.environ["KILLS_HEARTBEAT"]).touch()
        return super().step(actions)  # type: ignore[misc]


class SlowBall(_Slow, Ball): ...


class SlowMaze(_Slow, Maze): ...


class SlowEscape(_Slow, Escape): ...


class SlowSoccer(_Slow, Soccer): ...


class Case(NamedTuple):
    trainer: str
    game: str
    driver: Driver = "sim"
    self_play: bool = False
    workers: int = 0

    def __str__(self) -> str:
        ways = [self.trainer, "self-play" * self.self_play, "workers" * bool(self.workers)]
        return "_".join([*filter(None, ways), self.driver])


CASES = [
    Case("fast_ppo", "SlowBall", "direct"),
    Case("dqn", "SlowMaze"),
    Case("fast_sac", "SlowBall"),
    Case("reinforce", "SlowMaze"),
    Case("fast_poca", "SlowEscape"),
    Case("fast_poca", "SlowSoccer", self_play=True),
    Case("dqn", "SlowMaze", workers=2),
    Case("fast_ppo", "SlowSoccer", self_play=True, workers=2),
    Case("dqn", "SlowMaze", "learn"),
    Case("fast_ppo", "SlowSoccer", "direct", self_play=True),
]


def kill_and_resume(number: int, case: Case, tick_ms: float) -> list[float]:
    """The seconds of play that each kill lost."""
    run_id, luck = f"kills-{number}-{case}", random.Random(number)
    entry: dict[str, Any] = {"trainer_type": case.trainer} | ({"self_play": {}} if case.self_play else {})
    flags = [f"--workers={case.workers}"] * bool(case.workers)
    sim = f"benchmarks.kills:{case.game}"
    config = {"default_settings": entry}
    start = command(run_id, config, sim, driver=case.driver, agents=AGENTS, seed=number, flags=flags)
    resume = [*start[: start.index("--run-id")], "--resume", *start[start.index("--run-id") :]]
    heartbeat, log = RESULTS / f"{run_id}.heartbeat", RESULTS / f"{run_id}.log"
    environment = os.environ | {"KILLS_TICK_MS": str(tick_ms), "KILLS_HEARTBEAT": str(heartbeat)}

    lost, began, ended = [], 0.0, 0.0
    for life in range(KILLS_OF_A_RUN + 1):
        saves = {str(path): path.stat().st_mtime for path in (RESULTS / run_id).glob("*/*.pt")}
        heartbeat.unlink(missing_ok=True)
        with log.open("w") as output:
            process = psutil.Popen(resume if life else start, stdout=output, stderr=output, env=environment)
        try:
            deadline = time.monotonic() + PATIENCE
            while not (heartbeat.exists() and (not life or _BEGUN.search(log.read_text()))):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{run_id} did not start or resume: see {log}")
                time.sleep(0.2)
            if life and (found := _BEGUN.search(log.read_text())):
                lost.append(ended - max(saves[found[2]] if found[2] else began, began))
                print(
                    f"{run_id}: from step {found[1] or 0}, {lost[-1]:.0f} of {ended - began:.0f} s lost",
                    flush=True,
                )
            began = time.time()
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(luck.uniform(0, LONGEST_LIFE) if life < KILLS_OF_A_RUN else 0)
                raise SystemExit(f"{run_id} ended by itself: see {log}")
        finally:
            _kill(process)
        ended = heartbeat.stat().st_mtime
    return [max(seconds, 0) for seconds in lost]


def _kill(process: psutil.Popen) -> None:
    """With all that it has started, as a power cut would."""
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        psutil.wait_procs(family, timeout=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--at-once", type=int, default=10)
    parser.add_argument("--tick-ms", type=float, default=40)
    arguments = parser.parse_args()
    possible = [case for case in CASES if case.driver != "learn" or sys.version_info[:2] == (3, 10)]
    cases = list(islice(cycle(possible), -(-arguments.kills // KILLS_OF_A_RUN)))
    with ThreadPoolExecutor(arguments.at_once) as pool:
        losses = list(pool.map(kill_and_resume, range(len(cases)), cases, [arguments.tick_ms] * len(cases)))

    print("| Run | Kills | Median seconds lost | Most |\n|---|---|---|---|")
    for name in (*map(str, dict.fromkeys(cases)), "all"):
        lost = [
            each
            for case, run in zip(cases, losses, strict=True)
            if name in (str(case), "all")
            for each in run
        ]
        print(f"| {name} | {len(lost)} | {statistics.median(lost):.0f} | {max(lost):.0f} |")
    sys.exit(max(lost) > MOST_LOST)


if __name__ == "__main__":
    main()
