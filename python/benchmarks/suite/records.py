"""What a run leaves behind, and the figures that follow from it."""

import json
import math
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from benchmarks.runs import RESULTS

BASELINES = ("defaults", "tuned", "stock")  # whose records are kept in the repository
MARK_SHARE = 0.9


class Record(NamedTuple):
    """A learning curve. Its first point is random play, and each later one an exported model."""

    steps: list[int]
    scores: list[float]
    seconds: list[float]  # of training alone
    cpu_seconds: list[float]
    deterministic: float | None = None  # the last model's score, unless the run was stopped at the mark
    settings: dict[str, Any] | None = None

    def add(self, step: int, score: float, seconds: float, cpu_seconds: float = 0) -> None:
        self.steps.append(step)
        self.scores.append(float(f"{score:.6g}"))
        self.seconds.append(round(seconds, 2))
        self.cpu_seconds.append(round(cpu_seconds, 2))

    @property
    def held(self) -> list[float]:
        """The lower of each score and the next, so that one lucky score counts for nothing."""
        return [*map(min, self.scores, self.scores[1:]), self.scores[-1]]

    def has_held(self, mark: float) -> bool:
        """Whether two models in a row have reached the mark, after which its step cannot change."""
        return any(score >= mark for score in self.held[1:-1])

    def first_at(self, mark: float) -> int | None:
        """The place of the first model that reaches the mark, as does the next one if there is one."""
        return next((place for place, score in enumerate(self.held) if place and score >= mark), None)

    def steps_to(self, mark: float) -> float:
        """Interpolated between that model and the one before. Infinite if there is none."""
        if (place := self.first_at(mark)) is None:
            return math.inf
        return float(np.interp(mark, self.scores[place - 1 : place + 1], self.steps[place - 1 : place + 1]))

    def seconds_to(self, mark: float, cpu: bool = False) -> float:
        clock = self.cpu_seconds if cpu else self.seconds
        return float(np.interp(self.steps_to(mark), self.steps, clock, right=math.inf))

    @property
    def fall(self) -> float:
        """How far the last model is below the best held score, as a share of that one's lead over random."""
        best = max(self.held)
        return (best - self.scores[-1]) / (best - self.scores[0]) if best > self.scores[0] else 0.0

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self._asdict()) + "\n")


class Baseline(NamedTuple):
    random: float
    final: float  # the median score of the defaults' last models
    mark: float
    steps: float  # the defaults' median, to the mark

    def share(self, score: float) -> float:
        """0 at random play, and 1 at the defaults' final score."""
        return (score - self.random) / (self.final - self.random)


def record_path(game: str, label: str, seed: int | str) -> Path:
    folder = Path(__file__).with_name("records") if label in BASELINES else RESULTS / "suite"
    return folder / label / f"{game}-{seed}.json"


def records(game: str, label: str) -> list[Record]:
    """One for each seed that has been run."""
    pattern = record_path(game, label, "*")
    return [Record(**json.loads(path.read_text())) for path in sorted(pattern.parent.glob(pattern.name))]


def baseline(game: str) -> Baseline:
    if not (runs := records(game, "defaults")):
        raise SystemExit(f"{game} has no mark yet. First: python -m benchmarks.suite run defaults {game}")
    random, final = runs[0].scores[0], median(run.scores[-1] for run in runs)
    mark = random + MARK_SHARE * (final - random)
    return Baseline(random, final, mark, median(run.steps_to(mark) for run in runs))
