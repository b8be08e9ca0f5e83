"""Which trial comes next, and which candidate is given up. Optuna decides both."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from dojo_bridge.sweep.record import Candidate, Choice, Span, Sweep, Trial, combinations

RANDOM_CANDIDATES = 8  # before the sampler starts to follow the scores


class Search:
    """The study lives in memory, and is rebuilt from the record at a resume."""

    def __init__(self, sweep: Sweep) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.sweep = sweep
        self._plan = plan = sweep.plan
        self._distributions = {key: _distribution(dimension) for key, dimension in plan.search.items()}
        seed = len(sweep.candidates)  # or a resume would draw the first candidates again
        self._guided = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_CANDIDATES, constant_liar=True, seed=seed
        )
        self._random = optuna.samplers.RandomSampler(seed)
        self._study = optuna.create_study(direction="maximize", sampler=self._guided, pruner=self._pruner())
        self._open: dict[int, optuna.Trial] = {}
        self._waiting: deque[tuple[Candidate, int]] = deque()
        for candidate in sweep.candidates:
            self._recall(candidate)

    def next_trial(self) -> tuple[Candidate, int] | None:
        """A candidate and a seed, or None once all have been handed out."""
        while self._waiting and self._waiting[0][0].stopped_at is not None:
            self._waiting.popleft()
        if not self._waiting and len(self.sweep.candidates) < self._plan.candidates:
            self._propose()
        return self._waiting.popleft() if self._waiting else None

    def retry(self, candidate: Candidate, seed: int) -> None:
        """Makes a trial that was lost the next."""
        self._waiting.appendleft((candidate, seed))

    def note_rewards(self, candidate: Candidate, seed: int, rewards: Mapping[int, float]) -> None:
        """A candidate is stopped where the training reward of its first seed falls behind."""
        study_trial = self._open.get(candidate.number)
        if seed != self._plan.seeds[0] or study_trial is None:
            return
        for step, reward in rewards.items():
            if step in candidate.curve:  # from before the trial was started again
                continue
            candidate.curve[step] = reward
            study_trial.report(reward, step)
            if study_trial.should_prune():
                candidate.stopped_at = step
                self._settle(candidate)
                return

    def note_end(self, candidate: Candidate, seed: int, trial: Trial) -> None:
        candidate.trials[seed] = trial
        self._settle(candidate)

    def _pruner(self) -> optuna.pruners.BasePruner:
        if (rule := self._plan.stop_early) is None:
            return optuna.pruners.NopPruner()
        return optuna.pruners.PercentilePruner(
            100 * rule.keep, n_startup_trials=rule.after_candidates, n_warmup_steps=rule.after_steps
        )

    def _propose(self) -> None:
        known = [candidate.values for candidate in self.sweep.candidates]
        if self._plan.candidates == combinations(self._plan.search):
            values = next(values for values in self._grid() if values not in known)
            study_trial = self._ask_for(values)
        else:
            study_trial = self._study.ask(self._distributions)
            while (values := self._values(study_trial.params)) in known:  # it would only repeat the same runs
                self._study.tell(study_trial, state=TrialState.FAIL)
                self._study.sampler = self._random
                study_trial = self._study.ask(self._distributions)
            self._study.sampler = self._guided
        candidate = Candidate(number=len(known) + 1, values=values)
        self.sweep.candidates.append(candidate)
        self._admit(candidate, study_trial)

    def _recall(self, candidate: Candidate) -> None:
        study_trial = self._ask_for(candidate.values)
        for step, reward in candidate.curve.items():
            study_trial.report(reward, step)
        if candidate.stopped_at is None:  # a failure's cause may have been mended since
            candidate.trials = {
                seed: trial for seed, trial in candidate.trials.items() if trial.error is None
            }
        self._admit(candidate, study_trial)
        self._settle(candidate)

    def _admit(self, candidate: Candidate, study_trial: optuna.Trial) -> None:
        self._open[candidate.number] = study_trial
        self._waiting += [(candidate, seed) for seed in self._plan.seeds if seed not in candidate.trials]

    def _settle(self, candidate: Candidate) -> None:
        state = self.sweep.state(candidate)
        if state == "unfinished" or (study_trial := self._open.pop(candidate.number, None)) is None:
            return
        if state == "complete":
            self._study.tell(study_trial, candidate.mean)
        else:
            self._study.tell(study_trial, state=TrialState.PRUNED if state == "stopped" else TrialState.FAIL)

    def _grid(self) -> Iterator[dict[str, Any]]:
        space = self._plan.search
        axes = [
            each.options if isinstance(each, Choice) else range(int(each.low), int(each.high) + 1)
            for each in space.values()
        ]
        return (dict(zip(space, values, strict=True)) for values in product(*axes))

    def _ask_for(self, values: Mapping[str, Any]) -> optuna.Trial:
        self._study.enqueue_trial(
            {
                key: each.options.index(values[key]) if isinstance(each, Choice) else values[key]
                for key, each in self._plan.search.items()
            }
        )
        return self._study.ask(self._distributions)

    def _values(self, drawn: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: each.options[drawn[key]] if isinstance(each, Choice) else drawn[key]
            for key, each in self._plan.search.items()
        }


def _distribution(dimension: Choice | Span) -> BaseDistribution:
    if isinstance(dimension, Choice):  # by place, since Optuna takes no list as an option
        return CategoricalDistribution(range(len(dimension.options)))
    if dimension.whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
