"""`mlagents-dojo configs`: the example configs, wherever the package is installed."""

import argparse
from pathlib import Path

from dojo_trainers.core.files import write_whole

_PACKAGE = Path(__file__).parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("config"), help="where to copy them (default: config)"
    )


def run(arguments: argparse.Namespace) -> None:
    # A wheel carries them inside the package, and a checkout at its root.
    examples = _PACKAGE / "config" if (_PACKAGE / "config").is_dir() else _PACKAGE.parents[1] / "config"
    for example in sorted(examples.rglob("*.yaml")):
        copy = arguments.folder / example.relative_to(examples)
        if copy.exists():
            print(f"{copy} is there already, and was kept")
        else:
            write_whole(copy, example.read_bytes())
            print(copy)
