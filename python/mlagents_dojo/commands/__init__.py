"""One module for each command, with `add_arguments(parser)` and `run(arguments)`, whose None is exit code 0.

A command prints. Its work is done by the function of `mlagents_dojo` that takes its flags as keywords.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from dojo_trainers.core.text import printable_lines


def keywords(arguments: Namespace, *leave_out: str) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name not in ("run", *leave_out)}


def print_result(function: Callable[..., Any], arguments: Namespace) -> Any:
    """Calls a function with the flags, and prints what it returns as text, or with --json as JSON."""
    with redirect_stdout(sys.stderr):  # a game may print what it likes
        result = function(**keywords(arguments, "json"))
    print(json.dumps(result.as_json()) if arguments.json else printable_lines(result))
    return result
