"""`mlagents-dojo doctor`: play a scene at random, and say what may keep it from being learned."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords
from dojo_bridge.commands.scene_flags import add_parameter_flag, add_scene_arguments, between
from dojo_trainers.text import printable_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    add = parser.add_argument
    add(
        "--seconds",
        type=between(float, 0.1, 10**5),
        default=30.0,
        help="play at most this long (default: 30)",
    )
    add("--agents", type=between(int, 1, 10**4), metavar="N", help="how many play at once in --sim")
    add_parameter_flag(parser)
    add("--write", type=Path, metavar="FILE.yaml", help="write a starting config that fits the scene")
    add_scene_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    arguments.parameters = dict(arguments.parameters)
    print(printable_lines(dojo.doctor(**keywords(arguments))))
    return 0
