"""The sections that every run has: its curves and its settings."""

from collections.abc import Sequence

import numpy as np

from dojo_bridge.report.charts import Line, line_chart
from dojo_bridge.report.page import Gallery, Picture, Row, Section, Table
from dojo_bridge.report.runs import StoredRun

REWARD = "Environment/Cumulative Reward"
EPISODE_LENGTH = "Environment/Episode Length"
UNFINISHED = "Environment/Unfinished Episode"
SHOWN_OPEN = (UNFINISHED, "Evaluation/", "Losses/", "Self-play/", "Environment/Group", "Environment/Lesson")
ABSENT = "-"


def curves_section(runs: Sequence[StoredRun]) -> Section:
    """`runs` share a behavior."""
    header = ["Run", "Trainer", "Steps", "Wall time", "Steps a second", "Last reward", "Highest reward"]
    parts: list[str | Table | Gallery] = [Table(header, [_summary(run) for run in runs])]
    parts += filter(None, map(_episodes_under_way, runs))
    tags = sorted({tag for run in runs for tag in run.curves})
    if REWARD in tags:
        rewards = [_by_steps(runs, REWARD, "Reward against steps", large=True), _reward_by_time(runs)]
        parts.append(Gallery(rewards, large=True))
    else:
        parts.append("No episode had ended by the last summary, so there is no reward to show.")

    leading = [tag for tag in tags if tag == EPISODE_LENGTH] + [
        tag for tag in tags if tag.startswith(SHOWN_OPEN)
    ]
    others = [tag for tag in tags if tag not in (REWARD, *leading)]
    for group, folded in (leading, None), (others, "The other statistics"):
        if group:
            parts.append(Gallery([_by_steps(runs, tag, tag) for tag in group], folded=folded))
    return Section(f"{runs[0].behavior}: training", parts)


def settings_section(runs: Sequence[StoredRun]) -> Section:
    """A setting that only some trainers have is no difference, unless those that have it disagree."""
    differing: list[Row] = []
    others: list[Row] = []
    for key in dict.fromkeys(key for run in runs for key in run.settings):
        row = Row([key, *(run.settings.get(key, ABSENT) for run in runs)])
        values = {run.settings[key] for run in runs if key in run.settings}
        trainers_own = key.startswith("hyperparameters.")
        absent = any(run.settings and key not in run.settings for run in runs)
        (differing if len(values) > 1 or (absent and not trainers_own) else others).append(row)

    names = [run.name for run in runs]
    parts: list[str | Table | Gallery] = [
        f"{run.name} has no configuration.yaml." for run in runs if not run.settings
    ]
    if differing:
        parts.append(Table(["Settings that differ", *names], differing))
    if others:
        parts.append(
            Table(["Setting", *names], others, "The other settings" if differing else "All settings")
        )
    return Section(f"{runs[0].behavior}: settings", parts)


def _summary(run: StoredRun) -> Row:
    cells = [run.name, run.settings.get("trainer_type", ABSENT), *[ABSENT] * 5]
    if run.curves:
        steps = max(curve.steps[-1] for curve in run.curves.values())
        seconds = max(curve.seconds[-1] for curve in run.curves.values())
        unit, length = _time_unit(seconds)
        cells[2:5] = (
            f"{steps:,.0f}",
            f"{seconds / length:.1f} {unit}",
            f"{steps / seconds:,.0f}" if seconds else ABSENT,
        )
    if reward := run.curves.get(REWARD):
        peak = np.nan_to_num(reward.values, nan=-np.inf).argmax()
        cells[5:] = f"{reward.values[-1]:.3f}", f"{reward.values[peak]:.3f} at step {reward.steps[peak]:,.0f}"
    return Row(cells, run.colour)


def _episodes_under_way(run: StoredRun) -> str | None:
    """Where good play lasts longer, the episodes that have ended are the worse ones."""
    length, reward = (run.curves.get(f"{UNFINISHED} {name}") for name in ("Length", "Reward"))
    ended = run.curves.get(EPISODE_LENGTH)
    if not (length and reward) or (ended and ended.values[-1] >= length.values[-1]):
        return None
    return (
        f"{run.name}: at step {length.steps[-1]:,.0f} the episodes under way had earned "
        f"{reward.values[-1]:.3f} in {length.values[-1]:,.0f} decisions. They are longer than those that "
        "ended, so the last reward does not show how the model plays."
    )


def _by_steps(runs: Sequence[StoredRun], tag: str, caption: str, large: bool = False) -> Picture:
    lines = [Line(curve.steps, curve.values, run.colour) for run in runs if (curve := run.curves.get(tag))]
    return line_chart(caption, lines, "steps", large)


def _reward_by_time(runs: Sequence[StoredRun]) -> Picture:
    curves = [(curve, run.colour) for run in runs if (curve := run.curves.get(REWARD))]
    unit, length = _time_unit(max(curve.seconds[-1] for curve, _ in curves))
    lines = [Line(curve.seconds / length, curve.values, colour) for curve, colour in curves]
    return line_chart("Reward against wall time", lines, unit, large=True)


def _time_unit(seconds: float) -> tuple[str, int]:
    if seconds >= 3 * 3600:
        return "hours", 3600
    return ("minutes", 60) if seconds >= 3 * 60 else ("seconds", 1)
