"""What a run gives back to the program that started it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dojo_trainers.core.statistics import Curve
from dojo_trainers.logs.logger import LogOutput, Summary
from dojo_trainers.run.run import Run


@dataclass(frozen=True)
class TrainingResult:
    """What `train` made. Each dict is by behavior, and lists only files that this run wrote or resumed."""

    folder: Path
    seed: int
    steps: dict[str, int]
    models: dict[str, Path]
    best_models: dict[str, Path]
    checkpoints: dict[str, Path]
    curves: dict[str, dict[str, Curve]] = field(repr=False)  # by TensorBoard's names, since this start
    interrupted: bool = False
    project_models: dict[str, Path] = field(default_factory=dict)  # in the Assets of `project`


class Curves(LogOutput):
    def __init__(self) -> None:
        self._points: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))

    def write(self, summary: Summary) -> None:
        for name, statistic in summary.statistics.items():
            self._points[summary.behavior][name].append((summary.step, statistic.value))

    def of(self, behavior: str) -> dict[str, Curve]:
        return {name: Curve.of(points) for name, points in self._points[behavior].items()}


def files_of(runs: Sequence[Run], kind: str) -> dict[str, Path]:
    """`kind` names a file of a `BehaviorFolder`."""
    return {run.name: path for run in runs if (path := getattr(run.folder, kind)).is_file()}
