"""The few facts about a model that a developer can act on, the most pressing first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dojo_bridge.evaluation.score import Score
from dojo_bridge.explanation.dependence import REPLAYED_STEPS, PartUse, Senses, SensorUse, Verdict
from dojo_bridge.explanation.habits import Habits
from dojo_bridge.explanation.timelines import ENDINGS, EndingGroup
from dojo_trainers.core.text import listed

_BLIND = 0.02  # as a `reaction`
_DOMINANT = 0.8  # the share of one choice among three or more
_STUCK = 0.97  # the same among two
_UNUSED = 0.002  # of the decisions in which a choice was allowed
_OFTEN = 0.5  # of the decisions
_ENOUGH = 100  # decisions, before a habit is worth a word
_LEADING = 0.05  # the least dependence of a main input


@dataclass(frozen=True)
class Remark:
    key: str
    heading: str
    advice: str


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 6) + 0:.4g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0.0005 < share < 0.01 or 0.99 < share < 0.9995 else f"{share:.0%}"


def on_endings(score: Score, endings: Sequence[EndingGroup], teams: int) -> Iterator[Remark]:
    if not any(score.rewards):
        yield Remark(
            "no_reward",
            "It earned nothing in any episode.",
            "Check that the reward can be reached, and reward a step on the way to it.",
        )
    best, commonest = max(group.mean_reward for group in endings), endings[0]
    costliest = max(endings, key=lambda group: group.share * (best - group.mean_reward))
    if costliest.mean_reward < best and teams == 1:  # with teams, someone has to lose
        others = (score.mean - costliest.share * costliest.mean_reward) / (1 - costliest.share)
        advice = (
            f"They earned {number(costliest.mean_reward)} in {costliest.mean_length:,.0f} decisions on "
            f"average, and the others {number(others)}. Look at the timeline of the worst episode."
        )
        yield Remark("bad_ending", _ended(costliest), advice)
    elif commonest.ending in ("timed_out", "cut_off"):
        advice = (
            "That is right if its task is to last. If not, it misses its goal, or EndEpisode is never called."
        )
        yield Remark("timed_out", _ended(commonest), advice)


def _ended(group: EndingGroup) -> str:
    return f"{percent(group.share)} of its episodes {ENDINGS[group.ending]}."


def on_actions(habits: Habits, senses: Senses) -> Iterator[Remark]:
    if habits.decisions < _ENOUGH:
        return
    dominant, unused, masked = [], [], []
    for branch in (branch for branch in habits.branches if len(branch.shares) > 1):
        for choice, (share, allowed) in enumerate(zip(branch.shares, branch.allowed, strict=True)):
            name, limit = f"choice {choice} of {branch.name}", _DOMINANT if len(branch.shares) > 2 else _STUCK
            if share >= limit and sum(branch.allowed) >= 1.5:  # else the masks leave it little else
                dominant.append(f"{name} in {share:.0%} of its decisions")
            elif not allowed:
                masked.append(name)
            elif share < _UNUSED * allowed and max(branch.shares) < limit:
                unused.append(name)
    if dominant:
        yield Remark(
            "dominant_action",
            f"It takes {listed(dominant)}.",
            "Look that up in OnActionReceived. If it looks wrong in the game, give it a small cost, or "
            "reward what you want to see.",
        )
    if saturated := [each for each in habits.continuous if each.saturation >= _OFTEN]:
        names = [f"{each.name} at its limit in {each.saturation:.0%} of its decisions" for each in saturated]
        yield Remark(
            "saturated_action",
            f"It holds {listed(names)}.",
            "It may want more force than your script gives. If it should be gentle, charge for large "
            "actions.",
        )
    changes = [(each.change_share, each.name) for each in habits.continuous]
    share, name = max(changes + [(each.change_share, each.name) for each in habits.branches])
    if share >= _OFTEN:
        cure = "train with hyperparameters.smoothness, or charge for changes."
        if (senses.off_best_share or 0) >= _OFTEN / 2:
            cure = (
                f"try --deterministic, as sampling takes {senses.off_best_share:.0%} of its decisions away "
                "from its best action. If the score holds, tick Deterministic Inference."
            )
        heading = f"It changes {name} in {share:.0%} of its decisions."
        yield Remark("twitching", heading, f"If that looks like twitching, {cure}")
    if unused:
        advice = "If it should, check what your script does for it. If not, remove it."
        yield Remark("unused_action", f"It hardly ever takes {listed(unused)}.", advice)
    if masked:
        heading = f"A mask always forbade {listed(masked)}."
        yield Remark("masked_action", heading, "Check WriteDiscreteActionMask.")


def on_senses(senses: Senses) -> Iterator[Remark]:
    if senses.decisions < _ENOUGH / 4:
        return
    if constant := _with_verdict(senses, "constant"):
        yield Remark(
            "constant_input",
            f"Nothing ever changed in {listed(constant)}.",
            "If it should have, check CollectObservations for a value; the objects' tags, their colliders "
            "and the Ray Layer Mask for a ray; and that graphics are on for a camera.",
        )
    early = "" if senses.memory is None else f" in the first {REPLAYED_STEPS} decisions of an episode"
    if senses.reaction < _BLIND:
        yield Remark(
            "blind",
            "It hardly reacts to what it sees.",
            f"Swapping all observations for others left nearly every action as it was{early}. Train it for "
            "longer, and check that the observations tell good actions from bad ones.",
        )
        return
    if ignored := _with_verdict(senses, "ignored"):
        yield Remark(
            "ignored_input",
            f"It ignores {listed(ignored)}.",
            f"Other values there left its actions nearly as they were{early}. If that should matter, check "
            "its scale and that a reward depends on it. If not, remove it and train again.",
        )
    if senses.memory is not None and senses.memory < _BLIND:
        advice = f"It acts the same without it{early}. A model with no memory trains and runs faster."
        yield Remark("unused_memory", "It does not use its memory.", advice)
    named = [
        (part.dependence, _name(senses, sensor, part))
        for sensor in senses.sensors
        for part in sensor.parts
        if part.kind in ("value", "ray", "tag")
    ]
    named += [(sensor.dependence, sensor.name) for sensor in senses.sensors if len(sensor.shape) == 3]
    leading = [name for share, name in sorted(named, reverse=True)[:3] if share > _LEADING]
    if leading and len(named) > 1:
        advice = "If you change their meaning or scale in your game, train the model again."
        yield Remark("main_inputs", f"It depends most on {listed(leading)}.", advice)


def _with_verdict(senses: Senses, verdict: Verdict) -> list[str]:
    """Whole sensors, and parts of the others. Sensors and tags come first."""
    names = [sensor.name for sensor in senses.sensors if sensor.verdict == verdict]
    for kind in "tag", "value", "ray", "frame", "channel":
        for sensor in (sensor for sensor in senses.sensors if sensor.verdict != verdict):
            found = [part for part in sensor.parts if (part.kind, part.verdict) == (kind, verdict)]
            names += [_name(senses, sensor, part) for part in found]
    return names


def _name(senses: Senses, sensor: SensorUse, part: PartUse) -> str:
    """With its sensor's name, if another has parts of this kind too."""
    alike = sum(any(each.kind == part.kind for each in other.parts) for other in senses.sensors)
    return part.name if alike == 1 else f"{part.name} of {sensor.name}"
