"""Reading a command line."""

import argparse
from typing import NoReturn

from dojo_trainers.core.errors import DojoError


class Parser(argparse.ArgumentParser):
    """A wrong flag is a `DojoError`, like any other fault that the user can mend."""

    def error(self, message: str) -> NoReturn:
        raise DojoError(f"{message}. See {self.prog} --help.")
