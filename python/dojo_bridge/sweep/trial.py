"""One trial on its node: the real `train` command, then the real `eval`.

Nodes need no shared disk, as the results folder travels with the trial's news.
"""

import json
import os
import re
import signal
import subprocess
import sysconfig
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.sweep.child import kept_child
from dojo_bridge.sweep.folder import Piece
from dojo_bridge.sweep.record import Plan
from dojo_trainers.config.run_config import read_config
from dojo_trainers.errors import DojoError
from dojo_trainers.files import EVENT_FILES

NEWS_SECONDS = 2.0
PIECE_BYTES = 16 * 2**20
SCORING_SEED = 1_000_003  # the same episodes for every model, and not those of a likely training seed
LOG = "run_logs/trial.log"
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}  # Ray hides no GPU from a worker that asked for none
_LIVE_FILES = ("configuration.yaml", f"*/{EVENT_FILES}", LOG)  # they only grow while training runs


@dataclass(frozen=True)
class Job:
    plan: Plan
    values: Mapping[str, Any]
    seed: int
    run_id: str
    threads: int
    directory: Path  # the sweep's working directory, where a node has it
    environment: Mapping[str, str] = field(default_factory=dict)
    gpus: float = 0.0


@dataclass
class News:
    """The last has a score or an error."""

    rewards: dict[int, float] = field(default_factory=dict)  # in training, by step
    pieces: list[Piece] = field(default_factory=list)
    score: float | None = None
    error: str | None = None


def run_trial(job: Job, scratch: Path) -> Generator[News, None, None]:
    """Gives news every few seconds. Closing it ends the trial's processes."""
    with TemporaryDirectory(dir=scratch) as results:
        runner = _Runner(job, Path(results))
        try:
            last = News(score=(yield from runner.train_and_score()))
        except (DojoError, OSError) as error:
            last = News(error=str(error))
        runner.drop_replays()
        pieces: list[Piece] = []
        for piece in _pieces(runner.folder, runner.folder.rglob("*"), {}):
            pieces.append(piece)
            if sum(len(each.content) for each in pieces) >= PIECE_BYTES:
                yield News(pieces=pieces)
                pieces = []
        last.pieces = pieces
    yield last


class _Runner:
    def __init__(self, job: Job, results: Path) -> None:
        self.folder = results / job.run_id
        self._job, self._results = job, results
        self._log = self.folder / LOG
        self._sent: dict[Path, int] = {}
        self._summary = re.compile(
            rf"\] {re.escape(job.plan.behavior)}\. Step: (\d+)\..* Mean Reward: (-?\d+\.\d+)\. "
        )

    def train_and_score(self) -> Generator[News, None, float]:
        job, plan, scene = self._job, self._job.plan, self._job.plan.scene
        self._log.parent.mkdir(parents=True)
        config, scores = self.folder / "trial.yaml", self.folder / "run_logs" / "evaluation.json"
        config.write_text(yaml.safe_dump(plan.config_with(job.values), sort_keys=False))
        with ExitStack() as stack:
            if scene.sim:
                place = _flags(sim=scene.sim, agents=scene.agents)
            else:
                port = stack.enter_context(claimed_ports(plan.players))
                place = _flags(**scene.model_dump(exclude={"env_args"}), base_port=port)
                place += ["--env-args", *scene.env_args] if scene.env_args else []

            run = _flags(run_id=job.run_id, results_dir=self._results, seed=job.seed, threads=job.threads)
            yield from self._command(["train", str(config), "--force", *run, *place], self._log)

            rules = plan.evaluation.model_dump(exclude={"parameters"})
            scoring = _flags(**rules, behavior=plan.behavior, seed=SCORING_SEED, json=True)
            scoring.append("--default-parameters")
            scoring += [f"--set={name}={value}" for name, value in plan.evaluation.parameters.items()]
            model = self.folder / f"{plan.behavior}.onnx"
            yield from self._command(["eval", str(model), *scoring, *place], scores)
        result = json.loads(scores.read_bytes())
        if plan.evaluation.opponent is not None:
            return result["ranking"][0]["score"]
        return result["mean_reward"]

    def drop_replays(self) -> None:
        """They serve only a resume, and would fill the disk. Those that the config asks for by name stay."""
        config = read_config(self._job.plan.config_with(self._job.values))
        for path in self.folder.glob("*/replay*"):
            if not config.entry(path.parent.name).get("hyperparameters", {}).get("save_replay_buffer"):
                path.unlink()

    def _command(self, arguments: list[str], output: Path) -> Iterator[News]:
        job = self._job
        program = str(Path(sysconfig.get_path("scripts")) / "mlagents-dojo")
        with (
            self._log.open("ab") as log,
            output.open("ab") as printed,
            kept_child(
                [program, *arguments],
                stdout=printed,
                stderr=log,
                cwd=job.directory if job.directory.is_dir() else self._results,
                env={**os.environ, **job.environment, **({} if job.gpus else _NO_GPU), "PYTHONUTF8": "1"},
            ) as child,
        ):
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(NEWS_SECONDS)
                yield self._news()
        if child.returncode:
            raise DojoError(_cause(arguments[0], child.returncode, self._log.read_text("utf-8", "replace")))

    def _news(self) -> News:
        summaries = self._summary.findall(self._log.read_text("utf-8", "replace"))
        files = (path for pattern in _LIVE_FILES for path in self.folder.glob(pattern))
        return News(
            {int(step): float(reward) for step, reward in summaries},
            list(_pieces(self.folder, files, self._sent)),
        )


def _flags(**values: Any) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in values.items()
        if value is not None and value is not False
    ]


def _pieces(folder: Path, paths: Iterable[Path], sent: dict[Path, int]) -> Iterator[Piece]:
    """What the files hold beyond the lengths in `sent`, which it updates."""
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            file.seek(offset := sent.get(path, 0))
            while content := file.read(PIECE_BYTES):
                yield Piece(path.relative_to(folder).as_posix(), offset, content)
                sent[path] = offset = offset + len(content)


def _cause(command: str, code: int, log: str) -> str:
    if code < 0:
        return f"{command} was ended by signal {-code} ({signal.strsignal(-code)})."
    _, found, message = f"\n{log}".rpartition("\nerror: ")
    last_line = log.strip().rpartition("\n")[2]
    return message.strip() if found else f"{command} exited with code {code}: {last_line}"
