"""`mlagents-dojo export`: the .onnx of a checkpoint, with no game running."""

import argparse
from pathlib import Path

from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole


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
    from dojo_trainers.export.model import export_model
    from dojo_trainers.run.checkpoint import load_actor

    actor = load_actor(arguments.checkpoint, arguments.allow_import)
    output = arguments.output or arguments.checkpoint.with_suffix(".onnx")
    if output.suffix != ".onnx":
        raise DojoError(f"Unity imports only files that end in .onnx, unlike {output}.")
    if output.exists() and not arguments.force:
        raise DojoError(f"{output} exists. Give another --output, or --force.")
    write_whole(output, export_model(actor))
    print(output)
    return 0
