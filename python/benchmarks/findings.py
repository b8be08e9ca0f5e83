"""Whether each planted fault is named, whether the shipped configs raise any, and what watching costs.

python -m benchmarks.findings planted [--seeds N] [--trainer NAME...]
python -m benchmarks.findings shipped [--seed N] [--cpu-seconds N] [--only TEXT...]

Run it from the repository's root, as the faults are those of the tests.
"""

import argparse
import logging
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mlagents_dojo as dojo
from benchmarks.runs import ROOT
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DivergedError
from dojo_trainers.diagnosis.monitor import Monitor
from dojo_trainers.diagnosis.survey import Survey
from dojo_trainers.logs.logger import Summary

# Config, game and agents, as the docs give them.
SHIPPED = [
    ("dqn", "maze", None),
    ("reinforce", "maze", None),
    ("maze_tabular", "maze", 1),
    ("ppo", "ball", None),
    ("ppo_tuned", "ball", 256),
    ("ppo_curriculum", "ball", None),
    ("sac", "ball", None),
    ("ball/cloning", "ball", None),
    ("ball/gail", "ball", None),
    ("race", "race", 64),
    ("gym/dqn", "gym:CartPole-v1", None),
    ("gym/dqn", "gym:Acrobot-v1", None),
    ("gym/ppo", "gym:CartPole-v1", None),
    ("gym/ppo", "gym:Acrobot-v1", None),
    ("gym/ppo", "gym:Pendulum-v1", None),
    ("gym/reinforce", "gym:CartPole-v1", None),
    ("gym/sac", "gym:Pendulum-v1", None),
    ("escape", "escape", None),
    ("soccer", "soccer", None),
    *((f"keydoor/{name}", "keydoor", None) for name in ("plain", "curiosity", "rnd", "imitation")),
    ("minatar", "gym:MinAtar/Breakout-v0", 32),
    ("dqn", "arcade", 32),
    ("dqn_nature_quick", "arcade", 16),
]
TRUE_FINDINGS = {"keydoor/plain": ["no-reward"]}  # which that config is there to show


class Heard(logging.Handler):
    """The kinds of all findings that are said, also of those that are withdrawn later."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds: list[str] = []
        logging.getLogger(Monitor.__module__).addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.kinds.append(record.getMessage().rpartition("[")[2].rstrip("]"))

    def take(self) -> list[str]:
        kinds, self.kinds = self.kinds, []
        return kinds


def planted(arguments: argparse.Namespace) -> int:
    faults, heard, misses = import_module("tests.diagnosis.faults"), Heard(), 0  # tests have no types
    print("| Fault | Finding | Trainer | Named | Also said |\n" + "|---" * 5 + "|")
    for name, fault in faults.FAULTS.items():
        for trainer in arguments.trainer if name in faults.IN_THE_SCENE else ["fast_ppo"]:
            said = []
            for seed in range(arguments.seeds):
                with tempfile.TemporaryDirectory() as folder, suppress(DivergedError):
                    faults.train_with(fault, Path(folder), trainer, seed)
                said.append(heard.take())
            named = sum(fault.kind in kinds for kinds in said)
            others = sorted({kind for kinds in said for kind in kinds} - {fault.kind})
            misses += arguments.seeds - named
            cells = name, fault.kind, trainer, f"{named} of {arguments.seeds}", ", ".join(others)
            print(f"| {' | '.join(cells)} |", flush=True)
    return misses


def shipped(arguments: argparse.Namespace) -> int:
    heard, alarms = Heard(), 0
    print("| Config | Game | Steps | Findings | CPU seconds | The monitor's share |\n" + "|---" * 6 + "|")
    for config, sim, agents in SHIPPED:
        if not any(text in f"{config} {sim}" for text in arguments.only):
            continue
        with tempfile.TemporaryDirectory() as folder, _timing_the_monitor() as spent:
            settings = _with_demonstrations(read_yaml(ROOT / "config" / f"{config}.yaml"), sim, Path(folder))
            started = time.process_time()
            stop = partial(_is_past, started + arguments.cpu_seconds)
            flags = {"results_dir": folder, "seed": arguments.seed, "threads": 1, "verbose": False}
            result = dojo.train(settings, sim=sim, agents=agents, callbacks=[stop], **flags)
            seconds = time.process_time() - started
        alarms += (said := heard.take()) != TRUE_FINDINGS.get(config, [])
        steps, share = f"{sum(result.steps.values()):,}", f"{sum(spent) / seconds:.2%}"
        cells = config, sim, steps, ", ".join(said) or "none", f"{seconds:.0f}", share
        print(f"| {' | '.join(cells)} |", flush=True)
    return alarms


def _is_past(cpu_seconds: float, _: Summary) -> bool:
    return time.process_time() > cpu_seconds


def _with_demonstrations(config: dict[str, Any], sim: str, folder: Path) -> dict[str, Any]:
    path = folder / "scripted.demo"
    for entry in config.get("behaviors", {}).values():
        sections = entry.get("behavioral_cloning"), entry.get("reward_signals", {}).get("gail")
        for section in filter(None, sections):
            section["demo_path"] = str(path)
            if not path.exists():
                dojo.evaluate(sim=sim, scripted=True, episodes=20, record=path)
    return config


@contextmanager
def _timing_the_monitor() -> Iterator[list[float]]:
    """Checks and the survey's updates are timed in CPU time, which takes longer to read than a decision's
    call lasts. Those calls are timed by the wall clock, without the ones in which other work came between.
    """
    spent = [0.0]

    def timed(method: Callable[..., None], clock: Callable[[], float], longest: float) -> Callable[..., None]:
        def call(*values: Any) -> None:
            before, started = spent[0], clock()
            method(*values)
            if (seconds := clock() - started) < longest:
                spent[0] = before + seconds  # in place of what the calls within it have added

        return call

    with ExitStack() as patches:
        for owner, name, clock, longest in (
            (Monitor, "add_decisions", time.perf_counter, 3e-4),
            (Monitor, "add_episodes", time.perf_counter, 3e-4),
            (Monitor, "_check", time.thread_time, math.inf),
            (Survey, "update", time.thread_time, math.inf),
        ):
            patches.enter_context(patch.object(owner, name, timed(getattr(owner, name), clock, longest)))
        yield spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    first, second = parts.add_parser("planted"), parts.add_parser("shipped")
    first.add_argument("--seeds", type=int, default=3)
    first.add_argument("--trainer", nargs="+", default=["fast_ppo"], help="for the faults of the scene")
    first.set_defaults(run=planted)
    second.add_argument("--seed", type=int, default=0)
    second.add_argument("--only", nargs="+", default=[""], help="the rows that hold one of these texts")
    second.add_argument("--cpu-seconds", type=float, default=math.inf, help="end each run soon after these")
    second.set_defaults(run=shipped)
    arguments = parser.parse_args()
    if wrong := arguments.run(arguments):
        raise SystemExit(f"{wrong} faults were missed, or findings false.")


if __name__ == "__main__":
    main()
