"""`mlagents-dojo check`: say what Unity's Inspector would say about a model."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords
from dojo_bridge.commands.scene_flags import add_scene_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.onnx", help="or a .demo file, or a folder of them")
    parser.add_argument(
        "asset", type=Path, nargs="?", metavar="PREFAB_OR_SCENE", help="a .prefab or .unity file"
    )
    place = add_scene_arguments(parser)
    place.add_argument("--editor", action="store_true", help="wait for Play in the Editor")


def run(arguments: argparse.Namespace) -> int:
    result = dojo.check(**keywords(arguments))
    print(result)
    return 1 if result.faults else 0
