"""What a sweep was asked to do and what it has found: the content of sweep.json."""

from collections.abc import Mapping
from math import prod
from statistics import fmean, stdev
from typing import Any, Literal

import yaml
from pydantic import BaseModel

from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.evaluation.score import student_quantile
from dojo_trainers.config.keys import overridden
from dojo_trainers.results.layout import trial_id
from dojo_trainers.validation import Count, Number, PositiveCount, PositiveFraction, Settings

FORMAT_VERSION = 2
TRIALS_OWN = ("seed", "base_port")  # the settings of a scene that each trial chooses


class Choice(BaseModel):
    """A searched key's list of values."""

    options: list[Any]


class Span(BaseModel):
    """A searched key's range."""

    low: float
    high: float
    log: bool
    whole: bool


class EvaluationSettings(Settings):
    episodes: PositiveCount = 30
    deterministic: bool = False
    max_steps: PositiveCount | None = None
    parameters: dict[str, Number] = {}  # noqa: RUF012 (pydantic copies it)
    opponent: str | None = None


class EarlyStop(Settings):
    after_steps: Count
    after_candidates: PositiveCount = 4
    keep: PositiveFraction = 0.5


class Plan(BaseModel):
    config: dict[str, Any]
    behavior: str
    search: dict[str, Choice | Span]
    candidates: int
    seeds: list[int]
    scene: SceneOptions
    evaluation: EvaluationSettings
    stop_early: EarlyStop | None
    opponent_file: str | None = None  # its SHA-256, so that a resume notices another model at the same path

    def config_with(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return overridden(self.config, self.behavior, values)

    def config_file(self, values: Mapping[str, Any]) -> bytes:
        return yaml.safe_dump(self.config_with(values), sort_keys=False).encode()


def combinations(search: Mapping[str, Choice | Span]) -> float:
    """How many different candidates there are."""
    return prod(
        len(each.options) if isinstance(each, Choice) else each.high - each.low + 1 if each.whole else 1e300
        for each in search.values()
    )


class Trial(BaseModel):
    score: float | None = None
    error: str | None = None
    node: str = ""


class Candidate(BaseModel):
    number: int
    values: dict[str, Any]
    trials: dict[int, Trial] = {}  # those that have ended, by seed
    curve: dict[int, float] = {}  # the first seed's training reward, by step
    stopped_at: int | None = None

    @property
    def scores(self) -> dict[int, float]:
        return {seed: trial.score for seed, trial in self.trials.items() if trial.score is not None}

    @property
    def mean(self) -> float | None:
        return fmean(self.scores.values()) if self.scores else None

    @property
    def standard_error(self) -> float | None:
        return stdev(self.scores.values()) / len(self.scores) ** 0.5 if len(self.scores) > 1 else None

    def leads(self, other: "Candidate") -> bool:
        """Whether its mean is the higher by more than the luck of seeds: Welch's test, at 95%."""
        own, others = (self.standard_error or 0) ** 2, (other.standard_error or 0) ** 2
        lead = fmean(self.scores.values()) - fmean(other.scores.values())
        if not own + others:
            return lead > 0
        freedom = (own + others) ** 2 / (own**2 + others**2) * (len(self.scores) - 1)
        return lead > student_quantile(freedom) * (own + others) ** 0.5

    def run_id(self, seed: int) -> str:
        return trial_id(self.number, seed)


class Sweep(BaseModel):
    version: int = FORMAT_VERSION
    plan: Plan
    candidates: list[Candidate] = []

    def state(self, candidate: Candidate) -> Literal["complete", "stopped", "failed", "unfinished"]:
        if len(candidate.scores) == len(self.plan.seeds):
            return "complete"
        if candidate.stopped_at is not None:
            return "stopped"
        return "failed" if len(candidate.trials) == len(self.plan.seeds) else "unfinished"

    @property
    def finished(self) -> bool:
        states = list(map(self.state, self.candidates))
        return len(states) == self.plan.candidates and "unfinished" not in states

    @property
    def ranking(self) -> list[Candidate]:
        """Only complete candidates: one lucky seed must not beat a mean over all of them."""
        complete = [candidate for candidate in self.candidates if self.state(candidate) == "complete"]
        return sorted(complete, key=lambda candidate: -fmean(candidate.scores.values()))

    @property
    def best(self) -> Candidate | None:
        return next(iter(self.ranking), None)

    @property
    def tied(self) -> list[Candidate]:
        """Those that the best does not lead. With one seed, only equal scores are known to be tied."""
        ranking = self.ranking
        return [candidate for candidate in ranking[1:] if not ranking[0].leads(candidate)]
