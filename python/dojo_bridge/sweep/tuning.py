"""Handing the trials to Ray Tune, which places them, and starts again those whose node is lost."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from dojo_bridge.cluster.connection import environment_with
from dojo_bridge.envs.guarded import guarded_folder
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.sweep.cluster import Resources, node_name
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Candidate, Trial
from dojo_bridge.sweep.search import Search
from dojo_bridge.sweep.trial import Job, News, run_trial

MOST_RESTARTS = 3
_SWITCHES = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the other kind prints a banner even when silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # a trial has a results folder of its own
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",  # a resume reads sweep.json, and none of Tune's state
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


def run_trials(
    search: Search, folder: SweepFolder, resources: Resources, environment: Mapping[str, str]
) -> None:
    def interrupt() -> None:
        search.interrupted = True

    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # it would report each failure a second time
    plan = search.sweep.plan
    print(f"Candidates: {plan.candidates}. Seeds: {len(plan.seeds)}. Results: {folder.path}", flush=True)
    folder.write(search.sweep)
    # Tune would fill a cluster one trial at a time. But a waiting trial was chosen without the latest scores.
    room = int(ray.cluster_resources().get("CPU", 0)) // resources.cpus
    switches = _SWITCHES | {"TUNE_MAX_PENDING_TRIALS_PG": str(max(2, room // 4))}
    with guarded_folder() as storage, environment_with(switches), stop_on_signals(interrupt):
        tune.Tuner(
            tune.with_resources(_Trainable, {"cpu": resources.cpus, "gpu": resources.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=_Jobs(search, resources, environment),
                num_samples=-1,
                max_concurrent_trials=resources.parallel,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=str(storage),
                stop=_Stopper(search),
                callbacks=[_Recorder(search, folder)],
                failure_config=tune.FailureConfig(max_failures=MOST_RESTARTS),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
    folder.write(search.sweep)


class _Trainable(tune.Trainable):
    """Runs on a node. A failed training is news like any other, so Tune restarts only for a lost worker."""

    def setup(self, config: dict[str, Any]) -> None:
        self._news = run_trial(config["job"], Path(self.logdir))
        self._node = node_name(ray.util.get_node_ip_address(), ray.get_runtime_context().get_node_id())

    def step(self) -> dict[str, Any]:
        first = self.iteration == 0
        news = News() if first else next(self._news)
        done = news.score is not None or news.error is not None
        return {"news": news, "first": first, "node": self._node, "done": done}

    def cleanup(self) -> None:
        self._news.close()


class _Jobs(tune.search.Searcher):
    def __init__(self, search: Search, resources: Resources, environment: Mapping[str, str]) -> None:
        super().__init__()
        self._search, self._resources, self._environment = search, resources, environment

    def suggest(self, trial_id: str) -> Any:
        if (upcoming := self._search.next_trial()) is None:
            return self.FINISHED
        candidate, seed = upcoming
        plan, run_id = self._search.sweep.plan, candidate.run_id(seed)
        cpus, gpus, _ = self._resources
        job = Job(plan, candidate.values, seed, run_id, cpus, Path.cwd(), self._environment, gpus)
        return {"job": job, "candidate": candidate.number}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        """The recorder has told the search already."""


def _candidate(search: Search, config: Mapping[str, Any]) -> Candidate:
    return search.sweep.candidates[config["candidate"] - 1]


class _Stopper(tune.Stopper):
    def __init__(self, search: Search) -> None:
        self._search = search

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return _candidate(self._search, result["config"]).stopped_at is not None

    def stop_all(self) -> bool:
        return self._search.interrupted


class _Recorder(tune.Callback):
    """Brings the trials' news to the search, the folder and the terminal."""

    def __init__(self, search: Search, folder: SweepFolder) -> None:
        self._search, self._folder = search, folder

    def on_trial_result(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, result: dict, **info: Any
    ) -> None:
        job, candidate = trial.config["job"], _candidate(self._search, trial.config)
        news = result.pop("news")  # or Tune would keep every trial's last files in memory
        stopped = candidate.stopped_at is not None
        if result["first"] and not stopped:
            self._folder.clear_trial(job.run_id)
            _say(trial, f"started on {result['node']}")
        self._folder.receive(job.run_id, news.pieces)
        self._search.note_rewards(candidate, job.seed, news.rewards)
        if not stopped and candidate.stopped_at is not None:
            self._folder.write(self._search.sweep)
            _say(trial, f"fell behind at step {candidate.stopped_at:,}, so its candidate is stopped")
        if news.score is not None or news.error is not None:
            self._end(trial, Trial(score=news.score, error=news.error, node=result["node"]))

    def on_trial_recover(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any
    ) -> None:
        _say(trial, "lost its worker, and will start again")

    def on_trial_error(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        last_line = Path(trial.error_file).read_text("utf-8", "replace").strip().rpartition("\n")[2]
        self._end(trial, Trial(error=f"Ray could not run it in {MOST_RESTARTS + 1} tries: {last_line}"))

    def _end(self, trial: TuneTrial, outcome: Trial) -> None:
        self._search.note_end(_candidate(self._search, trial.config), trial.config["job"].seed, outcome)
        self._folder.write(self._search.sweep)
        _say(trial, f"failed: {outcome.error}" if outcome.score is None else f"scored {outcome.score:.3f}")


def _say(trial: TuneTrial, message: str) -> None:
    print(trial.config["job"].run_id, message, flush=True)
