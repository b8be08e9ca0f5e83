"""The results of matches, and the ranking that follows from them."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

from dojo_bridge.evaluation.gate import Judged
from dojo_bridge.evaluation.result import page, short_names, verdict
from dojo_trainers.self_play.tally import Tally


class Match(NamedTuple):
    model: str
    opponent: str
    tally: Tally  # as the model sees it


@dataclass(frozen=True, repr=False)
class Standings(Judged):
    matches: list[Match]  # each model against --opponent, or else all pairs
    sides_swapped: bool

    @property
    def tallies(self) -> dict[str, Tally]:
        """Of each ranked model over all its matches, the best first."""
        own: dict[str, list[Tally]] = {}
        for model, opponent, tally in self.matches:
            own.setdefault(model, []).append(tally)
            if self.options.opponent is None:
                own.setdefault(opponent, []).append(tally.swapped)
        totals = {name: Tally.total(tallies) for name, tallies in own.items()}
        return dict(sorted(totals.items(), key=lambda item: -item[1].score))

    @property
    def ranking(self) -> list[str]:
        return list(self.tallies)

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def tally(self) -> Tally:
        """The best's wins, draws and losses: with one model, that model's."""
        return self.tallies[self.best]

    @property
    def tied(self) -> list[str]:
        """Those whose distance from the best may be luck. The 5% of doubt is shared among all pairs."""
        tallies = self.tallies
        (best, first), *rest = tallies.items()
        quantile = NormalDist().inv_cdf(1 - 0.025 / max(math.comb(len(tallies), 2), 1))
        return [
            name for name, own in rest if first.score - own.score <= quantile * self._lead_error(best, name)
        ]

    @property
    def mean(self) -> float:
        """The best's share of the points."""
        return self.tally.score

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of that share."""
        return self.tally.interval

    def _lead_error(self, first: str, second: str) -> float:
        """A game between the two counts double, as a point that one takes is one that the other lacks."""

        def side(name: str, match: Match) -> int:
            return (name == match.model) - (name == match.opponent and self.options.opponent is None)

        errors = [
            (side(first, match) - side(second, match)) * match.tally.standard_error * match.tally.games
            for match in self.matches
        ]
        return math.hypot(*errors) / self.tallies[first].games

    def as_json(self) -> dict[str, Any]:
        return {
            **self.options.as_json(),
            "opponent": self.options.opponent,
            "sides_swapped": self.sides_swapped,
            "best": self.best,
            "tied": self.tied,
            "ranking": [{"model": name, **_summary(tally)} for name, tally in self.tallies.items()],
            "matches": [
                {"model": model, "opponent": other, **_summary(tally)} for model, other, tally in self.matches
            ],
            **self._gate_json(),
        }

    def __repr__(self) -> str:
        options, tallies = self.options, self.tallies
        names = short_names(tallies)
        against = "for each pair" if options.opponent is None else f"against {options.opponent}"
        sides = "sides swapped" if self.sides_swapped else "on one side"
        rows = [["", "Wins", "Draws", "Losses", "Score", "95% interval", "Decided games won"]]
        for name, tally in tallies.items():
            shares = f"{tally.score:.1%}", " to ".join(f"{bound:.1%}" for bound in tally.interval)
            decided = "-" if tally.decided_share is None else f"{tally.decided_share:.1%}"
            rows.append([names[name], *map(str, tally[:3]), *shares, decided])

        notes = []
        if len(tallies) > 1:
            notes.append(verdict(names[self.best], [names[name] for name in self.tied]))
        elif self.sides_swapped:
            lowest, highest = self.tally.interval
            better = names[self.best] if lowest > 0.5 else options.opponent if highest < 0.5 else None
            notes.append(verdict(better, []) if better else "These games cannot tell the two apart.")
        if cut_off := sum(match.tally.cut_off for match in self.matches):
            notes.append(f"Draws made by --max-steps: {cut_off}")
        notes += map(str, self.verdicts)
        return page(options, f"{options.episodes} games {against}, {sides}", rows, notes)


def _summary(tally: Tally) -> dict[str, Any]:
    return {
        **tally._asdict(),
        "score": tally.score,
        "confidence_interval": tally.interval,
        "decided_share": tally.decided_share,
    }
