"""`mlagents-dojo report`: one HTML page about runs."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from dojo_bridge.commands.export import add_import_flag
from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole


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
    add("--sim", metavar="NAME", help="the game that the runs learned, to map their hidden layer in it")
    add("--best", action="store_true", help="picture each run's best model, not its last")
    add("--curves-only", action="store_true", help="play no model, which is quicker")
    add_import_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    if not all(map(find_spec, ("jinja2", "matplotlib", "sklearn"))):
        raise DojoError("report needs its plotting libraries: install mlagents-dojo[report].")
    if arguments.output.suffix.lower() not in (".html", ".htm"):
        raise DojoError(f"--output must name an .html file, not {arguments.output}.")
    if arguments.curves_only and (arguments.sim or arguments.best or arguments.allow_import):
        raise DojoError("--curves-only plays no model, so it has no use for --sim, --best or --allow-import.")
    from dojo_bridge.report.page import render_page
    from dojo_bridge.report.runs import read_runs
    from dojo_bridge.report.sections import run_sections
    from dojo_bridge.report.sweep import unfold_sweeps

    sections, folders = unfold_sweeps(arguments.runs)
    runs = read_runs(folders)
    sections += run_sections(
        runs,
        sim=arguments.sim,
        best=arguments.best,
        play=not arguments.curves_only,
        importable=arguments.allow_import,
    )
    names = list(dict.fromkeys(path.resolve().name for path in arguments.runs))
    title = ", ".join(names) if len(names) <= 4 else f"{len(names)} runs"
    write_whole(arguments.output, render_page(title, sections).encode(errors="replace"))
    print(f"Wrote {arguments.output}")
    return 0
