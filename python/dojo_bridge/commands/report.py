"""`mlagents-dojo report`: one HTML page about runs."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords
from dojo_bridge.commands.export import add_import_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="a folder such as results/my_run, or a sweep's")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE.html",
        help="default: report.html",
    )
    add("--sim", metavar="NAME", help="the game that the runs learned, to score and picture their models in")
    add("--best", action="store_true", help="score and picture each run's best model, not its last")
    add("--curves-only", action="store_true", help="play no model, which is quicker")
    add_import_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    print(f"Wrote {dojo.report(**keywords(arguments))}")
    return 0
