"""What the levels scored on new episodes, for people and for programs."""

from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import number_text
from dojo_trainers.core.text import printable, table

TOLERANCE_POINTS = 5


class LevelScore(NamedTuple):
    points: float  # 0 is random play, and 100 the model
    interval: tuple[float, float]  # of 95%, with the doubt about those two
    mean: float  # the reward, or in matches the share of the points
    action_changes: float  # the share of decisions that change an action
    episodes: int


class Level(NamedTuple):
    path: Path
    target: float
    scores: dict[str, LevelScore]  # by "sampled" and, if the model has those outputs, "deterministic"


class Ends(NamedTuple):
    """Of the scale."""

    random: float
    model: float
    action_changes: float  # the model's


class LevelsResult(NamedTuple):
    options: EvaluationOptions
    opponent: str | None
    ends: dict[str, Ends]  # by kind of actions, like a level's scores
    levels: dict[str, Level]
    decisions: int  # about how many were played in all

    @property
    def paths(self) -> dict[str, Path]:
        return {name: level.path for name, level in self.levels.items()}

    def as_json(self) -> dict[str, Any]:
        levels = {
            name: {"path": str(level.path), "target": level.target}
            | {kind: score._asdict() for kind, score in level.scores.items()}
            for name, level in self.levels.items()
        }
        ends = {kind: each._asdict() for kind, each in self.ends.items()}
        return {"model": str(self.options.models[0]), "opponent": self.opponent, **ends, "levels": levels}

    def __repr__(self) -> str:
        measure = "Wins" if self.opponent else "Reward"
        played = f"games against {self.opponent}, with a draw as half a win" if self.opponent else "episodes"
        lines = [f"{self.options.models[0]}: its levels in new {played}"]
        notes = [f"Wrote {path}" for path in self.paths.values()]
        for kind, ends in self.ends.items():
            rows = [
                [f"{kind.title()} actions", "Target", "Scored", "95% interval", measure, "Action changes"],
                ["random play", "", "0", "", number_text(ends.random), ""],
            ]
            for name, (_, target, scores) in self.levels.items():
                points, (low, high), mean, changes, _ = scores[kind]
                figures = f"{target:g}", f"{points:.1f}", f"{low:.1f} to {high:.1f}", number_text(mean)
                rows.append([name, *figures, f"{changes:.1%}"])
                if abs(points - target) > TOLERANCE_POINTS:
                    luck = low - TOLERANCE_POINTS < target < high + TOLERANCE_POINTS
                    missed = (
                        f"With {kind} actions, {name} missed its target{', maybe by luck' if luck else ''}."
                    )
                    notes.append(f"{missed} Try more --episodes, or another --seed.")
                if changes > 1.05 * ends.action_changes + 0.002:  # by more than the error of measuring
                    notes.append(f"With {kind} actions, {name} changes its action more often than the model.")
            rows.append(["the model", "", "100", "", number_text(ends.model), f"{ends.action_changes:.1%}"])
            lines += ["", *map(str.rstrip, table(rows).splitlines())]
        return "\n".join(map(printable, [*lines, "", *self.options.notes, *notes]))
