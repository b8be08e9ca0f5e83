"""`mlagents-dojo eval`: score exported models, and play matches between them."""

import argparse
import json
import sys
from contextlib import redirect_stdout

import mlagents_dojo as dojo
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable_lines
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords, add_other_flag, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With neither --sim nor --env, it waits for Play in the Editor. --set takes a list, as NAME=1,2,5, "
        "or a range, as NAME=5:20 or with a step NAME=5:20:2.5, and then scores each value."
    )
    add = parser.add_argument
    add(
        "model",
        nargs="*",
        metavar="MODEL.onnx",
        help="any ML-Agents model; several, or a run's folder, are ranked",
    )
    add_keywords(parser, dojo.evaluate, ("others",))
    add_other_flag(parser)
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        with redirect_stdout(sys.stderr):  # a game may print what it likes
            result = dojo.evaluate(**keywords(arguments, "json"))
    except KeyboardInterrupt:
        raise DojoError(
            "Stopped before the last episode. If they take too long, lower --max-steps."
        ) from None
    print(json.dumps(result.as_json()) if arguments.json else printable_lines(result))
    return 0 if result.passed else 1
