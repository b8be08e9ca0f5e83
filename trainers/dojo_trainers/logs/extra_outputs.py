"""Loggers from outside: those that packages register, and those that a run is given."""

from collections.abc import Collection, Sequence
from importlib.metadata import entry_points

from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.extensions import import_named
from dojo_trainers.logs.logger import LogOutput


def extra_outputs(
    config: RunConfig, given: Sequence[LogOutput | str] = (), leave_out: Collection[str] = ()
) -> list[LogOutput]:
    """`leave_out` holds names of entry points."""
    if not isinstance(given, list | tuple) or not all(isinstance(each, LogOutput | str) for each in given):
        raise DojoError("loggers takes a list of LogOutput objects, or of names as package.module:Class.")
    entries = entry_points(group="mlagents_dojo.log_outputs")
    registered = [entry.value for entry in entries if entry.name not in leave_out]
    outputs: list[LogOutput] = []
    for each in [*registered, *(each for each in given if each not in registered)]:
        outputs += _made(each, config) if isinstance(each, str) else [each]
    return outputs


def _made(location: str, config: RunConfig) -> list[LogOutput]:
    found = import_named(location, "logger")
    if isinstance(found, type):
        made = [found()] if issubclass(found, LogOutput) else None
    else:
        made = found(config) if callable(found) else None
    if not (isinstance(made, list) and all(isinstance(each, LogOutput) for each in made)):
        raise DojoError(
            f"'{location}' is no logger. Name a subclass of LogOutput, or a function that makes a list of "
            "them from the config."
        )
    return made
