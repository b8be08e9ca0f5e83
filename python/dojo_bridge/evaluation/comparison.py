"""Several policies on the same episodes, and whether their rewards differ."""

import math
from typing import Any, NamedTuple

import numpy as np

from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.result import format_number, summary_of
from dojo_bridge.evaluation.score import Score, student_quantile
from dojo_bridge.evaluation.wording import aligned, manner, short_names, verdict


class Comparison(NamedTuple):
    arguments: EvaluationOptions
    scores: dict[str, Score]  # by the path of each model, and "random" and "scripted" on request

    @property
    def ranking(self) -> list[str]:
        return sorted(self.scores, key=lambda name: -np.mean(self.scores[name].by_game))

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def tied(self) -> list[str]:
        """Those whose distance from the best may be luck."""
        return [name for name in self.ranking[1:] if (gap := self.behind(name)) is None or gap[0] <= 0]

    def behind(self, name: str) -> tuple[float, float] | None:
        """The interval of the best's lead, by Student's paired test. One pair of episodes has none.

        Any two could have come out first and second, so the 5% of doubt is shared among all pairs.
        """
        leads = [
            a - b for a, b in zip(self.scores[self.best].by_game, self.scores[name].by_game, strict=False)
        ]
        if len(leads) < 2:
            return None
        quantile = student_quantile(len(leads) - 1, 1 - 0.05 / math.comb(len(self.scores), 2))
        lead, margin = float(np.mean(leads)), quantile * float(np.std(leads, ddof=1)) / math.sqrt(len(leads))
        return lead - margin, lead + margin

    def as_json(self) -> dict[str, Any]:
        return {
            **self.arguments.model_dump(include={"deterministic", "epsilon", "seed"}),
            "best": self.best,
            "tied": self.tied,
            "ranking": [
                {"model": name, "behind_best": None if name == self.best else self.behind(name)}
                | summary_of(self.scores[name])
                for name in self.ranking
            ],
        }

    def __repr__(self) -> str:
        names, rows = short_names(self.scores), [["", "Mean reward", "Behind the best (95% interval)"]]
        for name in self.ranking:
            gap = None if name == self.best else self.behind(name)
            mean = float(np.mean(self.scores[name].by_game))
            rows.append([names[name], format_number(mean), " to ".join(map(format_number, gap or ())) or "-"])
        heading = f"{self.arguments.episodes} episodes each, {manner(self.arguments)}"
        ending = verdict(names[self.best], [names[name] for name in self.tied])
        return "\n".join([heading, "", *aligned(rows), "", ending])
