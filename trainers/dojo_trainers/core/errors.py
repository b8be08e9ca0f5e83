"""Faults that the user can mend. Their message is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DojoError(Exception):
    """A problem that the user can fix. Its message names the cause, and the cure if there is one."""


class GameError(DojoError):
    """A game in Python cannot be made or played as asked."""


class DivergedError(DojoError):
    """Learning produced numbers that must not be saved."""


class DamagedError(DojoError):
    """A stored file cannot be read."""


class WriteError(DojoError):
    """A file could not be written, which may pass."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that suggests the nearest known name, or nothing."""
    near = get_close_matches(name, list(known), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""
