"""`timers.json` in the layout of mlagents, which tools read for the last and extreme statistics of a run."""

import json
import platform
import sys
import time
from pathlib import Path

from dojo_trainers.core.files import write_whole
from dojo_trainers.core.text import shell_word
from dojo_trainers.logs.logger import LogOutput, Summary


class Timers(LogOutput):
    def __init__(self) -> None:
        self._started = time.time()
        self._gauges: dict[str, dict[str, float]] = {}

    def write(self, summary: Summary) -> None:
        for name, value in summary.gauges().items():
            gauge = self._gauges.setdefault(name, {"value": value, "min": value, "max": value, "count": 0})
            gauge["min"], gauge["max"] = min(gauge["min"], value), max(gauge["max"], value)
            gauge["value"], gauge["count"] = value, gauge["count"] + 1

    def save(self, path: Path) -> None:
        now = time.time()
        metadata = {
            "timer_format_version": "0.1.0",
            "start_time_seconds": str(int(self._started)),
            "end_time_seconds": str(int(now)),
            "python_version": platform.python_version(),
            "command_line_arguments": " ".join(map(shell_word, sys.argv)),
        }
        seconds = {"total": now - self._started, "count": 1, "self": now - self._started}
        tree = {"name": "root", "gauges": self._gauges, "metadata": metadata, **seconds}
        write_whole(path, json.dumps(tree, indent=4).encode())
