"""What stands in for a behavior's run on a worker: a copy of its actor, and the rows that are to be sent."""

from collections.abc import Hashable, Iterable

import numpy as np
import torch

from dojo_bridge.training.workers.messages import BehaviorReply, BehaviorUpdate, Decided, Ended, Segment
from dojo_trainers.acting.recorder import join_rows
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.experience import Rows
from dojo_trainers.networks.actor import Actor
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.selection.evaluation import Evaluation


class RunProxy(ActingRun):
    def __init__(self, update: BehaviorUpdate) -> None:
        assert update.setup is not None
        config, self.inputs, self.uses_groups = update.setup
        self.actor, self.device = Actor(config), torch.device("cpu")
        self.slots = AgentSlots(self.actor.memory_size)
        self.update = update
        self.step_count = self.nbytes = 0  # since the last `take`
        self._evaluation: Evaluation | None = None
        self._evaluated_actor: Actor | None = None
        self._has_group_rewards = False
        self._segments: list[Segment] = []
        self._decided: list[Decided] = []
        self._ended: list[Ended] = []
        self._abandoned: list[int] = []

    @property
    def epsilon(self) -> float | None:
        return self.update.epsilon

    @property
    def evaluation(self) -> Evaluation | None:
        return self._evaluation

    def apply(self, update: BehaviorUpdate) -> None:
        """Call `take` first."""
        self.update = update
        if update.weights is not None:
            self.actor.load_state_dict(update.weights)
        if update.evaluation is not None:
            self._evaluation = Evaluation(update.evaluation, self.device, self._evaluated_actor)
            self._evaluated_actor = self._evaluation.actor

    def record(self, slots: np.ndarray, rows: Rows) -> None:
        # Whether a group has ended is read from who is still playing, so its next episode must come later.
        if self.uses_groups and (self._ended or self._abandoned):
            self._close_segment()
        earned = self.slots.rewards[slots] * (self.slots.decisions[slots] == 0)
        self.slots.add_decisions(slots, rows.rewards)
        self._decided.append(Decided(self.slots.episodes[slots], rows, earned))
        self.step_count += len(slots)
        self.nbytes += sum(sensor.nbytes for sensor in rows.observations)

    def record_endings(self, slots: np.ndarray, rows: Rows, interrupted: np.ndarray) -> None:
        self._ended.append(Ended(self.slots.episodes[slots], rows, interrupted))

    def abandon(self, agents: Iterable[Hashable]) -> None:
        agents, playing = list(agents), self.slots.by_agent
        self._abandoned += [int(self.slots.episodes[playing[agent]]) for agent in agents if agent in playing]
        super().abandon(agents)

    def warn_of_group_rewards(self) -> None:
        self._has_group_rewards = True

    def take(self) -> list[Segment]:
        self._close_segment()
        segments, self._segments, self.step_count, self.nbytes = self._segments, [], 0, 0
        return segments

    def take_reply(self) -> BehaviorReply:
        if (evaluation := self._evaluation) is None:
            return BehaviorReply(self._has_group_rewards, 0, None)
        if evaluation.missing > 0:
            return BehaviorReply(self._has_group_rewards, len(evaluation.slots.by_agent), None)
        self._evaluation = None
        evaluated = evaluation.rewards, evaluation.cut_rewards, evaluation.decisions
        return BehaviorReply(self._has_group_rewards, 0, evaluated)

    def _close_segment(self) -> None:
        decided = ended = None
        if self._decided:
            episodes, rows, earned = zip(*self._decided, strict=True)
            decided = Decided(np.concatenate(episodes), join_rows(rows), np.concatenate(earned))
        if self._ended:
            episodes, rows, interrupted = zip(*self._ended, strict=True)
            ended = Ended(np.concatenate(episodes), join_rows(rows), np.concatenate(interrupted))
        if decided or ended or self._abandoned:
            self._segments.append(Segment(self.update.round, decided, ended, self._abandoned))
        self._decided, self._ended, self._abandoned = [], [], []
