"""What watches an evaluation: a GIF, a path over a board, changes of action, and a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.model_check.model import as_floats
from dojo_bridge.wire.info_reader import parse_infos
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.specs import describe_behavior, write_key
from dojo_sims.catalog import find_board
from dojo_sims.game import Actions, Decisions, Game, GameError, GameSpec, Sensor, Tick
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import replacing, write_whole
from dojo_trainers.demos.container import encode
from dojo_trainers.protocol import protos

MOST_FRAMES = 1000
FRAMES_PER_SECOND = 10
SMALLEST_WIDTH = 160  # narrower pictures are enlarged
PAUSE_MILLISECONDS = 1000  # before the GIF loops
MOST_CELLS_SHOWN = 30
SMALLEST_CHANGE = 0.2  # of a continuous action, which is a tenth of its range


def draw(moment: Moment, game: Game | None) -> np.ndarray | None:
    """The game's own picture if there is one, or else what the agent's camera sees."""
    if board := find_board(moment.spec):  # its observation says it all, so even the arrival can be drawn
        return board.draw(board.cell(moment.observations))
    if game is not None:
        try:
            picture = game.render(moment.agent)
            return None if moment.last else picture
        except GameError:
            pass
    for sensor, observation in zip(moment.spec.sensors, moment.observations, strict=True):
        if sensor.visual:
            return camera_view(sensor, observation)
    return None


def camera_view(sensor: Sensor, observation: np.ndarray) -> np.ndarray:
    """The newest frame, as uint8 [height, width, 3]. A grid sensor's channels are merged."""
    newest = as_floats(np.split(observation, sensor.stack_depth)[-1])
    colours = newest if len(newest) == 3 else newest.max(axis=0, keepdims=True).repeat(3, axis=0)
    return (colours.clip(0, 1) * 255).round().astype(np.uint8).transpose(1, 2, 0)


def write_gif(frames: Sequence[Image.Image], file: BinaryIO, frames_per_second: float | None = None) -> None:
    scale = -(-SMALLEST_WIDTH // frames[0].width)
    first, *rest = (ImageOps.scale(frame, scale, Image.Resampling.NEAREST) for frame in frames)
    durations = [round(1000 / (frames_per_second or FRAMES_PER_SECOND))] * len(rest) + [PAUSE_MILLISECONDS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


class Video:
    """Films the first episode."""

    def __init__(self, game: Game | None) -> None:
        self._game = game
        self._frames: list[Image.Image] = []

    def __call__(self, moment: Moment) -> None:
        if moment.episode or moment.step >= MOST_FRAMES:
            return
        if (picture := draw(moment, self._game)) is not None:
            self._frames.append(Image.fromarray(picture))
        elif not self._frames:
            raise DojoError(f"--video has nothing to show: '{moment.spec.behavior}' has no camera sensor.")

    def save(self, path: Path, frames_per_second: float | None) -> None:
        with replacing(path) as file:
            write_gif(self._frames, file, frames_per_second)


class BoardPath(NamedTuple):
    cells: list[int]
    goal: int

    def __str__(self) -> str:
        cells = self.cells
        shown = " -> ".join(map(str, cells[:MOST_CELLS_SHOWN])) + " -> ..." * (len(cells) > MOST_CELLS_SHOWN)
        return f"{shown} ({len(cells) - 1} steps{'' if cells[-1] == self.goal else ', goal not reached'})"


class PathWatcher:
    """Follows the first episode. It finds no path in a game without a board."""

    def __init__(self) -> None:
        self.path: BoardPath | None = None

    def __call__(self, moment: Moment) -> None:
        if not moment.episode and (board := find_board(moment.spec)):
            self.path = self.path or BoardPath([], board.goal)
            self.path.cells[moment.step :] = [board.cell(moment.observations)]


class ActionChanges:
    """Counts how often an action differs from the one before it in the same episode.

    A continuous action has changed if it moved by more than `SMALLEST_CHANGE`.
    """

    def __init__(self) -> None:
        self._latest: dict[int, np.ndarray] = {}  # by agent
        self._pairs = self._any_changed = 0
        self._changed = self._moved = np.zeros(1)

    def __call__(self, moment: Moment) -> None:
        before = self._latest.pop(moment.agent, None)
        if moment.actions is None or moment.interrupted:
            return
        now = self._latest[moment.agent] = np.concatenate(moment.actions)
        if before is None or not moment.step:
            before = now
        moved = np.abs(now - before)
        changed = moved > SMALLEST_CHANGE
        self._pairs += before is not now
        self._any_changed += bool(changed.any())
        self._changed, self._moved = self._changed + changed, self._moved + moved

    @property
    def share(self) -> float:
        """Of the decisions that follow another, those in which any action changed."""
        return self._any_changed / max(self._pairs, 1)

    @property
    def shares(self) -> np.ndarray:
        """The same for each continuous action, and then for each branch."""
        return self._changed / max(self._pairs, 1)

    @property
    def distances(self) -> np.ndarray:
        """How far each moves in a decision, on average. That of a branch means nothing."""
        return self._moved / max(self._pairs, 1)


@dataclass
class _DemoEpisode:
    actions: Actions  # the latest, which lead to the next step
    reward: float = 0.0
    steps: list[protos.DemonstrationStep] = field(default_factory=list)


class DemoRecorder:
    """Writes a .demo file as Unity's recorder does, with all agents' episodes laid end to end."""

    _spec: GameSpec
    _writer: InfoWriter

    def __init__(self) -> None:
        self._under_way: dict[int, _DemoEpisode] = {}
        self._steps: list[protos.DemonstrationStep] = []

    def __call__(self, moment: Moment) -> None:
        if not (self._under_way or self._steps):
            self._spec, self._writer = moment.spec, InfoWriter(moment.spec)
        if moment.step == 0:
            nothing = Actions(np.zeros(self._spec.continuous_size), np.zeros(len(self._spec.branches), int))
            self._under_way[moment.agent] = _DemoEpisode(nothing)
        episode = self._under_way[moment.agent]
        info = self._info(moment, moment.reward - episode.reward)
        continuous, discrete = (part.tolist() for part in episode.actions)
        action = protos.AgentAction(continuous_actions=continuous, discrete_actions=discrete)
        episode.steps.append(protos.DemonstrationStep(agent_info=info, action_info=action))
        if info.done:
            self._steps += self._under_way.pop(moment.agent).steps
        else:
            assert moment.actions is not None
            episode.actions, episode.reward = moment.actions, moment.reward

    def save(self, path: Path) -> None:
        parameters = describe_behavior(write_key(self._spec.behavior, 0), self._spec)
        write_whole(path, encode(path.stem, parameters, self._steps))

    def _info(self, moment: Moment, reward: float) -> protos.AgentInfo:
        observations = [observation[None] for observation in moment.observations]
        masks = None if moment.masks is None else moment.masks[None]
        alone = Decisions(np.zeros(1, int), observations, np.array([reward], np.float32), masks)
        (info,) = parse_infos(self._writer.write(Tick(alone)))
        info.done, info.max_step_reached = moment.ended, moment.interrupted
        return info
