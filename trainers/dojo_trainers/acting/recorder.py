"""From decisions as they come, in any order of agents, to experience."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.core.errors import DojoError
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.storage import budget
from dojo_trainers.storage.pictures import concatenate

LONGEST_WHOLE_EPISODE = 100_000  # steps; past this an episode is taken never to end
MOST_UNFINISHED_BYTES = 2e9  # for whole episodes that have not ended, beyond buffer_size


def join_rows(pieces: Sequence[Rows]) -> Rows:
    observations, *columns = zip(*pieces, strict=True)
    return Rows(
        [concatenate(sensor) for sensor in zip(*observations, strict=True)],
        *(np.concatenate(column) for column in columns if column[0] is not None),
    )


class Record(NamedTuple):
    """Rows in the order of play."""

    episodes: np.ndarray  # for each row
    rows: Rows
    endings: dict[int, Ending]  # of the episodes that are over


class Recorder:
    """Appending is all that happens per decision. Sorting into episodes waits until a learner asks."""

    def __init__(self, slots: AgentSlots, whole_episodes: bool, buffer_size: int = 0) -> None:
        self.emptied_at = time.monotonic()
        self._slots = slots
        self._whole_episodes = whole_episodes
        self._buffer_size = buffer_size
        self._most_bytes = min(MOST_UNFINISHED_BYTES, budget.available_bytes() / 4)  # `take` makes copies
        self._episodes: list[np.ndarray] = []
        self._rows: list[Rows] = []
        self._endings: dict[int, Ending] = {}
        self._row_count = 0
        self._earlier_episodes = 0  # begun, and gone from the record
        self._ended_steps = 0

    @property
    def step_count(self) -> int:
        """How many steps `take` would give."""
        if self._whole_episodes:
            return self._ended_steps
        return self._row_count - (self._slots.episodes_begun - self._earlier_episodes)

    def add(self, slots: np.ndarray, rows: Rows) -> None:
        self._episodes.append(self._slots.episodes[slots])
        self._rows.append(rows)
        self._row_count += len(slots)
        if self._whole_episodes:
            self._refuse_endless_episodes(rows)

    def add_last(self, slots: np.ndarray, rows: Rows, interrupted: np.ndarray) -> None:
        """The rows with which episodes end."""
        self.add(slots, rows)
        endings = np.where(interrupted, Ending.TIME_LIMIT, Ending.TERMINAL)
        self._endings.update(zip(self._slots.episodes[slots].tolist(), endings.tolist(), strict=True))
        self._ended_steps += int(self._slots.decisions[slots].sum())

    def record(self) -> Record:
        """All that waits to be taken."""
        return Record(np.concatenate(self._episodes), join_rows(self._rows), self._endings)

    def restore(self, record: Record) -> None:
        """Puts an earlier command's record first, as if a reset had broken off its open episodes."""
        episodes, rows, endings = record
        shift = int(episodes.max()) + 2  # to numbers that no slot has
        if rows.membership is not None:
            rows.membership["tick"] -= rows.membership["tick"].max() + 1
        self._episodes, self._rows, self._row_count = [episodes - shift], [rows], len(episodes)
        self._endings = {episode - shift: ending for episode, ending in endings.items()}
        self._ended_steps = int(np.isin(episodes, list(endings)).sum()) - len(endings)
        self._earlier_episodes, self.emptied_at = -len(np.unique(episodes)), -math.inf

    def take(self) -> Experience:
        """Empties the record, but for what the episodes that go on will need."""
        episodes, rows, _ = self.record()
        self.emptied_at = time.monotonic()
        self._rows = []  # frees the pieces before the sorted copy is made

        order = np.argsort(episodes, kind="stable")
        episodes = episodes[order]
        is_last = np.append(episodes[1:] != episodes[:-1], True)
        goes_on = np.isin(episodes, self._slots.episodes)
        kept = goes_on if self._whole_episodes else goes_on & is_last
        self._episodes, self._rows, self._row_count = (
            [episodes[kept]],
            [rows.take(order[kept])],
            int(kept.sum()),
        )
        self._earlier_episodes = self._slots.episodes_begun - len(self._slots.by_agent)

        ended = np.fromiter(self._endings, dtype=np.int64)
        if self._whole_episodes:
            whole = np.isin(episodes, ended)
            order, episodes, is_last = order[whole], episodes[whole], is_last[whole]
        last_rows = np.flatnonzero(is_last)
        endings = np.full(len(last_rows), Ending.OPEN, dtype=np.int8)
        endings[np.searchsorted(episodes[last_rows], ended)] = list(self._endings.values())
        self._endings, self._ended_steps = {}, 0
        lengths, episodes = np.diff(last_rows, prepend=-1) - 1, episodes[last_rows]
        under_way = np.isin(episodes, self._slots.episodes)
        return Experience(rows.take(order), lengths, endings, episodes, under_way)

    def _refuse_endless_episodes(self, rows: Rows) -> None:
        decisions = self._slots.decisions
        steps = int(decisions.sum())
        size = steps * sum(column[:1].nbytes for column in (*rows.observations, *rows[1:-1]))
        if steps > self._buffer_size and size > self._most_bytes:
            raise DojoError(
                f"The episodes under way fill {size / 1e9:.1f} GB of memory after {steps:,} steps, and this "
                "trainer learns only from whole ones. Set the agent's Max Step, or use trainer_type: "
                "fast_ppo. If the episodes do end, raise buffer_size to hold one of each agent."
            )
        if decisions.max() > LONGEST_WHOLE_EPISODE:
            raise DojoError(
                f"An episode has passed {LONGEST_WHOLE_EPISODE:,} decisions, and this trainer learns only "
                "from whole ones. Set the agent's Max Step, or use trainer_type: fast_ppo."
            )
