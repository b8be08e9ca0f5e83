"""One trial on its node: it trains, and then scores the exported model."""

import gc
import json
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, nullcontext, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.cluster.background import in_background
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
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.core.statistics import GROUP_REWARD, REWARD
from dojo_trainers.logs.logger import Summary
from dojo_trainers.results.layout import EVENT_FILES, RunLayout, lock_file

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


class TrialRunner:
    """What an actor holds. It runs one trial after another."""

    def __init__(self, node: str) -> None:
        self._node = node

    def begin(self, job: Job) -> TrialProgress:
        gc.collect()  # the networks and the replay of the trial before
        self._trial = run_trial(job, self._node)
        return self.go_on()

    def go_on(self) -> TrialProgress:
        return next(self._trial)


def run_trial(job: Job, node: str) -> Iterator[TrialProgress]:
    """Reports every few seconds, while a thread of this process trains and scores."""
    yield TrialProgress(node, {}, [])
    is_sent, rewards = job.results_dir is None, dict[int, float]()
    with nullcontext(job.results_dir) if job.results_dir else guarded_folder() as results_dir:
        run = RunLayout(results_dir / job.run_id)
        scoring = in_background(partial(_train_and_score, job, run, rewards), "trial")
        reader = FolderReader(run.path)
        while wait([scoring], REPORT_SECONDS).not_done:
            growing = [run.configuration, run.trial_log, *run.path.glob(f"*/{EVENT_FILES}")]
            pieces = [piece for path in growing if is_sent and (piece := reader.read(path, PIECE_BYTES))]
            yield TrialProgress(node, dict(rewards), pieces)

        clear_up(job, run)
        reader.offsets.clear()
        for path in filter(Path.is_file, run.path.rglob("*") if is_sent else ()):
            while piece := reader.read(path, PIECE_BYTES):
                yield TrialProgress(node, {}, [piece])
    if (error := scoring.exception()) is None:
        yield TrialProgress(node, rewards, [], Trial(score=scoring.result(), node=node))
    else:
        cause = str(error) if isinstance(error, DojoError) else f"{type(error).__name__}: {error}"
        yield TrialProgress(node, rewards, [], Trial(error=cause, node=node))


def clear_up(job: Job, run: RunLayout) -> None:
    """Removes an ended trial's lock, and its replays unless the config asks for them. They fill a disk."""
    config = job.config()
    with suppress(OSError):  # a trial that has just been killed may still hold them open
        for behavior in run.subfolders():
            if not config.entry(behavior.name).get("hyperparameters", {}).get("save_replay_buffer"):
                behavior.replay.unlink(missing_ok=True)
        lock_file(run.path).unlink()


def _train_and_score(job: Job, run: RunLayout, rewards: dict[int, float]) -> float:
    """All that the process prints meanwhile goes into the trial's log."""
    run.logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        log = held.enter_context(run.trial_log.open("a", buffering=1, encoding="utf-8", errors="replace"))
        for context in redirect_stdout(log), redirect_stderr(log), printing_logs("stdout"):
            held.enter_context(context)
        scene = job.plan.scene
        ports = {} if scene.sim else {"base_port": held.enter_context(claimed_ports(scene.num_envs))}
        try:
            _train(job, run, rewards, ports)
            result = evaluate(scoring_options(job.plan, run.behavior(job.plan.behavior).model, **ports))
        except BaseException:  # the user's code may raise anything, or exit
            traceback.print_exc()
            raise
    write_whole(run.evaluation, json.dumps(result.as_json()).encode())
    return result.mean


def _train(job: Job, run: RunLayout, rewards: dict[int, float], ports: Mapping[str, int]) -> None:
    """Goes on from the checkpoint of an earlier start. `rewards` gets own plus group reward, by step."""

    def note_reward(summary: Summary) -> None:
        earned = [each for each in map(summary.statistics.get, (REWARD, GROUP_REWARD)) if each]
        if earned and summary.behavior == job.plan.behavior:
            rewards[summary.step] = sum(each.mean for each in earned)

    write_whole(run.trial_config, job.plan.config_file(job.values))
    resume = bool(run.saved_behaviors())
    config = job.config(
        run_id=job.run_id, results_dir=run.path.parent, resume=resume, force=not resume, **ports
    )
    if config.debug:
        show_debug_logs()
    scene = job.plan.scene.model_dump(exclude=set(STOCK_SETTINGS))
    with torch_threads(job.threads):
        if train(config, scene, callbacks=[note_reward], progress=False).interrupted:
            raise DojoError("Its training was interrupted.")
