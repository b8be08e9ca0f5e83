"""From the trajectories of mlagents, an object for every step, to the rows that a run records."""

from typing import NamedTuple

import numpy as np
from mlagents.trainers.torch_entities.action_log_probs import LogProbsTuple
from mlagents.trainers.trajectory import Trajectory

from dojo_trainers.acting.actions import as_stored
from dojo_trainers.experience import Rows
from dojo_trainers.run.run import Run


class ActionExtras(NamedTuple):
    """What must get from a decision to the trainer. Only log-probabilities travel, so it goes as those."""

    log_probs: np.ndarray
    exploratory: np.ndarray
    memories: np.ndarray  # for the next decision
    embeddings: list[np.ndarray]  # so that a picture is encoded once

    def pack(self) -> LogProbsTuple:
        columns = self.log_probs, self.exploratory[:, None], self.memories, *self.embeddings
        return LogProbsTuple(continuous=np.hstack(columns))

    @classmethod
    def unpack(cls, packed: np.ndarray, run: Run) -> "ActionExtras":
        actor = run.learning.actor
        widths = actor.spec.continuous_size + len(actor.spec.branches), 1, actor.memory_size
        log_probs, exploratory, memories, embeddings = np.hsplit(packed, np.cumsum(widths))
        count = len(actor.preprocessor.embedded_at)
        return cls(log_probs, exploratory[:, 0] > 0, memories, np.hsplit(embeddings, count) if count else [])


class _Cut(NamedTuple):
    """Where `time_horizon` cut an episode."""

    next_observations: list[np.ndarray]
    reward: float
    group_reward: float
    memory: np.ndarray


class TrajectoryRows(NamedTuple):
    """A trajectory in the run's terms."""

    agent: str
    begins: bool  # its episode
    rows: Rows
    group_rewards: np.ndarray  # the group's part of the rows' rewards, and of the last one
    last_reward: np.ndarray
    last_memory: np.ndarray
    last_observations: list[np.ndarray] | None  # if the episode has ended
    interrupted: bool
    last_membership: np.ndarray | None = None


class TrajectoryReader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._cuts: dict[str, _Cut] = {}

    def note_decisions(self, agents: list[str], groups: np.ndarray, team: int, worker: int) -> None:
        """Policies tell what no trajectory holds. Only groups need it."""

    def note_endings(self, agents: list[str]) -> None:
        """Of episodes that have ended, or were broken off."""

    def read(self, trajectory: Trajectory) -> None:
        """The last step of a cut trajectory waits in the run for the next one, which brings its next mask."""
        self._record(piece := self._piece(trajectory))
        if piece.last_observations is not None:
            self._end([piece])

    def finish_reading(self) -> None:
        """There are no more trajectories for now."""

    def forget_episodes(self) -> None:
        self.run.abandon(self.run.agents)
        self._cuts.clear()

    def _piece(self, trajectory: Trajectory) -> TrajectoryRows:
        run, agent, steps = self.run, trajectory.agent_id, trajectory.steps
        cut = self._cuts.pop(agent, None)
        if cut is not None and not all(map(np.array_equal, cut.next_observations, steps[0].obs)):
            cut = None  # a player was restarted, of which trainers are not told
        start = cut or _Cut([], 0.0, 0.0, np.zeros(run.learning.actor.memory_size, np.float32))

        rewards = np.array([start.reward, *(step.reward for step in steps)], np.float32)
        group_rewards = np.array([start.group_reward, *(step.group_reward for step in steps)], np.float32)
        if group_rewards.any():
            run.warn_of_group_rewards()
            rewards[1:] += group_rewards[1:]
        number = agent.partition("-")[2]  # from agent_<worker>-<id>
        run.inputs.rewards([number] * len(rewards), rewards)
        extras = ActionExtras.unpack(np.array([step.action_probs.continuous for step in steps]), run)
        rows = Rows(
            observations=self._observations(trajectory, extras),
            masks=self._masks(trajectory),
            memories=np.vstack([start.memory, extras.memories[:-1]]),
            continuous=np.array([step.action.continuous for step in steps]),
            discrete=np.array([step.action.discrete for step in steps], dtype=np.int64),
            log_probs=extras.log_probs,
            rewards=rewards[:-1],
            exploratory=extras.exploratory,
            stale=np.zeros(len(steps), bool),
        )

        last_observations = None
        if trajectory.done_reached:
            last_observations = [observation[None] for observation in trajectory.next_obs]
            run.inputs.observations([number], last_observations)
        else:
            self._cuts[agent] = _Cut(trajectory.next_obs, rewards[-1], group_rewards[-1], extras.memories[-1])
        ending = rewards[-1:], extras.memories[-1], last_observations, trajectory.interrupted
        return TrajectoryRows(agent, cut is None, rows, group_rewards, *ending)

    def _record(self, piece: TrajectoryRows) -> None:
        run = self.run
        if piece.begins and piece.agent in run.slots.by_agent:
            run.abandon([piece.agent])
        (slot,) = run.slots.enter([piece.agent])
        run.slots.memories[slot] = piece.last_memory
        run.record(np.full(len(piece.rows.rewards), slot), piece.rows)

    def _end(self, pieces: list[TrajectoryRows]) -> None:
        observations = zip(*(piece.last_observations or [] for piece in pieces), strict=True)
        members = [piece.last_membership for piece in pieces if piece.last_membership is not None]
        self.run.end(
            [piece.agent for piece in pieces],
            [np.concatenate(sensor) for sensor in observations],
            np.concatenate([piece.last_reward for piece in pieces]),
            np.array([piece.interrupted for piece in pieces]),
            np.concatenate(members) if members else None,
        )

    def _observations(self, trajectory: Trajectory, extras: ActionExtras) -> list[np.ndarray]:
        actor = self.run.learning.actor
        preprocessor = actor.preprocessor
        embeddings = dict(zip(preprocessor.embedded_at, extras.embeddings, strict=True))
        return [
            embeddings[index]
            if index in embeddings
            else as_stored(actor, index, np.array([step.obs[index] for step in trajectory.steps]))
            for index in preprocessor.stored_at
        ]

    def _masks(self, trajectory: Trajectory) -> np.ndarray:
        steps = trajectory.steps
        if steps[0].action_mask is None:
            return np.empty((len(steps), 0), dtype=bool)
        return ~np.hstack(
            [np.array(branch) for branch in zip(*(step.action_mask for step in steps), strict=True)]
        )
