"""Whether a model falls short of a mark, or of an earlier result, by more than luck."""

import json
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import Score, number_text, student_quantile
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import GROUP_REWARD
from dojo_trainers.self_play.tally import Tally

log = logging.getLogger(__name__)

# By Student's test. Real rewards are not normal, which can make false alarms a few times as common as this.
FALSE_ALARMS = 0.01
# Few episodes may all lack a rare win, and nothing in them shows it. So many hold a 1% win in 95% of runs.
EPISODES_TO_FAIL = 300
_ROUNDING = 1e-4  # relative: an episode's reward is a sum of 32-bit floats


class Verdict(NamedTuple):
    against: str  # "at_least" or "baseline"
    mark: float
    shortfall: float  # below the mark, and negative above it
    luck: float  # the largest shortfall that passes
    replayed: int = 0  # the episodes that it rests on, if those asked for were too few to fail

    @property
    def passed(self) -> bool:
        return self.shortfall <= self.luck

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"passed": self.passed}

    def __str__(self) -> str:
        mark = f"the baseline's {number_text(self.mark)}" if self.against == "baseline" else f"{self.mark:g}"
        mean = number_text(self.mark - self.shortfall) + f" in {self.replayed} episodes" * bool(self.replayed)
        if self.shortfall <= _ROUNDING * abs(self.mark):
            return f"Passed: {mean} reaches {mark}."
        gap = f"{mean} is {number_text(self.shortfall)} short of {mark}"
        if self.passed:
            return (
                f"Passed: {gap}, but luck explains up to {number_text(self.luck)}. More --episodes can tell."
            )
        return f"FAILED: {gap}, and luck explains only {number_text(self.luck)}."


@dataclass(frozen=True, repr=False)
class Judged:
    """A result, with what a gate has said of it."""

    options: EvaluationOptions
    verdicts: tuple[Verdict, ...] = field(default=(), kw_only=True)  # of --at-least and --baseline

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def _gate_json(self) -> dict[str, Any]:
        gate = [verdict.as_json() for verdict in self.verdicts]
        return {"passed": self.passed, "gate": gate} if gate else {}


class _Estimate(NamedTuple):
    mean: float
    error: float  # its standard error
    samples: int  # independent ones
    skew: float = 0.0  # of the mean

    @classmethod
    def of(cls, outcome: Score | Tally) -> "_Estimate":
        if isinstance(outcome, Tally):
            return cls(outcome.score, outcome.standard_error, outcome.games)
        if (count := len(samples := outcome.by_game)) < 2:
            raise DojoError("These episodes were all one game, which says nothing of luck. Raise --episodes.")
        leads = np.subtract(samples, outcome.mean)
        skew = np.sum(leads**3) / (np.sum(leads**2) ** 1.5 or 1)
        return cls(outcome.mean, outcome.standard_error, count, float(skew))


class _Earlier(BaseModel):
    """What a gate reads of the JSON of one model's result."""

    model_config = ConfigDict(allow_inf_nan=False)

    rewards: list[float] = Field(default=[])
    confidence_interval: tuple[float, float] | None = None
    wins: NonNegativeInt = 0
    draws: NonNegativeInt = 0
    losses: NonNegativeInt = 0
    seed: int = 0
    opponent: str | None = None
    deterministic: bool = False
    epsilon: float = 0.0
    includes_group_reward: bool = False
    stats: dict[str, float | None] = Field(default={})
    parameters: dict[str, float] = Field(default={})  # of a row of a scan

    @property
    def estimate(self) -> _Estimate:
        if not (self.rewards and self.confidence_interval):
            return _Estimate.of(Tally(self.wins, self.draws, self.losses))
        (low, high), count = self.confidence_interval, len(self.rewards)  # which counts teammates once
        return _Estimate(Score(self.rewards).mean, (high - low) / 2 / student_quantile(count - 1), count)


class Gate:
    """Made before any play, so that a wrong baseline costs no time."""

    def __init__(self, options: EvaluationOptions, settings: Sequence[Mapping[str, float]] = ({},)) -> None:
        """`settings` are the values of a scan. All their tests share the chance of a false alarm."""
        self._options = options
        self._earlier = _read_baseline(options.baseline, options) if options.baseline else []
        for setting in settings if self._earlier else ():
            self._baseline_for(setting)
        tests = len(settings) * ((options.at_least is not None) + bool(self._earlier))
        self._confidence = 1 - 2 * FALSE_ALARMS / max(tests, 1)  # of an interval, which has two tails

    def judge(
        self,
        outcome: Score | Tally,
        setting: Mapping[str, float] = {},
        replay: Callable[[int], Score] | None = None,
    ) -> tuple[Verdict, ...]:
        """`replay` scores the model on so many episodes. A tally needs none, as its error is never 0."""
        verdicts = []
        if (mark := self._options.at_least) is not None:
            verdict = self._reach(outcome, mark)
            if replay and not verdict.passed and self._options.episodes < EPISODES_TO_FAIL:
                log.info(f"The score is short of {mark:g}. Playing {EPISODES_TO_FAIL} episodes to make sure.")
                verdict = self._reach(replay(EPISODES_TO_FAIL), mark)._replace(replayed=EPISODES_TO_FAIL)
            verdicts.append(verdict)
        if self._earlier:
            verdicts.append(self._compare(outcome, self._baseline_for(setting)))
        return tuple(verdicts)

    def _reach(self, outcome: Score | Tally, mark: float) -> Verdict:
        now = _Estimate.of(outcome)
        return self._verdict("at_least", mark, now.mean, now.error, now.samples - 1, now.skew)

    def _compare(self, outcome: Score | Tally, earlier: _Earlier) -> Verdict:
        now, then = _Estimate.of(outcome), earlier.estimate
        same_starts = earlier.seed == self._options.seed
        if isinstance(outcome, Score) and same_starts and len(earlier.rewards) == len(outcome.rewards):
            lead = _Estimate.of(outcome.lead_over(Score(earlier.rewards)))
            return self._verdict("baseline", then.mean, now.mean, lead.error, lead.samples - 1)
        # A small sample may lack a rare reward, which misleads Welch's error, or have one, which misleads
        # the pooled one.
        variance = sum(each.error**2 * each.samples**2 for each in (now, then)) / (now.samples + then.samples)
        pooled = math.sqrt(variance * (1 / now.samples + 1 / then.samples))
        error = max(pooled, math.hypot(now.error, then.error))
        return self._verdict("baseline", then.mean, now.mean, error, min(now.samples, then.samples) - 1)

    def _verdict(
        self, against: str, mark: float, mean: float, error: float, freedom: int, skew: float = 0.0
    ) -> Verdict:
        """A sample with too few of a rare win has too small an error, so skew widens it (Cornish-Fisher)."""
        quantile = student_quantile(freedom, self._confidence)
        luck = (quantile + max(skew, 0) * (2 * quantile**2 + 1) / 6) * error
        return Verdict(against, mark, mark - mean, max(luck, _ROUNDING * abs(mark)))

    def _baseline_for(self, setting: Mapping[str, float]) -> _Earlier:
        """A single result serves for every setting."""
        given = self._options.parameters | dict(setting)
        for earlier in self._earlier:
            if earlier.parameters.items() <= given.items():
                return earlier
        wanted = " ".join(f"--set {name}={value:g}" for name, value in given.items()) or "no --set"
        raise DojoError(f"{self._options.baseline} has scores for several values, and none for {wanted}.")


def _read_baseline(path: Path, options: EvaluationOptions) -> list[_Earlier]:
    try:
        content = json.loads(path.read_bytes())  # which takes the UTF-16 of PowerShell's > too
        results = [_one_result(each) for each in content.get("scan", [content])]
        first = results[0]
    except OSError as error:
        raise DojoError(f"Cannot read the baseline {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DojoError(
            f"{path} is not what `eval --json` prints for one model and two or more episodes."
        ) from None
    if bool(first.rewards) == bool(options.opponent):
        raise DojoError(f"{path} was played with{'out' * bool(first.rewards)} --opponent, so do the same.")
    if GROUP_REWARD in first.stats and not first.includes_group_reward:
        raise DojoError(f"The rewards in {path} leave out the group's, which now count. Make it again.")
    for flag in ("deterministic", "epsilon", "opponent"):
        if getattr(first, flag) != getattr(options, flag):
            log.warning(f"{path} was played with another --{flag}, which may change the score by itself.")
    return results


def _one_result(content: dict[str, Any]) -> _Earlier:
    (own,) = content.get("ranking", [{}])
    result = _Earlier.model_validate(content | own)
    count = len(result.rewards) or result.wins + result.draws + result.losses
    if count < 2 or not result.confidence_interval:
        raise ValueError
    return result
