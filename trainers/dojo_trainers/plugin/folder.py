"""The results folder under `mlagents-learn`, which writes its records into it however a run ends."""

import atexit
from contextlib import ExitStack
from copy import deepcopy
from functools import cache
from pathlib import Path

from dojo_trainers.config.sections import CheckpointSettings
from dojo_trainers.core.files import write_whole
from dojo_trainers.results.contents import run_files
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.results.staging import remove_empty, require_movable

_at_exit = ExitStack()
atexit.register(_at_exit.close)


@cache
def own_folder(path: Path, resume: bool, training: bool) -> RunFolder:
    """One for all the trainers of the process, and locked until it ends."""
    folder = RunFolder(path, resume)
    if training:
        _at_exit.enter_context(folder.takeover.held())
        _at_exit.callback(_record_seed, folder)
    return folder


@cache
def prepare_folder(settings: CheckpointSettings) -> None:
    """Runs while mlagents reads the config, which is the only chance to act before it does."""
    folder = own_folder(settings.run_folder, settings.resume, not settings.inference)
    folder.check_start(settings.force)
    if settings.inference:  # it holds no lock, so it can stash nothing
        for path in filter(Path.is_file, folder.records):
            _at_exit.callback(write_whole, path, path.read_bytes())
    elif settings.resume or settings.force:
        folder.takeover.protect_records()
    else:
        _remove_untrained(folder)
    if settings.resume:
        folder.status.read()
        listed = deepcopy(folder.status.entries)
        folder.read_status()
        if folder.status.entries != listed:
            folder.status.write()  # mlagents takes the lessons and ratings from this file


def clear_for_stock_trainers(path: Path) -> None:
    """They write from their first moment, so the earlier run cannot stay until ours have learned."""
    own_folder(path, False, True).takeover.set_aside()


def _record_seed(folder: RunFolder) -> None:
    """The configuration that mlagents has just written lacks the seed that it drew."""
    if folder.claimed:
        folder.write_configuration()


def _remove_untrained(folder: RunFolder) -> None:
    """mlagents refuses any folder that exists. The user's own files stay, and it then asks for --force."""
    files = [*run_files(folder), *folder.player_logs.existing()]
    require_movable(files)
    for path in files:
        path.unlink()
    remove_empty([*folder.path.glob("*"), folder.path])
