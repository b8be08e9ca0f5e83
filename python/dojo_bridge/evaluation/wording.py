"""Pieces of text that the results of `eval` share."""

from collections.abc import Collection, Sequence
from pathlib import Path

from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_trainers.text import printable


def manner(arguments: EvaluationOptions) -> str:
    actions = "deterministic actions" if arguments.deterministic else "sampled actions"
    return (
        f"{actions}{f', epsilon {arguments.epsilon:g}' if arguments.epsilon else ''}, seed {arguments.seed}"
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column holds labels, and the others numbers."""
    rows = [list(map(printable, row)) for row in rows]
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["   ".join([label.ljust(label_width), *map(str.rjust, cells, widths)]) for label, *cells in rows]


def short_names(paths: Collection[str]) -> dict[str, str]:
    """The files' own names, if those tell them apart."""
    names = {path: Path(path).name for path in paths}
    return names if len(set(names.values())) == len(names) else {path: path for path in paths}


def verdict(best: str, tied: Sequence[str]) -> str:
    if not tied:
        return f"{best} is the best, by more than luck."
    return f"{best} ranks first, but any lead over {', '.join(tied)} may be luck. More --episodes can tell."
