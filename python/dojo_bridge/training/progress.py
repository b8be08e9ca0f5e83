"""How training is going: a bar for each behavior on a terminal, and one closing line anywhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dojo_bridge.training.driver import Driver
from dojo_trainers.run.run import Run

_REDRAW_SECONDS = 0.25


class Pace:
    """Rates and shares of time, counted from the first answer so that waiting for Play is left out."""

    def __init__(self, driver: Driver) -> None:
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
        return (
            f"{self.steps / seconds:,.0f} steps/s; "
            f"game {1 - answering:.0%}, acting {max(answering - learning, 0):.0%}, learning {learning:.0%}"
        )


@contextmanager
def showing_progress(driver: Driver, shown: bool) -> Iterator[Pace]:
    pace = Pace(driver)
    if shown and sys.stdout.isatty():
        with _bars(driver, pace):
            yield pace
    else:  # the summaries are the plain lines
        driver.after_answer = pace.tick
        yield pace


def _state(run: Run) -> str:
    if run.recorder.enabled and (left := run.learner.warm_up_left):
        return f"filling the replay: {left:,} to go"
    reward = run.logger.recent_reward
    return "reward -" if reward is None else f"reward {reward:.3f}"


@contextmanager
def _bars(driver: Driver, pace: Pace) -> Iterator[None]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
    from rich.text import Text

    counts = TextColumn("{task.completed:,}/{task.total:,}  {task.fields[state]}")
    bars = Progress(
        TextColumn("{task.description}", markup=False), BarColumn(), counts, TimeRemainingColumn(), "left"
    )
    tasks: dict[str, TaskID] = {}
    drawn_at = 0.0

    def redraw() -> None:
        nonlocal drawn_at
        pace.tick()
        if pace.now - drawn_at < _REDRAW_SECONDS or not driver.runs:
            return
        drawn_at = pace.now
        for run in driver.runs:
            if run.name not in tasks:
                tasks[run.name] = bars.add_task(run.name, total=run.settings.max_steps, completed=run.step)
            steps = min(run.step, run.settings.max_steps)  # it plays on for the others
            bars.update(tasks[run.name], completed=steps, state=_state(run))
        live.update(Group(bars, Text(str(pace))), refresh=True)

    with Live(auto_refresh=False, transient=True) as live:
        driver.after_answer = redraw
        yield
