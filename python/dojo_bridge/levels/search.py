"""Finding the handicap at which a model scores a target, from noisy scores."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dojo_bridge.levels.graph import Handicap
from dojo_bridge.levels.measuring import ERROR_POINTS, FIRST_BATCH, Bench, Sample
from dojo_bridge.model_check.model import Model

_HALVINGS = 4
_MOST_PROBES = 80  # for one target. Only a game without chance takes many, and each of those is short.
_NEAR_POINTS = 12  # from the target, within which a probe's episodes count towards its precision
_CORRECTED_POINTS = 4  # from the target, beyond which a finished level is calibrated once more
_MISFIT = 0.15  # of a logistic curve, in points for each point away from the target
_FLOOR, _HEIGHT = -10, 120  # of that curve
_ROOTS = np.linspace(0, 1, 601)[:, None, None]
_WIDTHS = np.geomspace(0.004, 0.4, 12)[:, None]
# From the liveliest style to the calmest: the decisions of a lapse, and the gain at full weakness.
_STYLES = ((4, 0.6), (10, 0.2), (30, 0.04), (100, 0.005), (500, 0.001))


def handicap_at(weakness: float, style: int, has_branches: bool, seed: int = 0) -> Handicap:
    """From the model itself at 0 to a bot that is always wrong at 1, which is below random play.

    Lapses come first, on a logarithmic scale, since one in thousands of decisions is fatal in some games and
    one in two harmless in others. Mistakes join in later, for games in which being slow costs too little.
    """
    decisions, gain = _STYLES[style]
    return Handicap(
        lapse_chance=min(math.expm1(15 * weakness) / 10_000, 1),
        lapse_decisions=decisions if has_branches else _STYLES[0][0],  # a lower gain is the gentler cure
        mistake_chance=max(2 * weakness - 1, 0),
        gain=gain**weakness,
        seed=seed,
    )


class Scale(NamedTuple):
    """Points: 0 is random play's score, and 100 the model's."""

    random: Sample
    model: Sample
    even: bool  # the model played itself

    @property
    def top(self) -> float:
        return 0.5 if self.even else self.model.mean

    @property
    def point(self) -> float:
        """Its size, as a score."""
        return (self.top - self.random.mean) / 100

    def points(self, sample: Sample) -> float:
        return (sample.mean - self.random.mean) / self.point

    def error_at(self, share: float) -> float:
        """The standard error of the score that lies this share of the way up."""
        return math.hypot((1 - share) * self.random.error, 0 if self.even else share * self.model.error)

    @property
    def rises(self) -> bool:
        """Whether the model beats random play by more than luck."""
        return 100 * self.point > 3 * math.hypot(self.error_at(0), self.error_at(1))


class _Probe(NamedTuple):
    weakness: float
    handicap: Handicap
    sample: Sample


class Search:
    """For one kind of outputs. Each target gains from the probes of those before it."""

    def __init__(
        self, bench: Bench, scale: Scale, model: Model, play: Callable[[Handicap, int], Sample]
    ) -> None:
        """`play` scores a handicap on so many new episodes."""
        self._bench, self._scale, self._play = bench, scale, play
        self._continuous_size, self._has_branches = model.continuous_size, bool(model.branches)
        self._style, self._weakness = 0, 0.0
        self._probes: list[_Probe] = []

    def find(self, target: float) -> Handicap:
        """In the liveliest style that changes its action no more often than the model does."""
        if target == 100:
            return handicap_at(0, 0, self._has_branches)
        while (found := self._close_in(target)) is None:
            self._style += 1
            self._probes.clear()
        return found

    def correct(self, target: float, found: Handicap, sample: Sample) -> Handicap | None:
        """A better handicap, if new episodes of the one just found lie well off the target. It plays none."""
        probe = _Probe(self._weakness, found, sample)
        doubt = max(_CORRECTED_POINTS, 2 * sample.error / self._scale.point)
        if target == 100 or not sample.deviation or self._miss(probe, target) <= doubt:
            return None
        self._probes.append(probe)
        return handicap_at(self._fit(target)[0], self._style, self._has_branches)

    def _close_in(self, target: float) -> Handicap | None:
        """Plays ever larger batches where a fitted curve meets the target. None if the bot twitches there."""
        first, batch = len(self._probes), FIRST_BATCH
        if not first:
            self._halve(target)
        for count in range(_MOST_PROBES):
            weakness, near = self._fit(target)
            repeats = not any(probe.sample.deviation for probe in self._probes)
            if repeats:  # with no chance, the score jumps about with the draws, so try until one fits
                closest = min(self._probes, key=lambda probe: self._miss(probe, target))
                near = [closest] if self._miss(closest, target) <= ERROR_POINTS else []
            if near and self._twitches(near) and self._style < len(_STYLES) - 1:
                return None
            room = self._bench.room(*(probe.sample for probe in self._probes[first:]))
            missing = self._missing_episodes(near, target) if count else FIRST_BATCH
            if (near if repeats else missing <= 0) or (count and not room):
                break
            if repeats:
                self._probe(weakness, 2, seed=len(self._probes))
            else:
                self._probe(weakness, min(batch, max(missing + missing // 8, FIRST_BATCH), room or batch))
                batch *= 2
        self._weakness = weakness
        return closest.handicap if repeats else handicap_at(weakness, self._style, self._has_branches)

    def _halve(self, target: float) -> None:
        weakness = 0.5
        for depth in range(_HALVINGS):
            too_strong = self._scale.points(self._probe(weakness, FIRST_BATCH)) > target
            weakness += (0.25 if too_strong else -0.25) / 2**depth

    def _probe(self, weakness: float, episodes: int, seed: int = 0) -> Sample:
        handicap = handicap_at(weakness, self._style, self._has_branches, seed)
        self._probes.append(_Probe(weakness, handicap, self._play(handicap, episodes)))
        return self._probes[-1].sample

    def _miss(self, probe: _Probe, target: float) -> float:
        return abs(self._scale.points(probe.sample) - target)

    def _fit(self, target: float) -> tuple[float, list[_Probe]]:
        """The weakness that meets the target, and the probes near it.

        It is the mean over logistic curves, each weighed by how well it explains the probes.
        """
        probes, scale = self._probes, self._scale
        points = np.clip([scale.points(probe.sample) for probe in probes], _FLOOR, _FLOOR + _HEIGHT)
        counts = np.array([len(probe.sample.values) for probe in probes])
        deviations = np.array([probe.sample.deviation for probe in probes]) / scale.point
        typical = np.average(deviations**2, weights=counts) or _NEAR_POINTS**2
        variances = np.maximum(deviations**2, typical) / counts + (_MISFIT * (points - target)) ** 2 + 0.25
        odds = (target - _FLOOR) / (_FLOOR + _HEIGHT - target)
        beyond = (np.array([probe.weakness for probe in probes]) - _ROOTS) / _WIDTHS
        curves = _FLOOR + _HEIGHT * odds / (odds + np.exp(beyond))
        misfits = ((curves - points) ** 2 / variances).sum(axis=2, keepdims=True)
        weights = np.exp((misfits.min() - misfits) / 2)
        weights /= weights.sum()
        fitted = (weights * curves).sum(axis=(0, 1))
        near = [probe for probe, at in zip(probes, fitted, strict=True) if abs(at - target) < _NEAR_POINTS]
        return float((weights * _ROOTS).sum()), near

    def _missing_episodes(self, near: list[_Probe], target: float) -> int:
        """Until the probes near the target are precise together, and the last one agrees with it."""
        last, point = self._probes[-1], self._scale.point
        if not near:
            return self._bench.most_episodes
        episodes = np.array([probe.sample.episodes for probe in near])
        variance = np.average([probe.sample.error**2 for probe in near] * episodes, weights=episodes)
        missing = math.ceil(variance / (ERROR_POINTS * point) ** 2 - episodes.sum())
        agrees = self._miss(last, target) <= max(ERROR_POINTS, 2 * last.sample.error / point)
        return missing if agrees else max(missing, 2 * FIRST_BATCH)

    def _twitches(self, probes: list[_Probe]) -> bool:
        """Whether their actions change more often than the model's, or continuous ones move further."""

        def restlessness(sample: Sample) -> list[float]:
            moved = sample.changes.distances[: self._continuous_size]
            return [sample.changes.share, moved.sum() / max(self._continuous_size, 1)]

        if not any(weights := [probe.sample.watched_decisions for probe in probes]):
            return False
        found = np.average([restlessness(probe.sample) for probe in probes], axis=0, weights=weights)
        return bool((found > np.add(restlessness(self._scale.model), [0, 0.005])).any())
