"""`mlagents-dojo levels`: weaker versions of a model, calibrated by playing."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import Assignments, add_keywords, add_other_flag, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    add = parser.add_argument
    add("model", metavar="MODEL.onnx", help="any ML-Agents model")
    add(
        "targets",
        nargs="+",
        action=Assignments,
        metavar="NAME=PERCENT",
        help="a level, and how far it lies on the way from random play to the model, as easy=30",
    )
    add("-o", "--output", type=Path, metavar="FOLDER", help="where to write (default: beside the model)")
    add_keywords(parser, dojo.levels, ("others",))
    add_other_flag(parser)
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # a game may print what it likes
        result = dojo.levels(**keywords(arguments, "json"))
    print(json.dumps(result.as_json()) if arguments.json else result)
    return 0
