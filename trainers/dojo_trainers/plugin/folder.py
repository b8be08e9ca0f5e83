"""The results folder under `mlagents-learn`, which writes into it however a run ends."""

import atexit
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import cache
from pathlib import Path

from dojo_trainers.config.sections import CheckpointSettings
from dojo_trainers.files import EVENT_FILES, write_whole
from dojo_trainers.run.folder import RunFolder

_WRITTEN_AT_EXIT = ("configuration.yaml", "run_logs/timers.json", "run_logs/training_status.json")

_at_exit = ExitStack()
atexit.register(_at_exit.close)


@cache
def own_folder(path: Path, resume: bool, training: bool) -> RunFolder:
    """One for all the trainers of the process, and locked until it ends."""
    folder = RunFolder(path, resume)
    if training:
        _at_exit.enter_context(folder.locked())
    return folder


@cache
def prepare_folder(settings: CheckpointSettings) -> None:
    """Runs while mlagents reads the config, which is the only chance to act before it does."""
    folder = own_folder(settings.run_folder, settings.resume, not settings.inference)
    folder.check_start(settings.force)
    if not (settings.resume or settings.force or settings.inference):
        _remove_unused(folder)

    files = [folder.path / name for name in _WRITTEN_AT_EXIT]
    contents = {path: path.read_bytes() for path in files if path.is_file()}
    _at_exit.callback(_leave, folder, contents, _work_saved(folder.path), settings.inference)
    if settings.resume:
        folder.status.read()
        listed = deepcopy(folder.status.entries)
        folder.read_status()
        if folder.status.entries != listed:
            folder.status.write()  # mlagents takes the lessons and ratings from this file


def _remove_unused(folder: RunFolder) -> None:
    """mlagents refuses any folder that exists, also one whose run never trained."""
    leftovers = {
        *(folder.path / name for name in _WRITTEN_AT_EXIT),
        *folder.path.glob("run_logs/Player-*.log"),
    }
    folder.remove_untrained()
    for path in leftovers:
        path.unlink(missing_ok=True)
    for path in (*folder.path.glob("*"), folder.path):
        with suppress(OSError):  # the user's own files stay, and mlagents then asks for --force
            path.rmdir()


def _leave(
    folder: RunFolder, contents: dict[Path, bytes], work_before: dict[Path, int], inference: bool
) -> None:
    if folder.claimed:
        folder.write_configuration()  # that of mlagents lacks the seed that it drew
    elif inference or _work_saved(folder.path) == work_before:  # by stock trainers too
        for path, content in contents.items():
            write_whole(path, content)


def _work_saved(run_folder: Path) -> dict[Path, int]:
    paths = (path for name in ("checkpoint.pt", EVENT_FILES) for path in run_folder.glob(f"*/{name}"))
    return {path: path.stat().st_mtime_ns for path in paths}
