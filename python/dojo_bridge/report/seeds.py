"""Runs that are known to differ only by their seed, and the mean of their curves."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dojo_bridge.evaluation.score import student_quantile
from dojo_bridge.report.charts import Line, colours
from dojo_bridge.report.runs import GAME, StoredRun
from dojo_sims.catalog import GAMES

SEED = "env_settings.seed"
_DRAWN = "-1"  # as a stock trainer records a seed that it drew itself


def group_seeds(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Gives the seeds of one experiment a `group` and one colour, and puts them side by side."""
    experiments: dict[object, list[StoredRun]] = {}
    for run in runs:
        experiments.setdefault(_experiment(run), []).append(run)
    groups: list[list[StoredRun]] = []
    for members in experiments.values():
        given = [run.settings[SEED] for run in members if run.settings.get(SEED, _DRAWN) != _DRAWN]
        # The same seed twice is no second sample, so something else must be what is compared.
        groups += [members] if len(set(given)) == len(given) else [[run] for run in members]

    leaders = list(dict.fromkeys(members[0].name for members in groups))
    colour_of = dict(zip(leaders, colours(len(leaders)), strict=True))
    stems = [(members[0].behavior, _stem(members)) for members in groups]
    grouped = []
    for members, (behavior, stem) in zip(groups, stems, strict=True):
        first, count = members[0].name, len(members)
        unique = stem and stems.count((behavior, stem)) == 1
        name = f"{stem} ({count} seeds)" if unique else f"{first} and {count - 1} more"
        grouped += [
            replace(run, colour=colour_of[first], group=name if count > 1 else None) for run in members
        ]
    return grouped


def by_experiment(runs: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
    """Each group of one behavior's runs, and each run that is in none, by its name."""
    experiments: dict[str, list[StoredRun]] = {}
    for run in runs:
        experiments.setdefault(run.group or run.name, []).append(run)
    return experiments


def mean_line(lines: Sequence[Line]) -> Line | None:
    """With Student's 95% interval of the mean, over the stretch that all lines cover, if there is one."""
    x = np.unique(np.concatenate([line.x for line in lines]))
    x = x[(x >= max(line.x[0] for line in lines)) & (x <= min(line.x[-1] for line in lines))]
    if not len(x):
        return None
    values = np.array([np.interp(x, line.x, line.y) for line in lines])
    margin = student_quantile(len(lines) - 1) * values.std(axis=0, ddof=1) / np.sqrt(len(lines))
    return Line(x, values.mean(axis=0), lines[0].colour, margin)


def _experiment(run: StoredRun) -> object:
    """Equal settings are not enough, as no file shows whether the game's code changed between two runs."""
    sims = re.findall(r"--sim=(\S+)", run.settings.get(GAME, ""))
    same_game = "built in" if sims and set(sims) <= GAMES.keys() else run.files.run.experiment
    if same_game is None or SEED not in run.settings:
        return run.files.path
    # A stock trainer also records the seeds of the samplers, which it counts up from the run's.
    settings = frozenset(item for item in run.settings.items() if not item[0].endswith(".seed"))
    return same_game, run.behavior, settings


def _stem(members: Sequence[StoredRun]) -> str:
    """`race` for `race/seed1` and `race/seed2`, and for `race_10` and `race_11`."""
    stems = {re.sub(r"[-_/\\. ]*(seed[-_ ]?)?\d+$", "", run.name) for run in members}
    return stems.pop() if len(stems) == 1 else ""
