"""Versioned files of tensors and plain values, which load without running pickled code."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from dojo_trainers.core.errors import DamagedError, DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.core.lfs import refuse_lfs_pointer
from dojo_trainers.torch_file import read_torch_file


class StockCheckpointError(DojoError):
    """Holds the file's content, as a new run can start from it."""

    def __init__(self, path: Path, content: dict[str, Any]) -> None:
        run_id = path.absolute().parent.parent.name
        super().__init__(
            f"{path} was written by a stock trainer (ppo, sac or poca). To go on from its weights, train "
            f"with a new --run-id and --initialize-from={run_id}, without --resume."
        )
        self.content = content


@dataclass(frozen=True)
class TorchFormat:
    name: str
    version: int

    @property
    def _tag(self) -> str:
        return f"mlagents-dojo {self.name}"

    def encode(self, content: dict[str, Any]) -> bytes:
        buffer = io.BytesIO()
        torch.save({"format": self._tag, "version": self.version, **content}, buffer)
        return buffer.getvalue()

    def write(self, path: Path, content: dict[str, Any]) -> None:
        write_whole(path, self.encode(content))

    def read(self, path: Path) -> dict[str, Any]:
        if not path.is_file():
            raise DojoError(f"There is no {self.name} at {path}.")
        refuse_lfs_pointer(path)
        try:
            content = read_torch_file(path)
        except (PermissionError, MemoryError) as error:  # it may be sound, so no older one takes its place
            raise DojoError(f"Cannot read {path}: {getattr(error, 'strerror', 'out of memory')}.") from error
        except Exception as error:  # a damaged file can fail in many ways
            raise DamagedError(f"{path} is cut off, damaged or no {self.name} of ours.") from error
        keys = content if isinstance(content, dict) else {}
        if "global_step" in keys and "Policy" in keys:
            raise StockCheckpointError(path, content)
        if keys.pop("format", None) != self._tag:
            raise DojoError(f"{path} is no {self.name} of mlagents-dojo.")
        if type(version := content.pop("version", None)) is not int:
            raise DamagedError(f"{path} is damaged: it has no format version.")
        if version > self.version:
            raise DojoError(
                f"{path} has format version {version}, and this release reads up to {self.version}. "
                "Upgrade mlagents-dojo."
            )
        return content
