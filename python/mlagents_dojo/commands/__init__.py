"""One module for each subcommand, with `add_arguments(parser)` and `run(arguments)`.

A command prints. Its work is done by the function of `mlagents_dojo` that takes its flags as keywords.
"""

from argparse import Namespace
from typing import Any


def keywords(arguments: Namespace, *leave_out: str) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name not in ("run", *leave_out)}
