"""`mlagents-dojo levels`: weaker versions of a model, calibrated by playing."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import print_result
from mlagents_dojo.commands.flags import Assignments, add_playing_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.onnx", help="any ML-Agents model, or a run's folder for its best one")
    add(
        "targets",
        nargs="+",
        action=Assignments,
        metavar="NAME=PERCENT",
        help="a level, and how far it lies on the way from random play to the model, as easy=30",
    )
    add("-o", "--output", type=Path, metavar="FOLDER", help="where to write (default: beside the model)")
    add_playing_flags(parser, dojo.levels)


def run(arguments: argparse.Namespace) -> None:
    print_result(dojo.levels, arguments)
