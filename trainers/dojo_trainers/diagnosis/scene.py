"""The faults that show in what a scene sends, whoever plays it."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from dojo_trainers.core.text import listed
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.survey import SHORT_EPISODE, SensorSurvey, Survey

FEWEST_STEPS = 2000  # before it means anything that something has not happened
ENOUGH_STEPS = 20_000  # to have seen what a scene does by chance
FEWEST_EPISODES = 20
LARGE = 100.0
SMALL_REWARD = 1e-3
LONG_EPISODE = 1000  # decisions: a Max Step of 5,000 at Unity's usual Decision Period
ENDLESS_EPISODE = 5000  # the same at a period of 1
FAINT_DISCOUNT = 0.01


@dataclass(frozen=True)
class Circumstances:
    """What decides whether a fact of the scene is a fault. The defaults are those of an empty config."""

    gamma: float = 0.99
    strength: float = 1.0
    reward_clip: float | None = None
    scale_rewards: bool = False
    normalize: bool = False
    tunable: bool = True  # the trainer takes `normalize` and the keys of its optimiser from the config
    embedded: Collection[int] = ()  # the sensors that are seen through a pretrained encoder
    other_signals: bool = False  # curiosity or demonstrations teach where the scene pays nothing
    more_lessons: bool = False  # may bring to life what is idle so far
    trained: bool = False  # a model that plays well from the start may always earn the same
    played_enough: bool = True  # for what has not happened to count
    stalled: bool = True  # the reward has had time to rise, and has not


def scene_findings(survey: Survey, longest_under_way: int, case: Circumstances) -> list[Finding]:
    """`longest_under_way` is in decisions."""
    if not survey.steps:
        return []
    findings = [*_huge_inputs(survey, case), *_huge_rewards(survey, case)]
    if case.played_enough and survey.steps >= FEWEST_STEPS:
        findings += _episodes(survey, longest_under_way, case)
        findings += _rewards(survey, case)
        if not case.more_lessons:
            findings += [*_constant_inputs(survey, case), *_duplicate_inputs(survey), *_masked(survey)]
    return findings


def reward_delay(survey: Survey) -> int:
    """The shortest episode, where all that sets episodes apart comes at their end. Otherwise 0."""
    totals, lengths, early = survey.totals, survey.lengths, survey.early_rewards
    if survey.episodes < FEWEST_EPISODES or totals.constant or not early.constant:
        return 0
    # Where a cost for each step makes most of the difference, better play also shortens the wait.
    by_length = early.largest * (lengths.high - lengths.low)
    return int(lengths.low) if by_length < 2 / 3 * (totals.high - totals.low) else 0


def gamma_for(delay: int) -> float:
    """With one significant digit in its distance from 1."""
    return round(1 - float(f"{1 / delay:.0e}"), 10)


def scale_for(reward: float) -> float:
    """The power of ten that brings a reward of this size near 1."""
    return 10.0 ** -round(math.log10(reward))


def _huge_inputs(survey: Survey, case: Circumstances) -> Iterator[Finding]:
    for place, each in enumerate(survey.sensors):
        if place in case.embedded or (case.normalize and each.is_vector):
            continue
        sizes = np.maximum(-each.low, each.high)
        if sizes[index := int(sizes.argmax())] > LARGE:
            value = each.high[index] if each.high[index] == sizes[index] else each.low[index]
            where = ", ".join(map(str, np.unravel_index(index, each.sensor.shape)))
            cure = "Scale it in the scene, as normalize leaves images and buffer sensors alone."
            if not case.tunable:
                cure = "Scale it in the scene."
            elif each.is_vector:
                cure = "Set normalize: true under network_settings, or scale it in the scene."
            yield Finding(
                "huge-input",
                f"Sensor {each.sensor} sends {value:,.6g} at index {where}. Networks learn poorly from "
                "inputs far above 1.",
                cure,
                each.sensor.name,
            )


def _constant_inputs(survey: Survey, case: Circumstances) -> Iterator[Finding]:
    for place, each in enumerate(survey.sensors):
        constant, sensor = np.flatnonzero(each.constant), each.sensor
        # Of a vector of flags, such as a one-hot cell, exploration may have reached only a few.
        mostly = each.graded.any() and place not in case.embedded and 2 * len(constant) > len(each.low)
        if len(constant) == len(each.low):
            problem = f"Sensor {sensor} has not changed in {survey.steps:,} steps."
        elif mostly and not _may_be_rays(each):  # most rays never meet most tags
            problem = (
                f"{len(constant)} values of sensor {sensor} have not changed in {survey.steps:,} steps: "
                f"those at {listed(constant.tolist())}."
            )
        else:
            continue
        yield Finding("constant-input", problem, _cure_for_constant(each), sensor.name)


def _is_named_rays(survey: SensorSurvey) -> bool:
    return "Ray" in survey.sensor.name


def _may_be_rays(survey: SensorSurvey) -> bool:
    """Under any name, rays give flags and distances from 0 to 1."""
    flags = ~survey.graded & (survey.low == 0) & (survey.high == 1)
    return _is_named_rays(survey) or bool(flags.any() and survey.low.min() >= 0 and survey.high.max() <= 1)


def _cure_for_constant(survey: SensorSurvey) -> str:
    if _is_named_rays(survey):
        return "Check its Ray Length, Ray Layer Mask and vertical offsets, and that things have colliders."
    if survey.sensor.visual:
        return "Check what its camera looks at. Under --no-graphics, cameras see nothing."
    if survey.sensor.entities:
        return "Call AppendObservation at each decision, or remove the sensor."
    return "Check that the scene writes them at each decision, and that Space Size is not too large."


def _duplicate_inputs(survey: Survey) -> Iterator[Finding]:
    for first, second in ((survey.sensors[i], survey.sensors[j]) for i, j in survey.equal_sensors):
        if not first.constant.all():
            yield Finding(
                "duplicate-input",
                f"The sensors {first.sensor} and {second.sensor} always send the same.",
                "Point one of them at what was meant, or remove it.",
                f"{first.sensor.name} and {second.sensor.name}",
            )
    for each in survey.sensors:
        if repeats := each.repeats():
            pairs = listed([f"{copy} equals {original}" for original, copy in repeats])
            yield Finding(
                "duplicate-input",
                f"Sensor {each.sensor} holds the same value twice: at every step, index {pairs}.",
                "Look for a copied line that should observe something else.",
                each.sensor.name,
            )


def _masked(survey: Survey) -> Iterator[Finding]:
    branches = np.split(survey.ever_allowed, list(accumulate(survey.spec.branches))[:-1])
    for branch, allowed in enumerate(branches):
        if never := np.flatnonzero(~allowed).tolist():
            actions = f"Action {never[0]}" if len(never) == 1 else f"Each of the actions {listed(never)}"
            yield Finding(
                "masked-action",
                f"{actions} of branch {branch} has been masked in all {survey.steps:,} steps.",
                "Check WriteDiscreteActionMask: SetActionEnabled takes false to forbid an action.",
                str(branch),
            )


def _episodes(survey: Survey, longest_under_way: int, case: Circumstances) -> Iterator[Finding]:
    if not survey.episodes and longest_under_way > (LONG_EPISODE if case.stalled else ENDLESS_EPISODE):
        yield Finding(
            "endless-episodes",
            f"No episode has ended, and one has lasted {longest_under_way:,} decisions.",
            "Set the agent's Max Step, or call EndEpisode, so that a stuck agent gets a new start.",
        )
    if _end_at_once(survey) and case.stalled:
        yield Finding(
            "instant-episodes",
            f"{survey.short_episodes / survey.episodes:.0%} of {survey.episodes:,} episodes ended within "
            f"{SHORT_EPISODE} decisions.",
            "Unless the game is that short, check that OnEpisodeBegin undoes whatever ends an episode, "
            "and that Max Step is well above the Decision Period.",
        )


def _end_at_once(survey: Survey) -> bool:
    return survey.episodes >= FEWEST_EPISODES and survey.short_episodes >= 0.9 * survey.episodes


def _huge_rewards(survey: Survey, case: Circumstances) -> Iterator[Finding]:
    largest = survey.rewards.largest
    if not case.scale_rewards and min(largest * abs(case.strength), case.reward_clip or math.inf) > LARGE:
        yield Finding(
            "huge-reward",
            f"A reward has the size {largest:,.6g}. Critics learn poorly from rewards far above 1.",
            f"Scale the rewards in the scene, or set the extrinsic strength to {scale_for(largest):g}.",
        )


def _rewards(survey: Survey, case: Circumstances) -> Iterator[Finding]:
    if case.other_signals or _end_at_once(survey):
        return
    largest, delay = survey.rewards.largest, reward_delay(survey)
    out_of_reach = (
        "If the goal is too hard to reach by chance, reward progress towards it, start from an easier "
        "lesson, or add curiosity or demonstrations."
    )
    if not largest:
        yield Finding(
            "no-reward",
            f"Every reward in {survey.steps:,} steps has been 0.",
            f"Check that AddReward or SetReward is reached. {out_of_reach}",
        )
    elif survey.episodes >= FEWEST_EPISODES and survey.totals.constant and not case.trained:
        yield Finding(
            "same-reward",
            f"All {survey.episodes:,} episodes have earned {survey.totals.moments.mean:.4g}, so no way of "
            "playing looks better than another.",
            f"Check that the reward depends on what the agent does. {out_of_reach}",
        )
    elif case.stalled and not case.scale_rewards and 0 < largest * abs(case.strength) < SMALL_REWARD:
        yield Finding(
            "tiny-reward",
            f"The largest reward has the size {largest:.3g}, which is lost in a critic's own errors.",
            f"Scale the rewards in the scene, or set the extrinsic strength to {scale_for(largest):g}.",
        )
    if case.stalled and delay and case.gamma**delay < FAINT_DISCOUNT:
        yield Finding(
            "short-gamma",
            f"An episode's outcome is paid only at its end, after {delay:,} decisions or more. At gamma "
            f"{case.gamma:g}, the first decision gets {case.gamma**delay:.1g} of it.",
            f"Raise gamma to {gamma_for(delay):g}, lengthen the Decision Period, or reward progress.",
        )
