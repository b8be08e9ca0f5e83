"""`mlagents-dojo check`: say what Unity's Inspector would say about a model."""

import argparse

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx", help="a model, or a .demo file or a folder of them")
    parser.add_argument("asset", nargs="?", metavar="PREFAB_OR_SCENE", help="a .prefab or .unity file")
    add_keywords(parser, dojo.check)
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    result = dojo.check(**keywords(arguments))
    print(result)
    return 1 if result.faults else 0
