"""A sweep on a head and a worker node, both on this machine's loopback, through a lost worker and a Ctrl+C.

python -m benchmarks.sweep_cluster
"""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

import psutil
import yaml

from benchmarks.nodes import LOOPBACK, head_command, is_alive, new_token, node_command, require, running_node
from benchmarks.runs import RESULTS, SCRIPTS, example, train
from dojo_bridge.sweep.folder import SweepFolder
from dojo_trainers.config.yaml_file import read_yaml

FOLDER = SweepFolder(RESULTS / "sweep_cluster")
SWEEP = {
    "config": "sweep_cluster_base.yaml",
    "search": {"hyperparameters.learning_rate": [0.01, 0.02, 1e-9]},  # the last cannot learn
    "seeds": [0, 1],
    "evaluation": {"episodes": 10},
    "stop_early": {"after_steps": 6000, "after_candidates": 1},
}


def main() -> None:
    shutil.rmtree(FOLDER.path, ignore_errors=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / "sweep_cluster_base.yaml").write_text(
        yaml.safe_dump(example("reinforce", "Maze", max_steps=48_000))
    )
    (RESULTS / "sweep_cluster.yaml").write_text(yaml.safe_dump(SWEEP))

    # A head from `ray start` would tell Ray's makers that usage reporting is off.
    with patch.dict(os.environ, new_token()), running_node(head_command(LOOPBACK, 1)) as (address, _):
        with running_node(node_command(address, LOOPBACK, cpus=1)) as (node_id, pid):
            lose_worker_then_interrupt(address, node_id, psutil.Process(pid))
        finished = {
            candidate.run_id(seed) for candidate in FOLDER.read().candidates for seed in candidate.scores
        }
        with sweep(address, "--resume") as process:
            started = {line.split()[0] for line in lines(process) if " started on " in line}
        require(process.returncode == 0, "the resumed sweep ended well")
        require(bool(finished and started) and not finished & started, "it repeated no finished trial")

    result = FOLDER.read()
    states = [result.state(candidate) for candidate in result.candidates]
    require(states[0] == "complete" and states[2] == "stopped", "the candidate that cannot learn was stopped")
    best = train("sweep_cluster_best", read_yaml(FOLDER.best_config), "maze", driver="learn")
    require(best.model.is_file(), "mlagents-learn trained on best.yaml")


def lose_worker_then_interrupt(address: str, node_id: str, node: psutil.Process) -> None:
    """Kills the worker node in its second trial, and presses Ctrl+C once that trial has started again."""
    (raylet,) = (child for child in node.children() if child.name() == "raylet")
    on_worker, children, running, most_running = [], [], 0, 0
    with sweep(address) as process:
        for line in lines(process):
            run_id, started = line.partition(" ")[0], " started on " in line
            if started and f"(node {node_id[:6]})" in line:
                on_worker.append(run_id)
                if len(on_worker) == 2:
                    children = wait_for_training(raylet)
                    print("-- killing the worker node")
                    raylet.kill()
            elif started and on_worker[1:] == [run_id]:
                print("-- Ctrl+C")
                process.send_signal(signal.SIGINT)
            if not children:
                running += started - (" scored " in line)
                most_running = max(most_running, running)
    require(most_running == 2, "both nodes trained at once")
    require(len(on_worker) == 2, "the worker node was killed in its second trial")
    require((FOLDER.path / on_worker[0] / "Maze.onnx").is_file(), "its first trial's folder had arrived")
    require(not any(map(is_alive, children)), "no process of that node is left")
    require(process.returncode == 1 and not FOLDER.read().finished, "the sweep was interrupted")


@contextmanager
def sweep(address: str, *flags: str) -> Iterator[subprocess.Popen]:
    command: list[Any] = [SCRIPTS / "mlagents-dojo", "sweep", RESULTS / "sweep_cluster.yaml", "--sim", "maze"]
    command += ["--results-dir", RESULTS]
    with subprocess.Popen(
        [*command, "--address", address, *flags], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        except BaseException:
            process.kill()
            raise


def lines(process: subprocess.Popen) -> Iterator[str]:
    for line in process.stdout or ():
        print(line, end="", flush=True)
        yield line


def wait_for_training(raylet: psutil.Process) -> list[psutil.Process]:
    """All the node's processes, once a training is among them."""
    while True:
        children = raylet.children(recursive=True)
        with suppress(psutil.NoSuchProcess):
            if any(file.path.endswith("trial.log") for child in children for file in child.open_files()):
                return children
        time.sleep(0.5)


if __name__ == "__main__":
    main()
