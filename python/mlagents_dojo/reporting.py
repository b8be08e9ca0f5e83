"""`report`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole


def report(
    runs: str | Path | Sequence[str | Path],
    output: str | Path = "report.html",
    *,
    sim: str | None = None,
    best: bool = False,
    curves_only: bool = False,
    allow_import: Sequence[str] = (),
) -> Path:
    """Writes one HTML page about runs or a sweep, as `mlagents-dojo report` does.

    Args:
        runs: One or more folders, such as results/my_run. One that holds runs stands for them all.
        output: The .html file to write.
        sim: The game that the runs learned, to score their models and map their hidden layer in it.
        best: Score and picture each run's best model, not its last.
        curves_only: Play no model, which is quicker.
        allow_import: The custom encoders, each as "module:Class", whose code the checkpoints may run.

    Returns:
        The path of the page.
    """
    paths, output = [Path(runs)] if isinstance(runs, str | Path) else list(map(Path, runs)), Path(output)
    if not paths:
        raise DojoError("Give at least one run, such as results/my_run.")
    if output.suffix.lower() not in (".html", ".htm"):
        raise DojoError(f"--output must name an .html file, not {output}.")
    if curves_only and (sim or best or allow_import):
        raise DojoError("--curves-only plays no model, so it has no use for --sim, --best or --allow-import.")
    from dojo_bridge.report.findings import findings_section
    from dojo_bridge.report.page import render_page
    from dojo_bridge.report.runs import read_runs, runs_below
    from dojo_bridge.report.sections import run_sections
    from dojo_bridge.report.seeds import group_seeds
    from dojo_bridge.report.sweep import unfold_sweeps

    sections, folders = unfold_sweeps([run for path in paths for run in runs_below(path) or [path]])
    stored = group_seeds(read_runs(folders))
    if findings := findings_section(stored):
        sections.insert(0, findings)
    sections += run_sections(stored, sim=sim, best=best, play=not curves_only, importable=allow_import)
    names = list(dict.fromkeys(path.resolve().name for path in paths))
    title = ", ".join(names) if len(names) <= 4 else f"{len(names)} runs"
    write_whole(output, render_page(title, sections).encode(errors="replace"))
    return output
