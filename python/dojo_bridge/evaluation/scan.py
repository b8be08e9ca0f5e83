"""A model's score across the values of environment parameters."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from dojo_bridge.evaluation.result import EvaluationResult, page, span_text
from dojo_bridge.evaluation.score import number_text
from dojo_bridge.evaluation.standings import Standings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.validation import Number, explained

MOST_SETTINGS = 100
_VALUES_IN_RANGE = 5
_MOST_WHOLE_STEPS = 10
_BAR_WIDTH = 20

Setting = dict[str, float]


class Scan(NamedTuple):
    settings: list[Setting]
    results: list[EvaluationResult | Standings]  # one for each

    @property
    def means(self) -> list[float]:
        return [result.mean for result in self.results]

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.results)

    def as_json(self) -> dict[str, Any]:
        rows = [{"parameters": setting} | result.as_json() for setting, result in zip(*self, strict=True)]
        return {"scan": rows} | ({"passed": self.passed} if self.results[0].verdicts else {})

    def __repr__(self) -> str:
        first, means = self.results[0], self.means
        options, label = first.options, "Score" if isinstance(first, Standings) else "Mean reward"
        rows = [[", ".join(self.settings[0]), label, "95% interval", *_baselines(first), ""]]
        low, high, notes = min(0, *means), max(means), []
        for setting, result in zip(*self, strict=True):
            figures = number_text(result.mean), span_text(result.interval), *_baselines(result).values()
            bar = "#" * round(_BAR_WIDTH * (result.mean - low) / (high - low or 1))
            rows.append(
                [", ".join(f"{value:g}" for value in setting.values()), *figures, bar.ljust(_BAR_WIDTH)]
            )
            where = ", ".join(f"{name} = {value:g}" for name, value in setting.items())
            notes += [f"With {where}: {verdict}" for verdict in result.verdicts if not verdict.passed]
        if first.verdicts and not notes:
            notes.append("Passed: no score falls short by more than luck.")
        played = f"games against {options.opponent}" if options.opponent else "episodes"
        return page(options, f"{options.entrants[0]}: {options.episodes} {played} for each row", rows, notes)


def _baselines(result: EvaluationResult | Standings) -> dict[str, str]:
    if isinstance(result, Standings):
        return {}
    return {name: number_text(each.mean) for name, each in result.scores.items() if each is not result.score}


def read_settings(parameters: Mapping[str, Any]) -> list[Setting]:
    """Every combination of the parameters that are a list or a range, or none if each is one number."""
    scanned = {name: values for name, given in parameters.items() if (values := _values(name, given))}
    if math.prod(map(len, scanned.values())) > MOST_SETTINGS:
        raise DojoError(f"--set gives over {MOST_SETTINGS} values or combinations to score. Give fewer.")
    return [dict(zip(scanned, each, strict=True)) for each in product(*scanned.values()) if each]


def _values(name: str, given: Any) -> list[float] | None:
    def numbers(words: Iterable[Any]) -> list[float]:
        with explained(f"--set {name}"):
            values = [TypeAdapter(Number).validate_python(word) for word in islice(words, MOST_SETTINGS + 1)]
        if not (values and all(map(math.isfinite, values))):
            raise DojoError(f"--set {name} needs finite numbers.")
        return values

    if not isinstance(given, str):
        return numbers(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else None
    if "," in given:
        return numbers(given.split(","))
    if len(words := re.split(r":|\.\.", given)) == 1:
        return None
    low, high, *rest = numbers(words)
    whole = low.is_integer() and high.is_integer() and 2 <= high - low <= _MOST_WHOLE_STEPS
    step = rest[0] if rest else 1 if whole else (high - low) / (_VALUES_IN_RANGE - 1)
    if len(rest) > 1 or not (low < high and 0 < step < math.inf):
        raise DojoError(f"--set {name}={given} is no rising range, such as 5:20 or, with a step, 5:20:2.5.")
    steps = int(min((high - low) / step + 1e-9, MOST_SETTINGS))
    return [float(f"{value:.9g}") for value in np.round(low + step * np.arange(steps + 1), 12)]
