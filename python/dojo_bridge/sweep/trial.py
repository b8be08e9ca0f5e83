"""One trial on its node: it trains, and then scores the exported model."""

import json
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dojo_bridge.cluster.files import FilePiece, FolderReader
from dojo_bridge.console import printing_logs, show_debug_logs
from dojo_bridge.envs.options import STOCK_SETTINGS
from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.envs.watchdog import guarded_folder
from dojo_bridge.evaluation.evaluate import evaluate
from dojo_bridge.sweep.plan import scoring_options
from dojo_bridge.sweep.record import Plan, Trial
from dojo_bridge.training.threads import torch_threads
from dojo_bridge.training.train import train
from dojo_trainers.config.run_config import RunConfig, read_config
from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole
from dojo_trainers.results.layout import EVENT_FILES, RunLayout
from dojo_trainers.run.logger import Summary
from dojo_trainers.statistics import GROUP_REWARD, REWARD

REPORT_SECONDS = 2.0
PIECE_BYTES = 16 * 2**20


class Job(NamedTuple):
    plan: Plan
    values: Mapping[str, Any]
    seed: int
    run_id: str
    threads: int
    results_dir: Path | None  # the sweep's folder; None on a cluster, where the trial sends its files

    def config(self, **flags: Any) -> RunConfig:
        scene = self.plan.scene.model_dump(include=set(STOCK_SETTINGS))
        return read_config(self.plan.config_with(self.values), scene | {"seed": self.seed} | flags)


class TrialProgress(NamedTuple):
    node: str
    rewards: dict[int, float]  # in training, by step
    pieces: list[FilePiece]
    outcome: Trial | None = None  # only the last has one


def run_trial(job: Job, node: str) -> Iterator[TrialProgress]:
    """Reports every few seconds. It trains in this process, whose output goes into the trial's log."""
    with ExitStack() as held:
        run = RunLayout((job.results_dir or held.enter_context(guarded_folder())) / job.run_id)
        is_sent = job.results_dir is None
        yield TrialProgress(node, {}, [])

        training, reader = _TrialThread(job, run, node), FolderReader(run.path)
        training.start()
        while training.is_alive():
            training.join(REPORT_SECONDS)
            growing = (
                [run.configuration, run.trial_log, *run.path.glob(f"*/{EVENT_FILES}")] if is_sent else []
            )
            pieces = [piece for path in growing if (piece := reader.read(path, PIECE_BYTES))]
            yield TrialProgress(node, dict(training.rewards), pieces)

        drop_replays(job, run)
        reader = FolderReader(run.path)
        for path in filter(Path.is_file, run.path.rglob("*") if is_sent else ()):
            while piece := reader.read(path, PIECE_BYTES):
                yield TrialProgress(node, {}, [piece])
    yield TrialProgress(node, training.rewards, [], training.outcome)


def drop_replays(job: Job, run: RunLayout) -> None:
    """They serve only a resume, and would fill the disk. Those that the config asks for by name stay."""
    config = job.config()
    for behavior in run.subfolders():
        if not config.entry(behavior.name).get("hyperparameters", {}).get("save_replay_buffer"):
            with suppress(OSError):  # a trial that has just been killed may still hold it open
                behavior.replay.unlink()


class _TrialThread(threading.Thread):
    outcome: Trial  # once it has ended

    def __init__(self, job: Job, run: RunLayout, node: str) -> None:
        super().__init__(name="trial", daemon=True)
        self.rewards: dict[int, float] = {}
        self._job, self._run, self._node = job, run, node

    def run(self) -> None:
        with ExitStack() as held:
            try:
                self._run.logs.mkdir(parents=True, exist_ok=True)
                log = held.enter_context(self._run.trial_log.open("a", 1, "utf-8", "replace"))
                for context in redirect_stdout(log), redirect_stderr(log), printing_logs("stdout"):
                    held.enter_context(context)
                with claimed_ports(self._job.plan.scene.num_envs) as port:
                    ports = {} if self._job.plan.scene.sim else {"base_port": port}
                    self._train(ports)
                    self.outcome = Trial(score=self._score(ports), node=self._node)
            except BaseException as error:  # the user's code may raise anything, or exit
                cause = str(error) if isinstance(error, DojoError) else f"{type(error).__name__}: {error}"
                self.outcome = Trial(error=cause, node=self._node)
                traceback.print_exc()

    def _train(self, ports: Mapping[str, int]) -> None:
        """From its checkpoint, if an earlier start has left one."""
        job, run = self._job, self._run
        write_whole(
            run.trial_config, yaml.safe_dump(job.plan.config_with(job.values), sort_keys=False).encode()
        )
        resume = bool(run.saved_behaviors())
        start = {"run_id": job.run_id, "results_dir": run.path.parent, "resume": resume, "force": not resume}
        config, scene = job.config(**start, **ports), job.plan.scene.model_dump(exclude=set(STOCK_SETTINGS))
        if config.debug:
            show_debug_logs()
        with torch_threads(job.threads):
            result = train(config, scene, callbacks=[self._note_reward], progress=False)
        if result.interrupted:
            raise DojoError("Its training was interrupted.")

    def _note_reward(self, summary: Summary) -> None:
        """Own plus group reward, as in a score."""
        means = [
            summary.statistics[name].mean for name in (REWARD, GROUP_REWARD) if name in summary.statistics
        ]
        if means and summary.behavior == self._job.plan.behavior:
            self.rewards[summary.step] = sum(means)

    def _score(self, ports: Mapping[str, int]) -> float:
        plan = self._job.plan
        result = evaluate(scoring_options(plan, self._run.behavior(plan.behavior).model, **ports))
        write_whole(self._run.evaluation, json.dumps(result.as_json()).encode())
        return result.mean
