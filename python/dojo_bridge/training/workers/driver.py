"""The learner's side: it records what workers have played, lets the runs learn, and updates the workers."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dojo_bridge.envs.exchanges import exchange_of
from dojo_bridge.training.base_driver import BaseDriver
from dojo_bridge.training.workers.messages import (
    BehaviorReply,
    BehaviorUpdate,
    PlayedBatch,
    SceneVersion,
    Segment,
    Setup,
    WorkerReply,
    WorkerUpdate,
)
from dojo_bridge.training.workers.worker import players_of
from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Phase, Run
from dojo_trainers.run.start import Launch
from dojo_trainers.selection.evaluation import Evaluation
from dojo_trainers.self_play.games import Exchange, Side
from dojo_trainers.self_play.lineup import Weights

# A burst of 32 steps would spend more time on its way than in the game.
SMALLEST_OFF_POLICY_ALLOWANCE = 256


@dataclass(frozen=True)
class WorkerEvent:
    """A worker has replied or, if there is no reply, has just been launched."""

    index: int
    launch: int
    reply: WorkerReply | None = None
    coding_seconds: float = 0  # spent on packing updates and unpacking replies since the last event


class _SceneChanges:
    """Stands in for the environment, which each worker has its own of."""

    def __init__(self) -> None:
        self.samplers: Mapping[str, SamplerSettings] = {}
        self.version = SceneVersion()

    def set_parameters(self, samplers: Mapping[str, SamplerSettings], reset: bool = False) -> None:
        self.samplers = samplers or self.samplers
        self.version = SceneVersion(self.version.parameters + bool(samplers), self.version.resets + reset)


@dataclass
class _WorkerState:
    """What a worker has been told."""

    launch: int
    parameters: int = 0
    rounds: dict[str, int | None] = field(default_factory=dict)  # for each behavior in its scene
    opponents: dict[Side, Weights] = field(default_factory=dict)
    evaluating: dict[str, int] = field(default_factory=dict)  # the episodes that it owes, by behavior


def _agents_of(worker: _WorkerState, keys: Iterable[Any]) -> list[tuple[int, int]]:
    return [key for key in keys if key[0] == worker.launch]


class WorkerDriver(BaseDriver):
    TIME_SHARES = ("waiting for workers", "receiving")

    def __init__(
        self, workers: int, config: RunConfig, launch: Launch, folder: RunFolder, outputs: Sequence[LogOutput]
    ) -> None:
        self._scene_changes = _SceneChanges()
        super().__init__(self._scene_changes, config, launch, folder, outputs)
        self._worker_count = workers
        self._workers: dict[int, _WorkerState] = {}
        self._advanced_at: dict[str, int] = {}  # steps, by behavior

    def answer(self, event: WorkerEvent | None) -> WorkerUpdate | None:
        """None says that no worker has played for a while, so that no run comes to its next save."""
        if event is None:
            for run in self.runs:
                run.save_progress()
            return None
        if event.reply is None:
            if (lost := self._workers.get(event.index)) is not None:
                self._forget(lost)
            self._workers[event.index] = _WorkerState(event.launch)
        worker, reply = self._workers[event.index], event.reply or WorkerReply()
        for spec, _ in reply.arrivals:  # first, so that starting a run is not timed
            worker.rounds.setdefault(self._admit(spec).name, None)
        started = time.perf_counter() - event.coding_seconds
        self.self_play.meet({Side(spec.behavior, team) for spec, team in reply.arrivals})
        for name, behavior_reply in reply.behaviors.items():
            if behavior_reply.has_group_rewards:
                self._by_name[name].warn_of_group_rewards()
            self._merge_evaluation(worker, self._by_name[name], behavior_reply)
        is_first = event.index == self._first_playing()
        for batch in reply.batches:
            if not self.finished:
                self._record(worker, batch, first_worker=is_first)
                self._advance([run for run in self.runs if self._may_advance(run)])
        update = self._update_for(worker)
        self._count_time(started)
        return update

    def _forget(self, worker: _WorkerState) -> None:
        for run in self.runs:
            run.abandon(_agents_of(worker, run.agents))
        players = players_of(worker.launch, self._config.env_settings.num_envs)
        self.self_play.follow([Exchange(player, True, []) for player in players])

    def _merge_evaluation(self, worker: _WorkerState, run: Run, reply: BehaviorReply) -> None:
        if (evaluation := run.evaluation) is None:
            return
        evaluation.slots.leave(_agents_of(worker, evaluation.slots.by_agent))
        evaluation.slots.enter([(worker.launch, -1 - agent) for agent in range(reply.evaluating)])
        if reply.evaluated is not None:
            rewards, cut_rewards, decisions = reply.evaluated
            evaluation.rewards += rewards
            evaluation.cut_rewards += cut_rewards
            evaluation.decisions += decisions
            # Its budget or its groups may have made it play fewer or more than its share.
            evaluation.episodes += len(rewards) + len(cut_rewards) - worker.evaluating.pop(run.name)

    def _first_playing(self) -> int:
        return min((index for index, worker in self._workers.items() if worker.rounds), default=0)

    def _record(self, worker: _WorkerState, batch: PlayedBatch, first_worker: bool) -> None:
        scene = self._scene_changes.version
        if batch.messages and batch.scene.resets == scene.resets:  # else another lineup played them
            self.self_play.follow(list(map(exchange_of, batch.messages)))
        for player, stats in batch.stats:
            self._add_stats(stats, first_worker and player == 0)
        for name, segments in batch.segments.items():
            run = self._by_name[name]
            run.lag.earlier_lessons = batch.scene.parameters != scene.parameters
            for segment in segments:
                _record_segment(run, segment, worker.launch)

    def _may_advance(self, run: Run) -> bool:
        """Once for each decision of all agents at most, as without workers. That bounds the policy's lag."""
        steps = run.step - self._advanced_at.get(run.name, run.first_step)
        training = run.phase is Phase.TRAINING and run.step < run.settings.max_steps
        if training and steps < len(run.slots.by_agent):
            return False
        self._advanced_at[run.name] = run.step
        return True

    def _update_for(self, worker: _WorkerState) -> WorkerUpdate:
        scene = self._scene_changes
        samplers = scene.samplers if worker.parameters != scene.version.parameters else {}
        worker.parameters = scene.version.parameters
        behaviors = {name: self._behavior_update(worker, self._by_name[name]) for name in worker.rounds}
        if not self.self_play.pools:
            return WorkerUpdate(scene.version, samplers, behaviors, None)
        lineup = self.self_play.lineup
        changes = {
            side: (None if weights is worker.opponents.get(side) else weights, epsilon)
            for side, (weights, epsilon) in lineup.items()
        }
        worker.opponents = {side: policy.weights for side, policy in lineup.items()}
        return WorkerUpdate(scene.version, samplers, behaviors, changes)

    def _behavior_update(self, worker: _WorkerState, run: Run) -> BehaviorUpdate:
        update = BehaviorUpdate(run.learning.actor_round, run.epsilon, self._allowance(run))
        if worker.rounds[run.name] is None:
            update.setup = Setup(run.actor.config, run.inputs, run.uses_groups)
        if worker.rounds[run.name] != update.round:
            worker.rounds[run.name], update.weights = update.round, run.actor.state_dict()
        evaluation = run.evaluation
        if evaluation and run.name not in worker.evaluating and (share := self._share(run.name, evaluation)):
            worker.evaluating[run.name] = share
            plan = evaluation.plan
            update.evaluation = plan._replace(episodes=share, budget=plan.budget * share / plan.episodes)
        return update

    def _share(self, behavior: str, evaluation: Evaluation) -> int:
        """A worker's episodes of an evaluation. All take part, or the rest would play on too far."""
        owed = sum(worker.evaluating.get(behavior, 0) for worker in self._workers.values())
        return min(math.ceil(evaluation.plan.episodes / self._worker_count), evaluation.missing - owed)

    def _allowance(self, run: Run) -> int:
        """The steps that a worker may play ahead. All those of an on-policy learner get half a buffer."""
        if run.training and isinstance(run.learner, OnPolicyLearner):
            return max(run.learner.steps_wanted // (2 * self._worker_count), 1)
        return max(run.learner.steps_wanted, SMALLEST_OFF_POLICY_ALLOWANCE)


def _record_segment(run: Run, segment: Segment, launch: int) -> None:
    """Each episode is an agent of its own to the run, so that a segment takes one call and not one a tick."""
    if segment.decided is not None:
        episodes, places = np.unique(segment.decided.episodes, return_inverse=True)
        slots = run.slots.enter([(launch, episode) for episode in episodes.tolist()])
        run.slots.rewards[slots] += np.bincount(places, segment.decided.earned)
        run.record(slots[places], run.lag.admit(segment.decided.rows, segment.round))
    if segment.ended is not None:
        agents = [(launch, episode) for episode in segment.ended.episodes.tolist()]
        run.record_endings(run.slots.enter(agents), segment.ended.rows, segment.ended.interrupted)
        run.slots.leave(agents)
    if segment.abandoned:
        run.abandon((launch, episode) for episode in segment.abandoned)
