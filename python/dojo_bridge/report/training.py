"""The sections that every run has: its curves and its settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dojo_bridge.evaluation.score import Score
from dojo_bridge.report.charts import Line, Mark, line_chart
from dojo_bridge.report.page import Gallery, Part, Picture, Row, Section, Table
from dojo_bridge.report.privacy import shown_values
from dojo_bridge.report.runs import StoredRun
from dojo_bridge.report.scores import RunScore
from dojo_bridge.report.seeds import by_experiment, mean_line
from dojo_trainers.core import statistics
from dojo_trainers.core.statistics import EPISODE_LENGTH, GROUP_REWARD, REWARD, Curve
from dojo_trainers.results.layout import CONFIGURATION

TRAINERS_OWN = ("Environment/", "Evaluation/", "Losses/", "Policy/", "Self-play/", "Is Training", "Step")
SCENES_OWN = ""
# The charts that are shown open, in this order, by how their names start.
LEADING = (
    *("Evaluation/", "Self-play/", GROUP_REWARD, REWARD, SCENES_OWN, statistics.ENTROPY, EPISODE_LENGTH),
    *(statistics.LESSON, statistics.EXPLAINED_VARIANCE, "Losses/"),
)
ABSENT = "-"
BANDS = (
    "Runs that differ only by their seed share a colour. The thick line is their mean, the band its 95% "
    "confidence interval, and each thin line one seed. A ± gives the same interval."
)


def curves_section(runs: Sequence[StoredRun], scores: Mapping[str, RunScore] = {}) -> Section:
    """`runs` share a behavior, and `scores` are by their names."""
    tags = sorted({tag for run in runs for tag in run.curves})
    constant = [tag for tag in tags if _is_constant(runs, tag)]
    reward = GROUP_REWARD if REWARD in constant and GROUP_REWARD in tags else REWARD
    noun = "reward" if reward == REWARD else "group reward"

    parts: list[Part] = [_summary_table(runs, scores, reward, noun), *_sources(runs, scores)]
    parts += [BANDS] if any(run.group for run in runs) else []
    parts += filter(None, map(_episodes_under_way, runs))
    if reward in constant:
        parts.append(f"The {noun} never changed, so it has no chart.")
    elif reward in tags:
        by_steps = _by_steps(runs, reward, f"{noun.capitalize()} against steps", large=True)
        parts.append(Gallery([by_steps, _by_time(runs, reward, noun.capitalize())], large=True))
    else:
        parts.append("No episode had ended by the last summary, so there is no reward to show.")

    varying = sorted((tag for tag in tags if tag not in (reward, *constant)), key=_rank)
    leading = [tag for tag in varying if _rank(tag) < len(LEADING)]
    for group, folded in (leading, None), (varying[len(leading) :], "The other statistics"):
        if group:
            parts.append(Gallery([_by_steps(runs, tag, tag) for tag in group], folded=folded))
    if constant:
        parts.append(_constants_table(runs, constant))
    return Section(f"{runs[0].behavior}: training", parts)


def settings_section(runs: Sequence[StoredRun]) -> Section:
    """A setting that only some trainers have is no difference, unless those that have it disagree."""
    experiments = by_experiment(runs)
    differing: list[Row] = []
    others: list[Row] = []
    for key in dict.fromkeys(key for run in runs for key in run.settings):
        shown = shown_values(key, [run.settings[key] for run in runs if key in run.settings])
        cells = [
            _joined(shown[run.settings[key]] if key in run.settings else None for run in seeds)
            for seeds in experiments.values()
        ]
        values = {
            cell for cell, seeds in zip(cells, experiments.values(), strict=True) if key in seeds[0].settings
        }
        trainers_own = key.startswith("hyperparameters.")
        absent = any(run.settings and key not in run.settings for run in runs)
        (differing if len(values) > 1 or (absent and not trainers_own) else others).append(Row([key, *cells]))

    parts: list[Part] = [f"{run.name} has no {CONFIGURATION}." for run in runs if not run.settings]
    if differing:
        parts.append(Table(["Settings that differ", *experiments], differing))
    if others:
        title = "The other settings" if differing else "All settings"
        parts.append(Table(["Setting", *experiments], others, title))
    return Section(f"{runs[0].behavior}: settings", parts)


def _summary_table(
    runs: Sequence[StoredRun], scores: Mapping[str, RunScore], reward: str, noun: str
) -> Table:
    """The results come first, since a phone shows only the first columns."""
    figures: list[Callable[[StoredRun], float | None]] = [lambda run: _last(run.curves.get(reward))]
    if scores:
        figures.insert(0, lambda run: scores[run.name].mean if run.name in scores else None)
    header = ["Run", *["Evaluation"] * bool(scores), f"Last {noun}", f"Highest {noun}", "Trainer"]
    header += ["Steps", "Wall time", "Steps a second"]

    rows = []
    for name, seeds in by_experiment(runs).items():
        trainer, grouped = seeds[0].settings.get("trainer_type", ABSENT), len(seeds) > 1
        if grouped:
            means = [_mean_text([figure(run) for run in seeds]) for figure in figures]
            rows.append(Row([name, *means, "", trainer, "", "", ""], seeds[0].colour))
        for run in seeds:
            own = [_mean_text([figure(run)]) for figure in figures]
            cells = [run.name, *own, _highest(run.curves.get(reward)), trainer, *_pace(run)]
            rows.append(Row(cells, None if grouped else run.colour, minor=grouped))
    return Table(header, rows, brief=True)


def _last(curve: Curve | None) -> float | None:
    return curve and float(curve.values[-1])


def _mean_text(figures: Sequence[float | None]) -> str:
    """A mean of only some seeds would hide those that failed."""
    known = Score([figure for figure in figures if figure is not None])
    if len(known.rewards) < len(figures):
        return ABSENT
    return f"{known.mean:.3f}" + (f" ± {known.interval[1] - known.mean:.3f}" if known.interval else "")


def _highest(reward: Curve | None) -> str:
    if reward is None:
        return ABSENT
    peak = np.nan_to_num(reward.values, nan=-np.inf).argmax()
    return f"{reward.values[peak]:.3f} at step {reward.steps[peak]:,.0f}"


def _pace(run: StoredRun) -> list[str]:
    if not run.curves:
        return [ABSENT] * 3
    steps, seconds = run.clock.steps[-1], run.clock.values[-1]
    unit, length = _time_unit(seconds)
    return [
        f"{steps:,.0f}",
        f"{seconds / length:.1f} {unit}",
        f"{steps / seconds:,.0f}" if seconds else ABSENT,
    ]


def _sources(runs: Sequence[StoredRun], scores: Mapping[str, RunScore]) -> Iterator[str]:
    for source in dict.fromkeys(score.source for score in scores.values()):
        names = [name for name, score in scores.items() if score.source == source]
        whose = "" if len(names) == len(runs) else f" of {', '.join(names)}"
        yield f"The evaluation{whose} is {source}."


def _episodes_under_way(run: StoredRun) -> str | None:
    """Where good play lasts longer, the episodes that have ended are the worse ones."""
    length, reward = map(run.curves.get, (statistics.UNFINISHED_LENGTH, statistics.UNFINISHED_REWARD))
    ended = run.curves.get(EPISODE_LENGTH)
    if not (length and reward) or (ended and ended.values[-1] >= length.values[-1]):
        return None
    return (
        f"{run.name}: at step {length.steps[-1]:,.0f} the episodes under way had earned "
        f"{reward.values[-1]:.3f} in {length.values[-1]:,.0f} decisions. They are longer than those that "
        "ended, so the last reward does not show how the model plays."
    )


def _rank(tag: str) -> int:
    if not tag.startswith(TRAINERS_OWN):
        return LEADING.index(SCENES_OWN)
    return next((rank for rank, start in enumerate(LEADING) if start and tag.startswith(start)), len(LEADING))


def _is_constant(runs: Sequence[StoredRun], tag: str) -> bool:
    """Within each run, to within the rounding of a mean."""
    curves = [run.curves[tag].values for run in runs if tag in run.curves]
    return max(map(len, curves)) > 1 and all(np.allclose(values, values[0], 1e-5, 0) for values in curves)


def _constants_table(runs: Sequence[StoredRun], tags: Sequence[str]) -> Table:
    def text(seeds: Sequence[StoredRun], tag: str) -> str:
        return _joined(f"{run.curves[tag].values[0]:.4g}" if tag in run.curves else None for run in seeds)

    experiments = by_experiment(runs)
    rows = [Row([tag, *(text(seeds, tag) for seeds in experiments.values())]) for tag in tags]
    return Table(["Statistic", *experiments], rows, "The statistics that never changed")


def _joined(values: Iterator[str | None]) -> str:
    """Those of several seeds, each once."""
    return ", ".join(dict.fromkeys(ABSENT if value is None else value for value in values))


def _by_steps(runs: Sequence[StoredRun], tag: str, caption: str, large: bool = False) -> Picture:
    return _chart(caption, runs, tag, lambda _, steps: steps, "steps", large)


def _by_time(runs: Sequence[StoredRun], tag: str, noun: str) -> Picture:
    unit, length = _time_unit(max(run.clock.values[-1] for run in runs if tag in run.curves))
    caption = f"{noun} against wall time"
    return _chart(caption, runs, tag, lambda run, steps: np.interp(steps, *run.clock) / length, unit, True)


def _chart(
    caption: str,
    runs: Sequence[StoredRun],
    tag: str,
    x_of: Callable[[StoredRun, Any], Any],
    unit: str,
    large: bool,
) -> Picture:
    """`x_of` turns steps of a run into the `unit`."""
    marks = [
        Mark(x_of(run, step), run.colour, lesson)
        for run in runs
        if tag in run.curves
        for step, lesson in [*((step, None) for step in run.resumes), *run.lessons]
    ]
    lines = []
    for seeds in by_experiment(runs).values():
        own = [
            Line(x_of(run, curve.steps), curve.values, run.colour)
            for run in seeds
            if (curve := run.curves.get(tag))
        ]
        mean = mean_line(own) if len(own) > 1 else None
        lines += own if mean is None else [*(line._replace(faint=True) for line in own), mean]
    return line_chart(caption, lines, unit, large, marks)


def _time_unit(seconds: float) -> tuple[str, int]:
    if seconds >= 3 * 3600:
        return "hours", 3600
    return ("minutes", 60) if seconds >= 3 * 60 else ("seconds", 1)
