"""What a model looks at, by permutation importance (Breiman 2001).

A part of each observation is swapped for the same part of another, and the model decides again, with the
same random draws. How far its actions move is given as a share of how far they move if all is swapped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import SMALLEST_CHANGE
from dojo_bridge.explanation.habits import stack_actions, stack_masks
from dojo_bridge.explanation.parts import Kind, parts_of
from dojo_bridge.model_check.model import Model, as_floats
from dojo_sims.game import Sensor

IGNORED = 0.03  # the dependence under which a part is ignored, in the decisions where the swap altered it
MOST_DECISIONS = 2048
FEWEST_DECISIONS = 48
REPLAYED_STEPS = 200  # of each episode of a model with memory
_MOST_BYTES = 32_000_000
_MOST_WORK = 10**11  # multiplications, for all swaps together
_WORK_OF_A_VALUE = 50  # what copying one is worth in multiplications

# "rare" is a part that changed too seldom to tell.
Verdict = Literal["used", "ignored", "rare", "constant"]


@dataclass(frozen=True)
class PartUse:
    kind: Kind
    name: str
    dependence: float
    verdict: Verdict
    low: float
    high: float


@dataclass(frozen=True)
class SensorUse:
    name: str
    shape: tuple[int, ...]
    dependence: float
    verdict: Verdict
    parts: list[PartUse]


@dataclass(frozen=True)
class Senses:
    decisions: int  # that were tested
    reaction: float  # how far all actions together move if all is swapped. A branch that changes counts 1
    off_best_share: float | None  # of sampled decisions, if the model also has a deterministic output
    memory: float | None  # the dependence on it
    sensors: list[SensorUse]


class DecisionSample:
    """A watcher that keeps a fair sample of the decisions, and the range of every observed value.

    For a model with memory it keeps the beginnings of episodes, as what is seen now may matter later.
    """

    def __init__(self, remembers: bool, seed: int) -> None:
        self.lows: list[np.ndarray] = []
        self.highs: list[np.ndarray] = []
        self._remembers = remembers
        self._random = np.random.default_rng([seed, 2])
        self._kept: dict[int, list[Moment]] = {}  # by episode, or else alone in a slot
        self._seen = self._room = 0

    def __call__(self, moment: Moment) -> None:
        if moment.ended:
            return
        if not self._seen:
            self.lows, self.highs = _copy(moment).observations, _copy(moment).observations
            size = sum(observation.nbytes for observation in moment.observations)
            self._room = min(MOST_DECISIONS, max(_MOST_BYTES // max(size, 1), FEWEST_DECISIONS))
        for low, high, observation in zip(self.lows, self.highs, moment.observations, strict=True):
            np.fmin(low, observation, out=low)
            np.fmax(high, observation, out=high)
        self._seen += 1
        if not self._remembers:  # reservoir sampling
            slot = self._seen - 1 if self._seen <= self._room else int(self._random.random() * self._seen)
            if slot < self._room:
                self._kept[slot] = [_copy(moment)]
        elif moment.step < REPLAYED_STEPS and (not moment.step or moment.episode in self._kept):
            self._kept.setdefault(moment.episode, [])[moment.step :] = [_copy(moment)]
            if len(self._kept) > 1 and sum(map(len, self._kept.values())) > 2 * self._room:
                del self._kept[max(self._kept)]

    def sequences(self) -> list[list[Moment]]:
        """In a random order. Each begins with an empty memory."""
        return [self._kept[key] for key in self._random.permutation(list(self._kept))]


def _copy(moment: Moment) -> Moment:
    """A view would keep every agent's observation alive."""
    return moment._replace(observations=[observation.copy() for observation in moment.observations])


class Replay:
    """Has a model make kept decisions again."""

    def __init__(self, model: Model, sequences: Sequence[list[Moment]], most: int) -> None:
        places = [(number, step) for number, each in enumerate(sequences) for step in range(len(each))][:most]
        moments = [sequences[number][step] for number, step in places]
        self.observations = list(map(np.array, zip(*(each.observations for each in moments), strict=True)))
        self.played = np.hstack(stack_actions(moments))
        self._sequences, self._steps = np.array(places).T
        self._model, self._spec, self._masks = model, moments[0].spec, stack_masks(moments)

    def decide(self, observations: list[np.ndarray], deterministic: bool, forget: bool = False) -> np.ndarray:
        """[decisions, actions]"""
        (model := self._model).rewind()
        memory = np.zeros((self._sequences[-1] + 1, model.memory_size), np.float32)
        actions = np.zeros(self.played.shape)
        for step in range(self._steps.max() + 1):
            rows = np.flatnonzero(self._steps == step)
            continuous, discrete, memory[self._sequences[rows]] = model.act(
                [sensor[rows] for sensor in observations],
                self._masks[rows],
                None if forget else memory[self._sequences[rows]],
                deterministic=deterministic,
                branches=self._spec.branches,
            )
            actions[rows] = np.hstack([np.nan_to_num(continuous), discrete])
        return actions

    def distance(self, actions: np.ndarray, others: np.ndarray) -> float:
        """The mean of how far the continuous actions move, plus the number of branches that differ."""
        continuous, discrete = np.split(np.abs(actions - others), [self._spec.continuous_size], axis=1)
        return float(continuous.sum() + np.count_nonzero(discrete)) / len(actions)


def measure_senses(
    model: Model, sensors: Sequence[Sensor], sample: DecisionSample, multiplications: int, deterministic: bool
) -> Senses:
    sequences, random = sample.sequences(), np.random.default_rng(0)
    seen = zip(*(moment.observations for each in sequences for moment in each), strict=True)
    parts = [list(parts_of(sensor, np.array(rows))) for sensor, rows in zip(sensors, seen, strict=True)]
    work = multiplications + _WORK_OF_A_VALUE * sum(sensor.size for sensor in sensors)
    fewest = 2 * REPLAYED_STEPS if model.memory_size else FEWEST_DECISIONS
    replay = Replay(model, sequences, max(_MOST_WORK // (work * sum(map(len, parts))), fewest))
    own, count = replay.observations, len(replay.played)
    usual = replay.decide(own, deterministic)
    order = random.permutation(count)
    donors = [observations[order] for observations in own]
    reaction = replay.distance(usual, replay.decide(donors, deterministic))

    # Each of n inputs that matter alike has a dependence of about 1 / sqrt(n), and none of them is ignored.
    limit = min(IGNORED, 0.25 / math.sqrt(sum(map(len, parts))))

    def share(actions: np.ndarray) -> float:
        return min(replay.distance(usual, actions) / reaction, 1.0) if reaction else 0.0

    def judge(index: int, swapped: np.ndarray, varies: np.bool_) -> tuple[float, Verdict]:
        altered = (swapped != own[index]).reshape(count, -1).any(axis=1).sum()
        if not (varies and altered):
            return 0.0, "rare" if varies else "constant"
        dependence = share(replay.decide([*own[:index], swapped, *own[index + 1 :]], deterministic))
        if dependence * count + 1 < limit * altered:  # even if one more decision had changed
            return dependence, "ignored"
        return dependence, "used" if dependence else "rare"

    uses = []
    for index, sensor in enumerate(sensors):
        low, high = (_newest(sensor, as_floats(each[index])) for each in (sample.lows, sample.highs))
        donor = _other_entities(own[index], random) if sensor.entities else donors[index]
        part_uses = []
        for kind, name, mask in parts[index]:
            lows, highs = (each[np.broadcast_to(mask, sensor.shape)] for each in (low, high))
            judged = judge(index, np.where(mask, donor, own[index]), (lows < highs).any())
            part_uses.append(PartUse(kind, name, *judged, *np.nan_to_num([lows.min(), highs.max()]).tolist()))
        judged = judge(index, donors[index], (low < high).any())
        uses.append(SensorUse(sensor.name, sensor.shape, *judged, part_uses))

    off_best = None
    if not deterministic and {*model.action_outputs(deterministic=True)} <= {None, *model.outputs}:
        gaps = np.abs(replay.played - replay.decide(own, deterministic=True))
        off_best = float((gaps > SMALLEST_CHANGE).any(axis=1).mean())
    memory = share(replay.decide(own, deterministic, forget=True)) if model.memory_size else None
    return Senses(count, reaction, off_best, memory, uses)


def _newest(sensor: Sensor, values: np.ndarray) -> np.ndarray:
    """With the newest frame in the place of each, as the older ones are zeros when an episode begins."""
    return np.concatenate(np.split(values, sensor.stack_depth)[-1:] * sensor.stack_depth)


def _other_entities(buffers: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffles the entities of a buffer sensor among the rows that are in use."""
    present, shuffled = buffers.any(axis=2), buffers.copy()
    shuffled[present] = random.permutation(buffers[present])
    return shuffled
