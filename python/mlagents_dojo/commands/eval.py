"""`mlagents-dojo eval`: score exported models, and play matches between them."""

import argparse

import mlagents_dojo as dojo
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.commands import print_result
from mlagents_dojo.commands.flags import add_playing_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = "any ML-Agents model; several, or a run's folder, are ranked"
    parser.add_argument("model", nargs="*", metavar="MODEL.onnx", help=models)
    add_playing_flags(parser, dojo.evaluate)
    parser.epilog = (
        f"{parser.epilog} --set takes a list, as NAME=1,2,5, or a range, as NAME=5:20 or with a step "
        "NAME=5:20:2.5, and then scores each value."
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        result = print_result(dojo.evaluate, arguments)
    except KeyboardInterrupt:
        raise DojoError(
            "Stopped before the last episode. If they take too long, lower --max-steps."
        ) from None
    return 0 if result.passed else 1
