"""`mlagents-dojo export`: the .onnx of a checkpoint, with no game running."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="A .pt file of one of our trainers.")
    parser.add_argument("-o", "--output", type=Path, help="Where to write (default: beside the checkpoint).")
    parser.add_argument("--force", action="store_true", help="Replace the output if it exists.")
    add_import_flag(parser)


def add_import_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-import",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="A custom encoder that a checkpoint may import, which runs its code. Repeat it for more.",
    )


def run(arguments: argparse.Namespace) -> int:
    print(dojo.export(**keywords(arguments)))
    return 0
