"""What `doctor` prints."""

from collections.abc import Mapping, Sequence

from dojo_bridge.doctor.diagnosis import list_findings
from dojo_bridge.doctor.random_play import PlayedBehavior
from dojo_trainers.core.text import counted, printable
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.scene import FEWEST_STEPS
from dojo_trainers.diagnosis.survey import SensorSurvey, Spread


def describe_behavior(behavior: PlayedBehavior) -> str:
    survey = behavior.survey
    agents = counted(behavior.most_agents, "agent") + " in groups" * behavior.in_groups
    teams = f" on {len(behavior.teams)} teams" * (len(behavior.teams) > 1)
    rows = [
        *(("Sensor", _sensor(sensor)) for sensor in survey.sensors),
        ("Actions", survey.spec.describe_actions()),
        ("Rewards", _rewards(behavior)),
        *_episodes(behavior),
    ]
    name = printable(behavior.spec.behavior)
    title = f"{name}: {agents}{teams}, {counted(survey.steps, 'step')} of random play"
    return "\n".join([title, *(f"  {label:<9} {text}" for label, text in rows)])


def describe_speed(steps_a_second: float | None) -> str:
    return "" if steps_a_second is None else f"The scene alone makes {steps_a_second:,.0f} steps a second."


def describe_findings(
    behaviors: Mapping[str, PlayedBehavior], findings: Mapping[str, Sequence[Finding]]
) -> str:
    too_short = [
        f"{printable(name)} made fewer than {FEWEST_STEPS:,} steps, so most checks were left out. "
        "Raise --seconds."
        for name, behavior in behaviors.items()
        if behavior.survey.steps < FEWEST_STEPS
    ]
    return "\n".join([list_findings(findings), *too_short])


def _sensor(survey: SensorSurvey) -> str:
    low, high, constant = float(survey.low.min()), float(survey.high.max()), int(survey.constant.sum())
    text = f"{survey.sensor}: {_range(low, high)}"
    if constant == len(survey.low):
        return f"{text}, and it never changed"
    return f"{text}, with {counted(constant, 'constant value')}" if constant and survey.is_vector else text


def _rewards(behavior: PlayedBehavior) -> str:
    paid = behavior.paid
    if not paid.moments.count:
        return "always 0"
    share = f"{100 * paid.moments.count / behavior.survey.steps:.3g}%"
    groups = ", the group's included" * behavior.in_groups
    return f"{_range(paid.low, paid.high)}, in {share} of the steps{groups}"


def _episodes(behavior: PlayedBehavior) -> list[tuple[str, str]]:
    survey = behavior.survey
    if not survey.episodes:
        return [("Episodes", f"none ended in {counted(behavior.longest_under_way, 'decision')}")]
    return [
        ("Episodes", f"{survey.episodes:,} ended, {behavior.cut_off_episodes:,} of them by a time limit"),
        ("Length", f"{_spread(survey.lengths)} decisions"),
        ("Earned", f"{_spread(survey.totals)} in an episode"),
    ]


def _spread(spread: Spread) -> str:
    mean = _number(spread.moments.mean)
    return f"always {mean}" if spread.constant else f"{mean} ({_range(spread.low, spread.high)})"


def _range(low: float, high: float) -> str:
    rounding = 1e-6 * max(abs(low), abs(high))  # what a sum in float32 leaves of 0
    low, high = (0.0 if abs(end) < rounding else end for end in (low, high))
    return _number(low) if low == high else f"{_number(low)} to {_number(high)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"  # the sum turns -0 into 0
