"""A sweep: its ranking, and how the score depends on each key."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from dojo_bridge.report.charts import INK, new_axes, picture, plain
from dojo_bridge.report.page import Gallery, Picture, Row, Section, Table
from dojo_bridge.report.privacy import shown_values
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Choice, Sweep
from dojo_bridge.sweep.summary import doubts, failures, introduction, ranking_table, value_text

CHARTS = "A dot is one seed's score, and a ring is a complete candidate's mean. The best candidate is blue."
BLUE = "#1f66c1"
LONGEST_LABEL = 16  # longer ones leave the chart no room, and the table has them whole


def unfold_sweeps(paths: Sequence[Path]) -> tuple[list[Section], list[Path]]:
    """A section for each sweep, and the runs to show: in a sweep's place, those of its best candidate."""
    sections, runs = [], []
    for path in paths:
        folder = SweepFolder(path)
        if not folder.record.is_file():
            runs.append(path)
            continue
        sweep = folder.read()
        sections.append(_section(folder, sweep))
        if best := sweep.best:
            runs += [folder.trial(best.number, seed).path for seed in sweep.plan.seeds]
    return sections, runs


def _section(folder: SweepFolder, sweep: Sweep) -> Section:
    header, rows = ranking_table(sweep)
    shown = {text: label for key in sweep.plan.search for text, label in _option_labels(key, sweep).items()}
    table = Table(header, [Row([shown.get(cell, cell) for cell in row]) for row in rows])
    opening = introduction(sweep)
    if opponent := sweep.plan.evaluation.opponent:
        opening = opening.replace(opponent, PureWindowsPath(opponent).name)  # it splits at either slash
    parts: list[str | Table | Gallery] = [opening, table]
    parts += doubts(sweep)
    if sweep.plan.search and any(candidate.scores for candidate in sweep.candidates):
        parts += [CHARTS, Gallery([_score_against(key, sweep) for key in sweep.plan.search])]
    if failed := [run_id for run_id, _ in failures(sweep)]:  # a cause may quote a player's arguments
        parts.append(f"These trials failed: {', '.join(failed)}. The causes are in {folder.record.name}.")
    return Section(f"{folder.path.resolve().name}: ranking", parts)


def _option_labels(key: str, sweep: Sweep) -> dict[str, str]:
    dimension = sweep.plan.search[key]
    return (
        shown_values(key, list(map(value_text, dimension.options))) if isinstance(dimension, Choice) else {}
    )


def _score_against(key: str, sweep: Sweep) -> Picture:
    dimension, best, axes = sweep.plan.search[key], sweep.best, new_axes(4.2, 2.6)
    for candidate in sweep.candidates:
        value, scores = candidate.values[key], list(candidate.scores.values())
        x = dimension.options.index(value) if isinstance(dimension, Choice) else value
        colour, layer = (BLUE, 4) if candidate is best else (INK, 3)
        axes.scatter([x] * len(scores), scores, s=8, color=colour, alpha=0.5, linewidths=0, zorder=layer)
        if sweep.state(candidate) == "complete":
            axes.scatter([x], [candidate.mean or 0], s=50, facecolors="none", edgecolors=colour, zorder=layer)
    if isinstance(dimension, Choice):
        shown = _option_labels(key, sweep)
        labels = [_shortened(shown[value_text(option)]) for option in dimension.options]
        crowded = sum(map(len, labels)) > 36
        axes.set_xticks(range(len(labels)), labels, parse_math=False, rotation=45 * crowded)
        axes.set_xlim(-0.5, len(labels) - 0.5)
    elif dimension.log:
        axes.set_xscale("log")
    axes.set_ylabel("score")
    plain(axes)
    return picture(axes, key)


def _shortened(label: str) -> str:
    """Keeps the end, where long names tend to differ."""
    return label if len(label) <= LONGEST_LABEL else "…" + label[1 - LONGEST_LABEL :]
