"""Running the trials in a cluster's actors, and starting again those that are lost."""

from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from dojo_bridge.cluster import open_cluster
from dojo_bridge.cluster.interface import ActorLostError, Cluster, ClusterNode, RemoteObject
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.envs.unity.launcher import find_player
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Candidate, Trial
from dojo_bridge.sweep.resources import Resources
from dojo_bridge.sweep.search import Search
from dojo_bridge.sweep.trial import Job, TrialProgress, TrialRunner, clear_up
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable_lines
from dojo_trainers.results.layout import RunLayout

MOST_RESTARTS = 3
_WATCH_SECONDS = 0.1
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}  # an actor that asked for none would see all


@dataclass
class _LaunchedTrial:
    candidate: Candidate
    job: Job
    actor: RemoteObject
    started: bool = False  # until then it may be waiting for room

    def say(self, message: str) -> None:
        print(self.job.run_id, printable_lines(message), flush=True)


class Scheduler:
    def __init__(self, search: Search, folder: SweepFolder, resources: Resources) -> None:
        self._interrupted = False
        self._search, self._folder, self._resources = search, folder, resources
        self._plan = search.sweep.plan
        self._calls: dict[Future[TrialProgress], _LaunchedTrial] = {}  # one for each trial
        self._losses: Counter[str] = Counter()  # by run id
        self._idle: list[RemoteObject] = []

    def run(self) -> None:
        """Until all trials have ended, or the user stops it."""
        with closing(open_cluster(self._resources.address)) as cluster, stop_on_signals(self._interrupt):
            room, plan = self._check_nodes(cluster), self._plan
            self._folder.write(self._search.sweep)
            counts = f"Candidates: {plan.candidates}. Seeds: {len(plan.seeds)}."
            print(f"{counts} Results: {self._folder.path}", flush=True)
            while not self._interrupted:
                while self._may_launch(room) and (upcoming := self._search.next_trial()):
                    self._launch(cluster, *upcoming)
                while self._idle:
                    self._idle.pop().kill()
                if not self._calls:
                    return
                for call in wait(self._calls, _WATCH_SECONDS, FIRST_COMPLETED).done:
                    if call in self._calls:  # else its candidate has just been stopped
                        self._receive(call)

    def _interrupt(self) -> None:
        self._interrupted = True

    def _check_nodes(self, cluster: Cluster) -> int:
        """Gives the number of trials that fit at once."""
        resources = self._resources
        room = {node: fit for node in cluster.nodes() if (fit := resources.trials_in(node.cpus, node.gpus))}
        if not room:
            shortage = (
                f"No node has room for a trial of --cpus {resources.cpus} and --gpus {resources.gpus:g}."
            )
            if resources.address is None:
                raise DojoError(shortage)
            print(f"{shortage} Waiting for one to join.", flush=True)
        if (player := self._plan.scene.env_path) is not None:
            _require_player(player, cluster, list(room))
        return sum(room.values())

    def _may_launch(self, room: int) -> bool:
        """On a cluster one further trial waits for room. More would be chosen without the latest scores."""
        if len(self._calls) == self._resources.parallel:
            return False
        all_started = all(trial.started for trial in self._calls.values())
        return len(self._calls) < room or (all_started and self._resources.address is not None)

    def _launch(self, cluster: Cluster, candidate: Candidate, seed: int) -> None:
        cpus, gpus = self._resources.cpus, self._resources.gpus
        results_dir = self._folder.path if self._resources.address is None else None
        job = Job(self._plan, candidate.values, seed, candidate.run_id(seed), cpus, results_dir)
        self._folder.write(self._search.sweep)  # or a resume could give its folder to other values
        variables = {} if gpus else _NO_GPU
        actor = self._idle.pop() if self._idle else cluster.start(TrialRunner, cpus, gpus, variables)
        self._calls[actor.call("begin", job)] = _LaunchedTrial(candidate, job, actor)

    def _receive(self, call: Future[TrialProgress]) -> None:
        trial = self._calls.pop(call)
        if isinstance(error := call.exception(), ActorLostError):
            self._restart(trial, str(error))
            return
        progress, job = call.result(), trial.job
        if not trial.started:
            trial.started = True
            trial.say(f"started on {progress.node}")
            if job.results_dir is None:
                self._folder.clear_trial(job.run_id)
        self._folder.receive(job.run_id, progress.pieces)
        self._search.note_rewards(trial.candidate, job.seed, progress.rewards)
        if progress.outcome is None:
            self._calls[trial.actor.call("go_on")] = trial
        else:
            self._end(trial, progress.outcome)
        if (step := trial.candidate.stopped_at) is not None:
            trial.say(f"fell behind at step {step:,}, so its candidate is stopped")
            self._stop(trial.candidate)

    def _restart(self, trial: _LaunchedTrial, cause: str) -> None:
        self._losses[trial.job.run_id] += 1
        if self._losses[trial.job.run_id] > MOST_RESTARTS:
            self._end(trial, Trial(error=f"It was lost {MOST_RESTARTS + 1} times: {cause}"))
        else:
            trial.actor.kill()
            trial.say("lost its worker, and will start again")
            self._search.retry(trial.candidate, trial.job.seed)

    def _end(self, trial: _LaunchedTrial, outcome: Trial) -> None:
        """A new process costs seconds. But a failure may spoil one, and on a cluster others wait."""
        if outcome.error is None and self._resources.address is None:
            self._idle.append(trial.actor)
        else:
            trial.actor.kill()
        self._search.note_end(trial.candidate, trial.job.seed, outcome)
        self._folder.write(self._search.sweep)
        trial.say(f"failed: {outcome.error}" if outcome.score is None else f"scored {outcome.score:.3f}")

    def _stop(self, candidate: Candidate) -> None:
        """Ends the trials of all its seeds."""
        self._folder.write(self._search.sweep)
        for call, trial in list(self._calls.items()):
            if trial.candidate is candidate:
                del self._calls[call]
                trial.actor.kill()
                clear_up(trial.job, RunLayout(self._folder.path / trial.job.run_id))


def _require_player(player: str, cluster: Cluster, nodes: list[ClusterNode]) -> None:
    looks = {node.name: cluster.run_on(node, partial(find_player, player)) for node in nodes}
    try:
        missing = [name for name, found in looks.items() if found.result() is None]
    except (ActorLostError, RuntimeError) as error:
        raise DojoError(f"Cannot look for the player on every node: {str(error).splitlines()[-1]}") from None
    if missing:
        raise DojoError(f"There is no player {player} on {', '.join(missing)}. Copy the build to that path.")
