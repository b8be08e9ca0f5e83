"""Reading a command line."""

import argparse
import glob
from collections.abc import Sequence
from typing import NoReturn

from dojo_trainers.core.errors import DojoError


class Parser(argparse.ArgumentParser):
    """A wrong flag is a `DojoError`, like any other fault that the user can mend."""

    def error(self, message: str) -> NoReturn:
        raise DojoError(f"{message}. See {self.prog} --help.")


def expand_wildcards(words: Sequence[str]) -> list[str]:
    """What a POSIX shell does with `*` and `?`, and Windows leaves to us. A player's words stay as typed."""
    end = words.index("--env-args") if "--env-args" in words else len(words)
    matches = (sorted(glob.glob(word.replace("[", "[[]"))) or [word] for word in words[:end])  # noqa: PTH207
    return [*(path for paths in matches for path in paths), *words[end:]]
