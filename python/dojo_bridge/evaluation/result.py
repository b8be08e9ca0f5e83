"""The scores of all who played the same episodes, for people and for programs."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dojo_bridge.evaluation.gate import Judged
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import Score, normalised_score, number_text, student_interval
from dojo_bridge.evaluation.watchers import BoardPath
from dojo_trainers.core.text import counted, printable, table


@dataclass(frozen=True, repr=False)
class EvaluationResult(Judged):
    """What `evaluate` measured. Printing it gives the command's text."""

    scores: dict[str, Score]  # by "model", or by each path if there are several; then "random" and "scripted"
    path: BoardPath | None = None  # of the first episode

    @property
    def score(self) -> Score:
        """The first model's, or with no model the scripted player's."""
        return self.scores[next(iter(self.scores)) if self.options.models else "scripted"]

    @property
    def mean(self) -> float:
        """The model's mean reward."""
        return self.score.mean

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of that mean."""
        return self.score.interval

    @property
    def rewards(self) -> list[float]:
        """Of each of the model's episodes."""
        return self.score.rewards

    @property
    def normalised(self) -> float | None:
        return normalised_score(**self.scores) if self.scores.keys() >= {"model", "scripted"} else None

    @property
    def ranking(self) -> list[str]:
        return sorted(self.scores, key=lambda name: -self.scores[name].mean)

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def tied(self) -> list[str]:
        """Those whose distance from the best may be luck."""
        return [name for name in self.ranking[1:] if (gap := self.behind(name)) is None or gap[0] <= 0]

    def behind(self, name: str) -> tuple[float, float] | None:
        """The interval of the best's lead, by Student's paired test. One game has none, nor has the best.

        Any two could have come out first and second, so the 5% of doubt is shared among all pairs.
        """
        if name == self.best:
            return None
        lead = self.scores[self.best].lead_over(self.scores[name])
        return student_interval(lead.by_game, 1 - 0.05 / math.comb(len(self.scores), 2))

    def as_json(self) -> dict[str, Any]:
        options = self.options
        summaries = {name: _summary(score) for name, score in self.scores.items()}
        if options.ranks:
            ranking = [
                {"model": name, "behind_best": self.behind(name)} | summaries[name] for name in self.ranking
            ]
            return options.as_json() | {"best": self.best, "tied": self.tied, "ranking": ranking}
        own = summaries.pop("model" if options.models else "scripted")
        content = {"model": str(options.models[0]) if options.models else None, **options.as_json(), **own}
        if "scripted" in summaries:
            content["normalised_score"] = self.normalised
        if self.path:
            content["path"] = self.path.cells
        return content | summaries | self._gate_json()

    def __repr__(self) -> str:
        return self._ranking_page() if self.options.ranks else self._score_page()

    def _score_page(self) -> str:
        """A column for the model, and one for each baseline."""
        options, columns = self.options, list(map(_cells, self.scores.values()))
        labels = dict.fromkeys(label for column in columns for label in column)
        rows = [
            ["", *self.scores],
            *([label, *(column.get(label, "-") for column in columns)] for label in labels),
        ]
        notes = []
        if self.normalised is not None:
            notes.append(
                f"Normalised score: {self.normalised:.1f} (random play is 0, the scripted player 100)"
            )
        elif options.models and options.scripted:
            notes.append("No normalised score: the scripted player did no better than random play.")
        if self.path:
            notes.append(f"Path: {self.path}")
        notes += map(str, self.verdicts)
        subject = options.models[0] if options.models else options.sim
        return page(options, f"{subject}: {counted(options.episodes, 'episode')}", rows, notes)

    def _ranking_page(self) -> str:
        names, rows = short_names(self.scores), [["", "Mean reward", "Behind the best (95% interval)"]]
        for name in self.ranking:
            rows.append([names[name], number_text(self.scores[name].mean), span_text(self.behind(name))])
        notes = [verdict(names[self.best], [names[name] for name in self.tied])]
        if cut_off := sum(score.cut_off for score in self.scores.values()):
            notes.append(f"Episodes cut off by --max-steps: {cut_off}")
        return page(self.options, f"{self.options.episodes} episodes each", rows, notes)


def page(
    options: EvaluationOptions, heading: str, rows: Sequence[Sequence[str]], notes: Sequence[str]
) -> str:
    """A result as `eval` prints it."""
    closing = map(printable, [*notes, *options.notes])
    lines = map(str.rstrip, table(rows).splitlines())
    return "\n".join([f"{heading}, {options.manner}", "", *lines, "", *closing]).rstrip()


def short_names(paths: Collection[str]) -> dict[str, str]:
    """The files' own names, if those tell them apart."""
    names = {path: Path(path).name for path in paths}
    return names if len(set(names.values())) == len(names) else {path: path for path in paths}


def verdict(best: str, tied: Sequence[str]) -> str:
    if not tied:
        return f"{best} is the best, by more than luck."
    return f"{best} ranks first, but any lead over {', '.join(tied)} may be luck. More --episodes can tell."


def _summary(score: Score) -> dict[str, Any]:
    return {
        "mean_reward": score.mean,
        "includes_group_reward": True,  # which a file of release 0.2.0 does not
        "std_reward": score.deviation,
        "confidence_interval": score.interval,
        "mean_length": float(np.mean(score.lengths)),
        "episodes": len(score.rewards),
        "cut_off": score.cut_off,
        "timed_out_share": score.timed_out / len(score.rewards),
        "stats": {name: mean if np.isfinite(mean) else None for name, mean in score.mean_stats.items()},
        "rewards": score.rewards,
        "lengths": score.lengths,
    }


def _cells(score: Score) -> dict[str, str]:
    cells = {"Mean reward": number_text(score.mean)}
    if score.deviation is not None:
        cells["95% interval of the mean"] = span_text(score.interval)
        cells["Standard deviation"] = number_text(score.deviation)
        cells["Worst and best"] = f"{number_text(min(score.rewards))} and {number_text(max(score.rewards))}"
    cells["Decisions an episode"] = f"{np.mean(score.lengths):.1f}"
    cells["Timed out"] = f"{score.timed_out / len(score.rewards):.0%}"
    if score.cut_off:
        cells["Cut off by --max-steps"] = str(score.cut_off)
    return cells | {name: number_text(mean) for name, mean in score.mean_stats.items()}


def span_text(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(number_text, interval or ())) or "-"
