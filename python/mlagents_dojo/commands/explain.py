"""`mlagents-dojo explain`: one HTML page on how a model plays."""

import argparse
import json
import sys
from contextlib import redirect_stdout

import mlagents_dojo as dojo
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords, add_other_flag, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    add = parser.add_argument
    add("model", metavar="MODEL.onnx", help="any ML-Agents model, or a run's folder for its best one")
    add("-o", "--output", default="explain.html", metavar="FILE.html", help="default: %(default)s")
    add_keywords(parser, dojo.explain, ("others",))
    add_other_flag(parser)
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        with redirect_stdout(sys.stderr):  # a game may print what it likes
            explanation = dojo.explain(**keywords(arguments, "json"))
    except KeyboardInterrupt:
        raise DojoError("Stopped, with no page. To be quicker, lower --episodes or --max-steps.") from None
    print(json.dumps(explanation.as_json()) if arguments.json else explanation)
    return 0
