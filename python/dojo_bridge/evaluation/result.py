"""The result of an evaluation, for people and for programs."""

from typing import Any, NamedTuple

import numpy as np

from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import Score, normalised_score
from dojo_bridge.evaluation.watchers import BoardPath
from dojo_bridge.evaluation.wording import aligned, manner


class EvaluationResult(NamedTuple):
    arguments: EvaluationOptions
    scores: dict[str, Score]  # "model", and on request "random" and "scripted"
    path: BoardPath | None  # of the first episode

    @property
    def mean(self) -> float:
        """The model's mean reward."""
        return self.scores[self.arguments.subject].mean

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of that mean."""
        return self.scores[self.arguments.subject].interval

    @property
    def rewards(self) -> list[float]:
        """Of each of the model's episodes."""
        return self.scores[self.arguments.subject].rewards

    def as_json(self) -> dict[str, Any]:
        return as_json(self)

    def __repr__(self) -> str:
        return as_text(self)

    @property
    def normalised(self) -> float | None:
        return normalised_score(**self.scores) if self.scores.keys() >= {"model", "scripted"} else None


def as_json(result: EvaluationResult) -> dict[str, Any]:
    arguments = result.arguments
    summaries = {name: summary_of(score) for name, score in result.scores.items()}
    content = {
        "model": arguments.model and str(arguments.model),
        **{name: getattr(arguments, name) for name in ("deterministic", "epsilon", "seed")},
        **summaries.pop(arguments.subject),
        **summaries,
    }
    if "scripted" in summaries:
        content["normalised_score"] = result.normalised
    if result.path:
        content["path"] = result.path.cells
    return content


def summary_of(score: Score) -> dict[str, Any]:
    return {
        "mean_reward": score.mean,
        "std_reward": score.deviation,
        "confidence_interval": score.interval,
        "mean_length": float(np.mean(score.lengths)),
        "episodes": len(score.rewards),
        "cut_off": score.cut_off,
        "stats": {name: mean if np.isfinite(mean) else None for name, mean in score.mean_stats.items()},
        "rewards": score.rewards,
        "lengths": score.lengths,
    }


def as_text(result: EvaluationResult) -> str:
    arguments, scores = result.arguments, result.scores
    episodes = f"{arguments.episodes} episode{'s' * (arguments.episodes > 1)}"
    how = manner(arguments) if arguments.model else f"seed {arguments.seed}"
    lines = [f"{arguments.model or arguments.sim}: {episodes}, {how}", "", *_table(scores)]

    notes = []
    if result.normalised is not None:
        notes.append(f"Normalised score: {result.normalised:.1f} (random play is 0, the scripted player 100)")
    elif arguments.model and arguments.scripted:
        notes.append("No normalised score: the scripted player did no better than random play.")
    if result.path:
        notes.append(f"Path: {result.path}")
    if arguments.video:
        notes.append(f"Video: {arguments.video}")
    if arguments.record:
        notes.append(f"Demonstration: {arguments.record}")
    return "\n".join([*lines, "", *notes]).rstrip()


def _table(scores: dict[str, Score]) -> list[str]:
    """A column for each policy."""
    columns = [_cells(score) for score in scores.values()]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = [["", *scores], *([label, *(column.get(label, "-") for column in columns)] for label in labels)]
    return aligned(rows)


def _cells(score: Score) -> dict[str, str]:
    cells = {"Mean reward": format_number(score.mean)}
    if score.interval and score.deviation is not None:
        cells["95% interval of the mean"] = " to ".join(map(format_number, score.interval))
        cells["Standard deviation"] = format_number(score.deviation)
        cells["Worst and best"] = (
            f"{format_number(min(score.rewards))} and {format_number(max(score.rewards))}"
        )
    cells["Decisions an episode"] = f"{np.mean(score.lengths):.1f}"
    if score.cut_off:
        cells["Cut off by --max-steps"] = str(score.cut_off)
    return cells | {name: format_number(mean) for name, mean in score.mean_stats.items()}


def format_number(value: float) -> str:
    return f"{value:.2e}" if 1e-12 < abs(value) < 1e-3 else f"{value:.3f}"
