"""`mlagents-dojo export`: the .onnx of a checkpoint, ours or a stock trainer's."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords, add_scene_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="A .pt file of one of our trainers, or of stock's.")
    parser.add_argument("-o", "--output", type=Path, help="Where to write (default: beside the checkpoint).")
    add_keywords(parser, dojo.export)
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    print(dojo.export(**keywords(arguments)))
