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
from dojo_trainers.diagnosis.finding import TAG_PREFIX
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.run.logger import (
    ELO,
    EPISODE_LENGTH,
    GROUP_REWARD,
    REWARD,
    UNFINISHED_LENGTH,
    UNFINISHED_REWARD,
    LogOutput,
    Summary,
)
from dojo_trainers.text import printable

logger = logging.getLogger(__name__)


class ConsoleOutput(LogOutput):
    def __init__(self) -> None:
        self._started = time.monotonic()

    def write(self, summary: Summary) -> None:
        statistics, seconds = summary.statistics, time.monotonic() - self._started
        parts = [summary.behavior, f"Step: {summary.step}", f"Time Elapsed: {seconds:.3f} s"]
        if reward := statistics.get(REWARD):
            parts.append(f"Mean Reward: {reward.mean:.3f}")
            group = statistics.get(GROUP_REWARD)
            parts.append(
                f"Mean Group Reward: {group.mean:.3f}" if group else f"Std of Reward: {reward.std:.3f}"
            )
        else:
            parts.append("No episode was completed since last summary")
        parts.append("Training" if summary.training else "Not Training")
        if summary.warm_up_left:
            parts.append(f"Only filling the replay for {summary.warm_up_left:,} more steps")
        if elo := statistics.get(ELO):
            parts.append(f"ELO: {elo.mean:.3f}")
        # Where good play lasts longer, the episodes that have ended are the worse ones.
        unfinished, ended = statistics.get(UNFINISHED_LENGTH), statistics.get(EPISODE_LENGTH)
        if unfinished and (ended is None or unfinished.mean > ended.mean):
            earned = statistics[UNFINISHED_REWARD].mean
            parts.append(f"Episodes under way have earned {earned:.3f} in {unfinished.mean:.0f} decisions")
        logger.info("%s.", ". ".join(parts))


def file_outputs(folder: RunFolder) -> list[LogOutput]:
    files = GrowingFiles(folder)
    return [TensorBoardOutput(folder, files), CsvOutput(folder, files)]


class GrowingFiles:
    """What is added waits in memory until the run has claimed its folder, and while the disk is full."""

    def __init__(self, folder: RunFolder) -> None:
        self.waiting: dict[Path, io.BytesIO] = defaultdict(io.BytesIO)
        self._folder = folder
        self._failing = False

    def flush(self) -> None:
        if not self._folder.claimed:
            return
        try:
            for path in list(self.waiting):
                _append(path, self.waiting[path].getvalue())
                del self.waiting[path]
            self._failing = False
        except OSError as error:
            if not self._failing:
                logger.warning(
                    "Cannot write the statistics into %s: %s. They are kept for the next try.",
                    self._folder.path,
                    error.strerror,
                )
            self._failing = True


class TensorBoardOutput(LogOutput):
    def __init__(self, folder: RunFolder, files: GrowingFiles | None = None) -> None:
        self._folder = folder
        self._files = files or GrowingFiles(folder)
        self._file_name = f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"

    def start(self, behavior: str, settings: BehaviorSettings) -> None:
        text = yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False)
        self._add(behavior, file_version="brain.Event:2")
        self._add(behavior, summary=protos.text("Hyperparameters", textwrap.indent(text, "    ")))

    def write(self, summary: Summary) -> None:
        for name, statistic in summary.statistics.items():
            self._add(summary.behavior, step=summary.step, summary=protos.scalar(name, statistic.value))
            if statistic.newest:
                histogram = protos.histogram(
                    f"{name}_hist", np.array(statistic.newest), _bins(statistic.newest)
                )
                self._add(summary.behavior, step=summary.step, summary=histogram)
        self.flush()

    def note(self, behavior: str, key: str, text: str, step: int) -> None:
        self._add(behavior, step=step, summary=protos.text(TAG_PREFIX + key, text))

    def flush(self) -> None:
        self._files.flush()

    def _add(self, behavior: str, **fields: Any) -> None:
        event = Event(wall_time=time.time(), **fields).SerializeToString()
        RecordWriter(self._files.waiting[self._folder.path / behavior / self._file_name]).write(event)


class CsvOutput(LogOutput):
    """A row for each statistic of each summary, as new statistics turn up all through a run."""

    def __init__(self, folder: RunFolder, files: GrowingFiles) -> None:
        self._folder, self._files = folder, files
        self._rows: dict[Path, list[tuple[Any, ...]]] = defaultdict(list)
        self._begun: set[Path] = set()

    def write(self, summary: Summary) -> None:
        path, now = self._folder.behavior(summary.behavior).statistics, f"{time.time():.3f}"
        for name, statistic in summary.statistics.items():
            self._rows[path].append((summary.step, now, _as_text(name), float(statistic.value)))
        self.flush()

    def flush(self) -> None:
        if not self._folder.claimed:  # until then the file is an earlier run's
            return
        for path, rows in self._rows.items():
            if path not in self._begun and not _keep_rows_before(rows[0][0], path):
                rows.insert(0, ("step", "wall_time", "statistic", "value"))
            self._begun.add(path)
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
            self._files.waiting[path].write(text.getvalue().encode(errors="replace"))
        self._rows.clear()
        self._files.flush()


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula. Some start a cell after `;` too."""
    return re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(" ".join(name.splitlines())))


def _keep_rows_before(step: int, path: Path) -> bool:
    """A run that was killed wrote rows past the checkpoint that it resumes from. Says if any line is left."""
    size = 0
    with suppress(OSError), path.open("r+b") as file:
        for line in file:
            first = line.partition(b",")[0]
            if not line.endswith(b"\n") or (first.isdigit() and int(first) >= step):
                break
            size += len(line)
        file.truncate(size)
    return size > 0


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
