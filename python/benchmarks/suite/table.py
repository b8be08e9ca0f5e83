"""A contestant's records beside the baselines'."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from benchmarks.suite.records import Record, baseline, records

COLUMNS = (
    "Game",
    "Steps to the mark (each seed)",
    "Defaults' steps",
    "Times fewer",
    "Tuned steps",
    "Times fewer",
    "Final score, % of defaults'",
    "Deterministic",
    "Seeds that miss the mark",
    "Largest fall from its best",
    "Seconds to the mark (CPU)",
    "Defaults' seconds (CPU)",
)


def shown(figure: float, digits: int = 0) -> str:
    return "never" if math.isinf(figure) else f"{figure:,.{digits}f}"


def print_marks(games: Sequence[str]) -> None:
    print(
        "| Game | Random play | Defaults' final score | Mark | Defaults' steps | Seeds |\n" + "|---" * 6 + "|"
    )
    for game in games:
        if runs := records(game, "defaults"):
            random, final, mark, steps = baseline(game)
            print(f"| {game} | {random:.4g} | {final:.4g} | {mark:.4g} | {shown(steps)} | {len(runs)} |")


def print_table(games: Sequence[str], label: str) -> None:
    """Each figure is a median over the seeds, in which one that never reaches the mark counts as infinite."""
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    gains: dict[str, dict[str, float]] = {"defaults": {}, "tuned": {}}
    for game in games:
        if not (runs := records(game, label)) or not records(game, "defaults"):
            print(f"| {game} | not run |")
            continue
        base = baseline(game)
        steps = [run.steps_to(base.mark) for run in runs]
        cells = [game, f"{shown(median(steps))} ({'; '.join(map(shown, steps))})"]
        for rival, of_games in gains.items():
            if not (rivals := records(game, rival)):
                cells += ["", ""]
                continue
            # A rival that never gets there needs more steps than it was given.
            least = median(min(run.steps_to(base.mark), run.steps[-1]) for run in rivals)
            over = "over " if least < median(run.steps_to(base.mark) for run in rivals) else ""
            of_games[game] = least / median(steps)
            cells += [f"{over}{least:,.0f}", f"{over}{of_games[game]:.1f}"]
        deterministic = [run.deterministic for run in runs if run.deterministic is not None]
        whole = len(deterministic) == len(runs)  # none was stopped at the mark
        cells += [
            f"{base.share(median(run.scores[-1] for run in runs)):.0%}" if whole else "",
            f"{base.share(median(deterministic)):.0%}" if whole else "",
            f"{steps.count(math.inf)} of {len(runs)}",
            f"{max(run.fall for run in runs):.0%}" if whole else "",
            _seconds(runs, base.mark),
            _seconds(records(game, "defaults"), base.mark),
        ]
        print(f"| {' | '.join(cells)} |")
    for rival, of_games in gains.items():
        if of_games:
            mean, worst = np.prod([*of_games.values()]) ** (1 / len(of_games)), min(of_games.values())
            print(
                f"Against {rival}, on {len(of_games)} games: {mean:.1f} times fewer steps as a geometric "
                f"mean, and {worst:.1f} at worst."
            )


def _seconds(runs: Sequence[Record], mark: float) -> str:
    wall, cpu = (shown(median(run.seconds_to(mark, cpu) for run in runs), 1) for cpu in (False, True))
    return f"{wall} ({cpu})"
