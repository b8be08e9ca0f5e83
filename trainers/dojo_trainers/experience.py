"""What a learner is given, whichever driver gathered it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dojo_trainers.core.spec import BehaviorSpec

NO_GROUP = 0
# Who plays together, and when. Agents are mates if both their group and their team are the same.
MEMBERSHIP = np.dtype(
    [
        ("group", np.int64),  # differs from player to player
        ("team", np.int32),
        ("tick", np.int64),  # rises with each report; its endings have a tick before that of its decisions
        ("group_reward", np.float32),  # the part of the row's reward that was paid to the group
    ]
)


def membership(
    count: int,
    group: np.ndarray | int,
    team: np.ndarray | int,
    tick: np.ndarray | int,
    group_reward: np.ndarray | float,
) -> np.ndarray:
    rows = np.empty(count, MEMBERSHIP)
    rows["group"], rows["team"], rows["tick"], rows["group_reward"] = group, team, tick, group_reward
    return rows


class Ending(IntEnum):
    OPEN = 0  # the episode may go on in the next experience
    TIME_LIMIT = 1  # cut off: the future still has value, but the last mask is unknown
    TERMINAL = 2  # over for good


class Rows(NamedTuple):
    """What agents saw and did, one decision to a row."""

    observations: list[np.ndarray]  # one for each sensor: uint8 is a picture in 255ths, else float32
    masks: np.ndarray  # bool [rows, sum of branches], true where allowed
    memories: np.ndarray  # [rows, memory size], from before the observation
    continuous: np.ndarray  # [rows, continuous size], as the policy sampled them
    discrete: np.ndarray  # int64 [rows, branches]
    log_probs: np.ndarray  # [rows, continuous size + branches]
    rewards: np.ndarray  # [rows], earned on the way to the observation
    exploratory: np.ndarray  # bool [rows]: a discrete action was random, or the policy was unsure of it
    stale: np.ndarray  # bool [rows]: played by a policy too old for an on-policy learner to follow
    membership: np.ndarray | None = None  # MEMBERSHIP [rows], only for a learner that `uses_groups`

    @classmethod
    def without_actions(
        cls, spec: BehaviorSpec, observations: list[np.ndarray], memories: np.ndarray, rewards: np.ndarray
    ) -> "Rows":
        """The rows with which episodes end."""
        count, branches = len(rewards), len(spec.branches)
        return cls(
            observations,
            masks=np.ones((count, sum(spec.branches)), bool),
            memories=memories,
            continuous=np.zeros((count, spec.continuous_size), np.float32),
            discrete=np.zeros((count, branches), np.int64),
            log_probs=np.zeros((count, spec.continuous_size + branches), np.float32),
            rewards=rewards,
            exploratory=np.zeros(count, bool),
            stale=np.zeros(count, bool),
        )

    def take(self, index: np.ndarray | slice) -> "Rows":
        _, *columns = self
        taken: list[Any] = [column if column is None else column[index] for column in columns]
        return Rows([sensor[index] for sensor in self.observations], *taken)


@dataclass(frozen=True)
class Experience:
    """Stretches of consecutive steps, each of one episode, laid end to end.

    A stretch of n steps has n + 1 rows, so step `i` always leads from row `i` to row `i + 1`.
    An open stretch goes on in the next experience or never, and starts there with its last row here.
    """

    rows: Rows
    lengths: np.ndarray  # [stretches], in steps
    endings: np.ndarray  # [stretches]
    episodes: np.ndarray  # [stretches], ascending numbers that are never used again
    under_way: np.ndarray | None = None  # bool [stretches]: open, and not broken off by a reset or a crash

    @property
    def row_count(self) -> int:
        return len(self.rows.rewards)

    @cached_property
    def last_rows(self) -> np.ndarray:
        return np.cumsum(self.lengths + 1) - 1

    @cached_property
    def first_rows(self) -> np.ndarray:
        return self.last_rows - self.lengths

    @cached_property
    def positions(self) -> np.ndarray:
        """How far into its stretch each row lies."""
        return np.arange(self.row_count) - np.repeat(self.first_rows, self.lengths + 1)

    @cached_property
    def step_rows(self) -> np.ndarray:
        """The rows from which a step was taken."""
        return np.flatnonzero(self.positions[1:])

    @cached_property
    def step_endings(self) -> np.ndarray:
        """For each step, how its episode ended with it, or OPEN."""
        endings = np.zeros(self.row_count, dtype=np.int8)
        endings[self.last_rows] = self.endings
        return endings[self.step_rows + 1]

    @property
    def step_rewards(self) -> np.ndarray:
        return self.rows.rewards[self.step_rows + 1]

    def tail(self, row_count: int) -> "Experience":
        """The last `row_count` rows."""
        start = self.row_count - row_count
        if start <= 0:
            return self
        kept = self.last_rows >= start
        lengths = np.minimum(self.lengths, self.last_rows - start)[kept]
        return Experience(
            self.rows.take(slice(start, None)), lengths, self.endings[kept], self.episodes[kept]
        )
