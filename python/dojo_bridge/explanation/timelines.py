"""How episodes end, and the course of the worst, a middling and the best one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

import numpy as np
from PIL import Image

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import draw
from dojo_sims.game import Game

MOST_POINTS = 1000  # of a timeline
MOST_FRAMES = 150  # of a film
FRAME_SIDE = 240  # larger pictures are shrunk
_PIXELS_KEPT = 25_000_000  # in all films together
_CANDIDATES = 30  # the first episodes, among which a middling one is sought

Ending = Literal["reward", "penalty", "neutral", "timed_out", "cut_off"]
ENDINGS: dict[Ending, str] = {
    "reward": "ended on a reward",
    "penalty": "ended on a penalty",
    "neutral": "ended on no reward",
    "timed_out": "ran into Max Step",
    "cut_off": "ran into --max-steps",
}

Item = TypeVar("Item")


class Thinned(Generic[Item]):
    """Evenly spaced items of a series whose length is not known beforehand."""

    def __init__(self, stride: int = 1) -> None:
        self.items: list[Item] = []
        self.stride = stride

    def wants(self, step: int) -> bool:
        return step % self.stride == 0

    def add(self, item: Item, most: int) -> None:
        self.items.append(item)
        if len(self.items) > most:
            self.items, self.stride = self.items[::2], 2 * self.stride


@dataclass
class Timeline:
    episode: int
    reward: float = 0.0
    length: int = 0
    ending: Ending = "neutral"
    points: Thinned[tuple[float, np.ndarray]] = field(default_factory=Thinned)  # reward so far, and actions
    film: Thinned[Image.Image] = field(default_factory=Thinned)

    @property
    def steps(self) -> list[int]:
        """Those of the `actions`, and then the episode's end."""
        return [*range(0, self.length, self.points.stride), self.length]

    @property
    def rewards(self) -> list[float]:
        """The total so far at each of the `steps`."""
        return [*(reward for reward, _ in self.points.items), self.reward]

    @property
    def actions(self) -> np.ndarray:
        """[points, continuous actions and then branches]"""
        return np.array([actions for _, actions in self.points.items])


@dataclass(frozen=True)
class EndingGroup:
    ending: Ending
    share: float
    mean_reward: float
    mean_length: float


class Timelines:
    """A watcher that follows every episode, and keeps those that may be shown."""

    def __init__(self, films: Mapping[int, int], game: Callable[[], Game | None] = lambda: None) -> None:
        """`films` has the episodes to film, each with the decisions from one frame to the next."""
        self.teams: set[int] = set()
        self.kept: list[Timeline] = []
        self._films, self._game = films, game
        self._under_way: dict[int, Timeline] = {}  # by agent
        self._outcomes: list[tuple[Ending, float, int]] = []

    def __call__(self, moment: Moment) -> None:
        if not moment.step:
            film: Thinned[Image.Image] = Thinned(self._films.get(moment.episode, 1))
            self._under_way[moment.agent] = Timeline(moment.episode, film=film)
            self.teams.add(moment.team)
        timeline = self._under_way[moment.agent]
        last_reward = moment.reward - timeline.reward
        timeline.reward, timeline.length = moment.reward, moment.step
        if moment.episode in self._films and (moment.ended or timeline.film.wants(moment.step)):
            self._film(timeline, moment)
        if moment.ended:
            timeline.ending = _ending(moment, last_reward)
            self._finish(self._under_way.pop(moment.agent))
        elif moment.actions is not None and timeline.points.wants(moment.step):
            timeline.points.add((moment.reward, np.concatenate(moment.actions)), MOST_POINTS)

    def endings(self) -> list[EndingGroup]:
        """The commonest comes first."""
        groups = []
        for ending in ENDINGS:
            if rows := [figures for kind, *figures in self._outcomes if kind == ending]:
                share = len(rows) / len(self._outcomes)
                groups.append(EndingGroup(ending, share, *np.mean(rows, axis=0).tolist()))
        return sorted(groups, key=lambda group: -group.share)

    def chosen(self) -> dict[str, Timeline]:
        """Fewer than three episodes are each shown once."""
        worst, *rest = self.kept
        if not rest:
            return {"only": worst}
        reward, length = np.median([figures for _, *figures in self._outcomes], axis=0)
        middling = sorted(rest[:-1], key=lambda each: (abs(each.reward - reward), abs(each.length - length)))
        return {"worst": worst, **({"middling": middling[0]} if middling else {}), "best": rest[-1]}

    def _film(self, timeline: Timeline, moment: Moment) -> None:
        if (picture := draw(moment, self._game())) is not None:
            frame = Image.fromarray(picture)
            frame.thumbnail((FRAME_SIDE, FRAME_SIDE))
            films = min(len(self._films), len(self._under_way) + len(self.kept))
            most = min(MOST_FRAMES, _PIXELS_KEPT // (films * frame.width * frame.height) + 2)
            timeline.film.add(frame, len(timeline.film.items) + 1 if moment.ended else most)

    def _finish(self, timeline: Timeline) -> None:
        self._outcomes.append((timeline.ending, timeline.reward, timeline.length))
        # Of two that earned the same, the quicker is the better.
        ranked = sorted([*self.kept, timeline], key=lambda each: (each.reward, -each.length))
        self.kept = [
            each for each in ranked if each is ranked[0] or each is ranked[-1] or each.episode < _CANDIDATES
        ]


def _ending(moment: Moment, last_reward: float) -> Ending:
    if moment.interrupted:
        return "timed_out" if moment.last else "cut_off"
    return "reward" if last_reward > 0 else "penalty" if last_reward < 0 else "neutral"
