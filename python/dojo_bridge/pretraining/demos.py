"""Filling `Examples` from the .demo files of Unity's Demonstration Recorder."""

from collections.abc import Sequence
from pathlib import Path

from google.protobuf.message import DecodeError

from dojo_bridge.pretraining.examples import Examples
from dojo_bridge.wire.demo import read_demo
from dojo_trainers.errors import DojoError


def read_demos(paths: Sequence[Path], examples: Examples) -> None:
    """Each path is a file, or a folder of them."""
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        try:
            episode = 0
            for spec, (deciding, ended) in read_demo(file.read_bytes()):
                examples.add(spec, (file, episode), [batch[0] for batch in (ended or deciding).observations])
                episode += ended is not None
                if examples.full:
                    return
        except OSError as error:
            raise DojoError(f"Cannot read {file}: {error.strerror}.") from error
        except DecodeError as error:
            raise DojoError(f"{file} is cut off, damaged or no demonstration.") from error
        except DojoError as error:
            raise DojoError(f"{file}: {error}") from error


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.demo")) if path.is_dir() else [path]
    if not files or not path.exists():
        raise DojoError(f"There is no .demo file at {path}.")
    return [file.resolve() for file in files]
