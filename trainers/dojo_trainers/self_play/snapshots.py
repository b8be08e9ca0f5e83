"""One behavior's earlier policies, with their ratings, its champion and the counters of its self-play."""

import logging
from collections import deque
from dataclasses import dataclass

import numpy as np

from dojo_trainers.config.behavior import SelfPlaySettings
from dojo_trainers.core.errors import DamagedError
from dojo_trainers.formats import TorchFormat
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.run.run import Run
from dojo_trainers.self_play.lineup import Weights

logger = logging.getLogger(__name__)

SNAPSHOTS_FORMAT = TorchFormat("file of snapshots", version=2)  # 2 added the champion


def elo_change(rating: float, opponent: float, result: float) -> float:
    """What a result from 0 to 1 adds to `rating` (Elo 1978). K is 1, as in ML-Agents."""
    return result - 1 / (1 + 10 ** ((opponent - rating) / 400))


@dataclass
class Snapshot:
    step: int
    weights: Weights
    elo: float


class SnapshotPool:
    def __init__(self, run: Run, elo: float | None) -> None:
        """`elo` is the rating that a resumed run had reached."""
        self.run, self.settings = run, run.settings.self_play or SelfPlaySettings()
        self.latest = Snapshot(run.step, {}, self.settings.initial_elo if elo is None else elo)
        self.snapshots: deque[Snapshot] = deque(maxlen=self.settings.window)
        self.turn_began = run.step  # when its team last began to learn
        self.opponent_steps = 0  # since its opponents were last drawn
        self.champion: Checkpoint | None = None  # whom the next challenger plays
        self.challenger: Checkpoint | None = None  # of the last match
        self.disputed = False  # resumed with an earlier best model, perhaps in a changed game
        self.next_match = run.step + (run.settings.selection.eval_interval or 0)

    def refresh(self) -> Snapshot:
        """The latest policy, with its weights as they are now."""
        state = self.run.learning.actor.state_dict()
        self.latest.weights = {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}
        self.latest.step = self.run.step
        return self.latest

    def save_if_due(self) -> None:
        run = self.run
        if self.snapshots and (
            run.finished or run.step - self.snapshots[-1].step <= self.settings.save_steps
        ):
            return
        self.snapshots.append(Snapshot(**vars(self.refresh())))

    def draw(self, random: np.random.Generator) -> Snapshot:
        if random.random() < self.settings.play_against_latest_model_ratio:
            return self.refresh()
        return self.snapshots[random.integers(len(self.snapshots))]

    def write(self, learning_team: int) -> None:
        content = {
            "snapshots": list(map(vars, self.snapshots)),
            "champion": self.champion and vars(self.champion),
            "learning_team": learning_team,
            "turn_began": self.turn_began,
        }
        SNAPSHOTS_FORMAT.write(self.run.folder.snapshots, content)

    def read(self) -> int | None:
        """For a resume. Returns the team that was learning. Training does not depend on this file."""
        path, step = self.run.folder.snapshots, self.run.step
        if not path.exists():
            logger.info("%s has no saved snapshots, so they start from the resumed model.", self.run.name)
            return None
        try:
            content = SNAPSHOTS_FORMAT.read(path)
            saved = [Snapshot(**snapshot) for snapshot in content["snapshots"]]
            shapes = _shapes(self.refresh().weights)
            if any(_shapes(snapshot.weights) != shapes for snapshot in saved):
                raise DamagedError(f"{path} holds another network than the checkpoint beside it.")
        except DamagedError as error:
            logger.warning("%s The snapshots start anew from the resumed model.", error)
            return None
        # The run may have fallen back to an earlier checkpoint.
        self.snapshots.extend(snapshot for snapshot in saved if snapshot.step <= step)
        if (champion := content.get("champion")) and champion["step"] <= step:
            self.champion = Checkpoint(**champion)
        self.turn_began = min(content["turn_began"], step)
        return content["learning_team"]


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in weights.items()}
