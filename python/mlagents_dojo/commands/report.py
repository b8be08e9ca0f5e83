"""`mlagents-dojo report`: one HTML page about runs."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="a run or a sweep, or a folder of them")
    add("-o", "--output", default="report.html", metavar="FILE.html", help="default: %(default)s")
    add_keywords(parser, dojo.report)


def run(arguments: argparse.Namespace) -> None:
    print(f"Wrote {dojo.report(**keywords(arguments))}")
