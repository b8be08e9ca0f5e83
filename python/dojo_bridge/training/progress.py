"""How training is going: a bar for each behavior on a terminal, and one closing line anywhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import TextIO

from dojo_bridge.training.driver import Driver

_REDRAW_SECONDS = 0.25


class Pace:
    """Rates and shares of time, counted from the first answer so that waiting for Play is left out."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._started = self.now = 0.0

    def tick(self) -> None:
        self.now = time.perf_counter()
        if not self._started and self._driver.behaviors:
            self._started = self.now - self._driver.answering_seconds

    @property
    def steps(self) -> int:
        return sum(
            behavior.run.step - behavior.run.first_step for behavior in self._driver.behaviors.values()
        )

    def __str__(self) -> str:
        driver, seconds = self._driver, self.now - self._started
        learning = sum(behavior.run.learning.seconds for behavior in driver.behaviors.values()) / seconds
        answering = driver.answering_seconds / seconds
        return (
            f"{self.steps / seconds:,.0f} steps/s; "
            f"game {1 - answering:.0%}, acting {max(answering - learning, 0):.0%}, learning {learning:.0%}"
        )


@contextmanager
def showing_progress(driver: Driver) -> Iterator[Pace]:
    pace = Pace(driver)
    if sys.stdout.isatty():
        with _bars(driver, pace):
            yield pace
    else:  # the summaries of mlagents are the plain lines
        driver.after_answer = pace.tick
        yield pace


@contextmanager
def _bars(driver: Driver, pace: Pace) -> Iterator[None]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
    from rich.text import Text

    counts = TextColumn("{task.completed:,}/{task.total:,}  reward {task.fields[reward]}")
    bars = Progress(
        TextColumn("{task.description}", markup=False), BarColumn(), counts, TimeRemainingColumn(), "left"
    )
    tasks: dict[str, TaskID] = {}
    drawn_at = 0.0

    def redraw() -> None:
        nonlocal drawn_at
        pace.tick()
        if pace.now - drawn_at < _REDRAW_SECONDS or not driver.behaviors:
            return
        drawn_at = pace.now
        for name, behavior in driver.behaviors.items():
            if name not in tasks:
                tasks[name] = bars.add_task(
                    name, total=behavior.run.settings.max_steps, completed=behavior.run.step
                )
            rewards = driver.ledgers[name].recent_rewards
            steps = min(behavior.run.step, behavior.run.settings.max_steps)  # it plays on for the others
            bars.update(tasks[name], completed=steps, reward=f"{fmean(rewards):.3f}" if rewards else "-")
        live.update(Group(bars, Text(str(pace))), refresh=True)

    terminal = sys.stdout
    with Live(auto_refresh=False, transient=True) as live, _logging_moved(terminal, sys.stdout):
        driver.after_answer = redraw
        yield


@contextmanager
def _logging_moved(old: TextIO, new: TextIO) -> Iterator[None]:
    """Log handlers hold on to the terminal itself, where they would write through the bars."""
    loggers = [logging.getLogger(name) for name in list(logging.root.manager.loggerDict)]
    streams = [
        handler
        for logger in loggers
        for handler in logger.handlers
        if isinstance(handler, logging.StreamHandler)
    ]
    moved = [handler for handler in streams if handler.stream is old]
    for handler in moved:
        handler.setStream(new)
    try:
        yield
    finally:
        for handler in moved:
            handler.setStream(old)
