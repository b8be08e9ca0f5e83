"""Summaries on the console and in TensorBoard, in the form that stock ML-Agents gives them, and as CSV."""

import csv
import io
import logging
import os
import re
import textwrap
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary as protos

from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core import statistics as names
from dojo_trainers.core.text import printable
from dojo_trainers.logs.logger import LogOutput, Summary
from dojo_trainers.results.folder import RunFolder

logger = logging.getLogger(__name__)


class ConsoleOutput(LogOutput):
    def __init__(self) -> None:
        self._started = time.monotonic()

    def write(self, summary: Summary) -> None:
        statistics, seconds = summary.statistics, time.monotonic() - self._started
        parts = [summary.behavior, f"Step: {summary.step}", f"Time Elapsed: {seconds:.3f} s"]
        if reward := statistics.get(names.REWARD):
            parts.append(f"Mean Reward: {reward.mean:.3f}")
            group = statistics.get(names.GROUP_REWARD)
            parts.append(
                f"Mean Group Reward: {group.mean:.3f}" if group else f"Std of Reward: {reward.std:.3f}"
            )
        else:
            parts.append("No episode was completed since last summary")
        parts.append("Training" if summary.training else "Not Training")
        if summary.warm_up_left:
            parts.append(f"Only filling the replay for {summary.warm_up_left:,} more steps")
        if elo := statistics.get(names.ELO):
            parts.append(f"ELO: {elo.mean:.3f}")
        # Where good play lasts longer, the episodes that have ended are the worse ones.
        unfinished, ended = statistics.get(names.UNFINISHED_LENGTH), statistics.get(names.EPISODE_LENGTH)
        if unfinished and (ended is None or unfinished.mean > ended.mean):
            earned = statistics[names.UNFINISHED_REWARD].mean
            parts.append(f"Episodes under way have earned {earned:.3f} in {unfinished.mean:.0f} decisions")
        logger.info("%s.", ". ".join(parts))


class FileOutput(LogOutput):
    """TensorBoard's events, and a CSV with a row for each statistic, as new ones turn up all through a run.

    What is added waits in memory until the run has claimed its folder, and while the disk is full.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._event_files: dict[str, Path] = {}
        self._waiting: dict[Path, io.BytesIO] = defaultdict(io.BytesIO)
        self._first_steps: dict[Path, int] = {}  # by CSV file
        self._begun: set[Path] = set()
        self._failing = False

    def start(self, behavior: str, settings: BehaviorSettings) -> None:
        self._event_files[behavior] = self._folder.behavior(behavior).new_event_file()
        text = yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False)
        self._add_event(behavior, file_version="brain.Event:2")
        self._add_event(behavior, summary=protos.text("Hyperparameters", textwrap.indent(text, "    ")))

    def write(self, summary: Summary) -> None:
        behavior, step, now = summary.behavior, summary.step, f"{time.time():.3f}"
        rows = csv.writer(text := io.StringIO(), lineterminator="\n")
        for name, statistic in summary.statistics.items():
            rows.writerow((step, now, _as_text(name), float(statistic.value)))
            self._add_event(behavior, step=step, summary=protos.scalar(name, statistic.value))
            if values := statistic.newest:
                histogram = protos.histogram(f"{name}_hist", np.array(values), _bins(values))
                self._add_event(behavior, step=step, summary=histogram)
        table = self._folder.behavior(behavior).statistics
        self._first_steps.setdefault(table, step)
        self._waiting[table].write(text.getvalue().encode(errors="replace"))
        self.flush()

    def note(self, behavior: str, key: str, text: str, step: int) -> None:
        self._add_event(behavior, step=step, summary=protos.text(names.FINDING + key, text))

    def flush(self) -> None:
        if not self._folder.claimed:
            return
        failure = None
        for path in list(self._waiting):
            try:
                if path in self._first_steps and path not in self._begun:
                    _begin_table(path, self._first_steps[path])
                    self._begun.add(path)
                _append(path, self._waiting[path].getvalue())
                del self._waiting[path]
            except OSError as error:
                failure = f"{path}: {error.strerror}"
        if failure and not self._failing:
            logger.warning("Cannot write the statistics into %s. They are kept for the next try.", failure)
        self._failing = bool(failure)

    def _add_event(self, behavior: str, **fields: Any) -> None:
        event = Event(wall_time=time.time(), **fields).SerializeToString()
        RecordWriter(self._waiting[self._event_files[behavior]]).write(event)


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula. Some start a cell after `;` too."""
    return re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(" ".join(name.splitlines())))


def _begin_table(path: Path, step: int) -> None:
    """Leaves the header and the rows before `step`. A run that was killed wrote rows past its checkpoint."""
    size = 0
    with suppress(FileNotFoundError), path.open("r+b") as file:
        for line in file:
            first = line.partition(b",")[0]
            if not line.endswith(b"\n") or (first.isdigit() and int(first) >= step):
                break
            size += len(line)
        file.truncate(size)
    if not size:
        _append(path, b"step,wall_time,statistic,value\n")


def _bins(values: Any) -> np.ndarray:
    """NumPy refuses to cut a range into more bins than there are floats in it."""
    low, high = min(values), max(values)
    margin = max(abs(low), abs(high), 1) * 1e-6
    return np.linspace(low - margin, high + margin, 31)


def _append(path: Path, content: bytes) -> None:
    """All or nothing, since TensorBoard reads no further than half a record."""
    path.parent.mkdir(exist_ok=True)
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("ab") as file:
            file.write(content)
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise
