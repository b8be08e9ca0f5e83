"""`mlagents-dojo clone`: a policy from demonstrations alone, with no game running."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("demos", type=Path, nargs="+", metavar="PATH", help=".demo files, or their folders")
    add("-o", "--output", type=Path, metavar="MODEL.onnx", help="where to write; MODEL.pt goes beside it")
    add_keywords(parser, dojo.clone)


def run(arguments: argparse.Namespace) -> None:
    print(dojo.clone(**keywords(arguments)))
