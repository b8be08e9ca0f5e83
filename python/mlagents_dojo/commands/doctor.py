"""`mlagents-dojo doctor`: play a scene or read a project, and say what may keep it from being learned."""

import argparse

import mlagents_dojo as dojo
from dojo_trainers.core.text import printable_lines
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no --project, --sim or --env, it waits for Play in the Editor."
    add_keywords(parser, dojo.doctor)
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    print(printable_lines(dojo.doctor(**keywords(arguments))))
