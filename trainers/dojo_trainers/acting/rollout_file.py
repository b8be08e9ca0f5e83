"""The steps that wait for the next update, on disk. In a slow game they are many minutes of play."""

import logging
import zipfile
from pathlib import Path

import numpy as np

from dojo_trainers.acting.recorder import Record, Recorder
from dojo_trainers.core.files import replacing
from dojo_trainers.experience import Rows

logger = logging.getLogger(__name__)

VERSION = 1


def save_rollout(recorder: Recorder, updates: int, path: Path) -> None:
    """`updates` tells the policy that played them."""
    episodes, rows, endings = recorder.record()
    arrays = {"version": VERSION, "updates": updates, "episodes": episodes, "endings": list(endings.items())}
    arrays |= {f"sensor_{place}": sensor for place, sensor in enumerate(rows.observations)}
    arrays |= {name: column for name, column in rows._asdict().items() if isinstance(column, np.ndarray)}
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load_rollout(recorder: Recorder, updates: int, path: Path) -> None:
    """Does nothing if there is no file, or if an update has used its steps since."""
    if not path.exists():
        return
    try:
        with np.load(path) as file:
            if file["version"] > VERSION or file["updates"] != updates:
                return
            sensors = [file[name] for name in file.files if name.startswith("sensor_")]
            rows = Rows(sensors, **{name: file[name] for name in Rows._fields if name in file.files})
            recorder.restore(Record(file["episodes"], rows, dict(file["endings"].tolist())))
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError):
        logger.warning("%s is cut off or damaged. The run goes on without it.", path)
