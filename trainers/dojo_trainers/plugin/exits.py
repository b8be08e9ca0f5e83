"""Refusals without a traceback, in a program whose main function is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable_lines


@contextmanager
def exit_on_error() -> Iterator[None]:
    """mlagents still saves and closes its players on the way out."""
    try:
        yield
    except DojoError as error:
        raise SystemExit(f"error: {printable_lines(error)}") from error
