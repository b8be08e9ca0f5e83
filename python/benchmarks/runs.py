"""Starting the real commands, and reading back what they did."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml

from dojo_bridge.report.runs import read_curves
from dojo_trainers.config.keys import merged
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.statistics import REWARD, Curve

ROOT = Path(__file__).parents[2]
RESULTS = Path(os.environ.get("BENCHMARK_RESULTS", ROOT / "results" / "benchmarks"))
SCRIPTS = Path(sys.executable).parent

# A shell's background job ignores Ctrl+C, and the runs that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# mlagents-learn with the headless player, the direct bridge with it, or the game in process.
Driver = Literal["learn", "direct", "sim"]


@dataclass(frozen=True)
class Result:
    folder: Path
    behavior: str
    seconds: float  # from the start of the command to its exit
    cpu_seconds: float  # of the command and its players

    @property
    def model(self) -> Path:
        return self.folder / f"{self.behavior}.onnx"

    def curve(self, tag: str = REWARD) -> Curve:
        return read_curves(self.folder / self.behavior)[0][tag]

    def timing(self, tag: str = REWARD) -> Curve:
        """The seconds of training at each summary that has this statistic."""
        curves, clock = read_curves(self.folder / self.behavior)
        return Curve(curves[tag].steps, np.interp(curves[tag].steps, *clock))

    def trainer_seconds(self) -> float:
        """All the time that `mlagents-learn` spent in the trainer, by its own timers."""
        return _seconds_in(
            "trainer_advance", json.loads((self.folder / "run_logs" / "timers.json").read_text())
        )


def _seconds_in(name: str, timer: Mapping[str, Any]) -> float:
    children = timer.get("children", {})
    return (
        children[name]["total"]
        if name in children
        else sum(_seconds_in(name, child) for child in children.values())
    )


def example(name: str, behavior: str, **changes: Any) -> dict[str, Any]:
    """`config/<name>.yaml` with only this behavior, and `changes` merged into its entry."""
    config = read_yaml(ROOT / "config" / f"{name}.yaml")
    entry = deepcopy(merged(config.get("behaviors", {}).get(behavior, {}), changes))
    return {**config, "behaviors": {behavior: entry}}


def command(
    run_id: str,
    config: Mapping[str, Any],
    sim: str,
    *,
    driver: Driver = "sim",
    agents: int | None = None,
    seed: int = 0,
    flags: Sequence[str] = (),
) -> list[str]:
    """Writes the config, and returns the command line that trains on it."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(RESULTS / run_id, ignore_errors=True)  # --force would leave its checkpoints
    path = RESULTS / f"{run_id}.yaml"
    path.write_text(yaml.safe_dump(dict(config), sort_keys=False))
    program = [SCRIPTS / "mlagents-learn"] if driver == "learn" else [SCRIPTS / "mlagents-dojo", "train"]
    game = ["--sim", sim, *(["--agents", agents] if agents else [])]
    if driver != "sim":
        game = ["--base-port", _free_port(), "--env", SCRIPTS / "mlagents-dojo-player", "--env-args", *game]
    common = ["--run-id", run_id, "--results-dir", RESULTS, "--seed", seed]
    return [str(part) for part in [*program, path, *common, *flags, *game]]


def train(
    run_id: str, config: Mapping[str, Any], sim: str, until: str | re.Pattern | None = None, **options: Any
) -> Result:
    """Trains the config's one behavior, with the `options` of `command`. Output goes to a log.

    The run is stopped, as by Ctrl+C, once it prints the text or the pattern `until`.
    """
    arguments = command(run_id, config, sim, **options)
    log = RESULTS / f"{run_id}.log"
    started, used = time.perf_counter(), cpu_seconds()
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with log.open("w", buffering=1) as output, process:
        for line in process.stdout or ():
            output.write(line)
            if until is not None and (until in line if isinstance(until, str) else until.search(line)):
                process.send_signal(signal.SIGINT)
                until = None
    if process.returncode:
        raise SystemExit(f"{run_id} failed: see {log}")
    (behavior,) = config["behaviors"]
    return Result(RESULTS / run_id, behavior, time.perf_counter() - started, cpu_seconds() - used)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
