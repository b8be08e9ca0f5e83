"""`mlagents-dojo explain`: one HTML page on how a model plays."""

import argparse

import mlagents_dojo as dojo
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.commands import print_result
from mlagents_dojo.commands.flags import add_playing_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.onnx", help="any ML-Agents model, or a run's folder for its best one")
    add("-o", "--output", default="explain.html", metavar="FILE.html", help="default: %(default)s")
    add_playing_flags(parser, dojo.explain)


def run(arguments: argparse.Namespace) -> None:
    try:
        print_result(dojo.explain, arguments)
    except KeyboardInterrupt:
        raise DojoError("Stopped, with no page. To be quicker, lower --episodes or --max-steps.") from None
