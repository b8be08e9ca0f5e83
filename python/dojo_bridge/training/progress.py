"""How training is going: a bar for each behavior on a terminal or in a notebook, and a closing line."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dojo_bridge.training.base_driver import BaseDriver
from dojo_trainers.run.run import Phase, Run

_REDRAW_SECONDS = 0.25


class Pace:
    """Rates and shares of time, counted from the first answer so that waiting for Play is left out."""

    def __init__(self, driver: BaseDriver) -> None:
        self._driver = driver
        self._started = self.now = 0.0

    def tick(self) -> None:
        self.now = time.perf_counter()
        if not self._started and self._driver.runs:
            self._started = self.now - self._driver.answering_seconds

    @property
    def steps(self) -> int:
        return sum(run.steps_made for run in self._driver.runs)

    def __str__(self) -> str:
        driver, seconds = self._driver, self.now - self._started
        learning = sum(run.learning.seconds for run in driver.runs) / seconds
        answering = driver.answering_seconds / seconds
        awaited, work = driver.TIME_SHARES
        return (
            f"{self.steps / seconds:,.0f} steps/s; {awaited} {1 - answering:.0%}, "
            f"{work} {max(answering - learning, 0):.0%}, learning {learning:.0%}"
        )


@contextmanager
def showing_progress(driver: BaseDriver, shown: bool) -> Iterator[Pace]:
    pace = Pace(driver)
    if not (shown and (_in_notebook() or sys.stdout.isatty())):  # the summaries are the plain lines
        driver.after_answer = pace.tick
        yield pace
        return
    drawn_at = 0.0

    def redraw() -> None:
        nonlocal drawn_at
        pace.tick()
        if pace.now - drawn_at >= _REDRAW_SECONDS and driver.runs:
            drawn_at = pace.now
            draw()

    with (_notebook_bars if _in_notebook() else _terminal_bars)(driver, pace) as draw:
        driver.after_answer = redraw
        yield pace


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _steps(run: Run) -> int:
    return min(run.step, run.settings.max_steps)  # it plays on for the others


def _count(run: Run) -> str:
    return f"{_steps(run):,}" + (f"/{run.settings.max_steps:,}" if run.settings.has_limit else " steps")


def _state(run: Run) -> str:
    if run.phase is Phase.TRAINING and (left := run.learner.warm_up_left):
        return f"filling the replay: {left:,} to go"
    reward = run.logger.recent_reward
    return "reward -" if reward is None else f"reward {reward:.3f}"


@contextmanager
def _notebook_bars(driver: BaseDriver, pace: Pace) -> Iterator[Callable[[], None]]:
    """One output that is updated in place, in plain HTML: widgets need an extension, and are not saved."""
    from IPython.display import display

    output = display({"text/plain": "Waiting for the scene."}, raw=True, display_id=True)

    def draw() -> None:
        texts, bars = [], []
        for run in driver.runs:
            texts.append(f"{run.name} {_count(run)}, {_state(run)}")
            bar = f'<progress value="{_steps(run)}" max="{run.settings.max_steps}"></progress> '
            bars.append(bar * run.settings.has_limit + html.escape(texts[-1]))
        shown = {"text/plain": "\n".join([*texts, str(pace)]), "text/html": "<br>".join([*bars, str(pace)])}
        output.update(shown, raw=True)

    yield draw
    if pace.steps:
        draw()


@contextmanager
def _terminal_bars(driver: BaseDriver, pace: Pace) -> Iterator[Callable[[], None]]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
    from rich.text import Text

    name, state = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[state]}")
    bars = Progress(name, BarColumn(), state, TimeRemainingColumn(), "{task.fields[left]}")
    tasks: dict[str, TaskID] = {}

    def draw() -> None:
        for run in driver.runs:
            if run.name not in tasks:
                total = run.settings.max_steps if run.settings.has_limit else None
                tasks[run.name] = bars.add_task(
                    run.name, total=total, completed=run.step, left="left" if total else ""
                )
            bars.update(tasks[run.name], completed=_steps(run), state=f"{_count(run)}  {_state(run)}")
        live.update(Group(bars, Text(str(pace))), refresh=True)

    with Live(auto_refresh=False, transient=True) as live:
        yield draw
