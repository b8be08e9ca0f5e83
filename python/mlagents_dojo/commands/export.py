"""`mlagents-dojo export`: the .onnx of a checkpoint, with no game running."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="A .pt file of one of our trainers.")
    parser.add_argument("-o", "--output", type=Path, help="Where to write (default: beside the checkpoint).")
    add_keywords(parser, dojo.export)


def run(arguments: argparse.Namespace) -> int:
    print(dojo.export(**keywords(arguments)))
    return 0
