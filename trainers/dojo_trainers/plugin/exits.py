"""Refusals without a traceback, in a program whose main function is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from dojo_trainers.errors import DojoError


@contextmanager
def exit_on_error() -> Iterator[None]:
    """mlagents still saves and closes its players on the way out."""
    try:
        yield
    except DojoError as error:
        raise SystemExit(f"error: {error}") from error
