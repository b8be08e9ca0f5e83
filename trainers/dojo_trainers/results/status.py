"""`training_status.json` in the layout of mlagents: lessons, ratings and the list of checkpoints."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import remove_if_possible, write_whole

# mlagents-learn warns when it resumes from a file that names other versions than its own.
_METADATA = {"stats_format_version": "0.3.0", "mlagents_version": "1.1.0", "torch_version": torch.__version__}


class _ListedCheckpoint(BaseModel):
    steps: int
    file_path: str
    auxillary_file_paths: list[str]  # sic


class _StatusEntry(BaseModel):
    """Under the name of a behavior or of an environment parameter."""

    lesson_num: NonNegativeInt = 0
    elo: float = 0.0
    checkpoints: list[_ListedCheckpoint] = []


class TrainingStatus:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, dict[str, Any]] = {}

    def read(self) -> None:
        if not self.path.exists():
            return
        content = self.path.read_bytes()
        try:
            TypeAdapter(dict[str, _StatusEntry]).validate_json(content, strict=True)
        except ValidationError:
            raise DojoError(f"{self.path} is damaged. Remove it, and resume again.") from None
        self.entries = json.loads(content)

    def write(self) -> None:
        write_whole(self.path, json.dumps({**self.entries, "metadata": _METADATA}, indent=4).encode())

    @property
    def lessons(self) -> dict[str, int]:
        return {name: entry["lesson_num"] for name, entry in self.entries.items() if "lesson_num" in entry}

    def set_lessons(self, lessons: Mapping[str, int]) -> None:
        for parameter, lesson in lessons.items():
            self.entries.setdefault(parameter, {})["lesson_num"] = lesson

    def elo(self, behavior: str) -> float | None:
        return self.entries.get(behavior, {}).get("elo")

    def set_elo(self, behavior: str, elo: float) -> None:
        self.entries.setdefault(behavior, {})["elo"] = elo

    def add_checkpoint(self, step: int, model: Path, weights: Path, reward: float | None, keep: int) -> None:
        """Lists a checkpoint, and removes the files of all but the newest `keep`, unless that is 0."""
        folder, entry = model.parent, self.entries.setdefault(model.parent.name, {})
        # An older entry for the same files would take them along when its turn came to be removed.
        listed = [other for other in entry.get("checkpoints", ()) if other["steps"] != step]
        for other in listed:  # the list of a copied run still points to the files of the original
            other["file_path"] = str(folder / Path(other["file_path"]).name)
            other["auxillary_file_paths"] = [
                str(folder / Path(file).name) for file in other["auxillary_file_paths"]
            ]
        listed.append(
            {
                "steps": step,
                "file_path": str(model),
                "reward": reward,
                "creation_time": time.time(),
                "auxillary_file_paths": [str(weights)],
            }
        )
        # One with a file that is open stays listed, and so is tried again.
        entry["checkpoints"] = [old for old in listed[:-keep] if not _remove_files(old)] + listed[-keep:]

    def set_final_model(self, behavior: str, model: Path) -> None:
        entry = self.entries[behavior]
        entry["final_checkpoint"] = entry["checkpoints"][-1] | {"file_path": str(model)}


def _remove_files(listed: Mapping[str, Any]) -> bool:
    files = map(Path, (listed["file_path"], *listed["auxillary_file_paths"]))
    return False not in list(map(remove_if_possible, files))
