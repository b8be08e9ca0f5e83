"""What training found, which leads the page."""

from collections.abc import Sequence

from dojo_bridge.report.page import Note, Notes, Section
from dojo_bridge.report.runs import StoredRun


def findings_section(runs: Sequence[StoredRun]) -> Section | None:
    """A finding that several seeds share is given once, in the words of the first."""
    sharing: dict[tuple[str, str, str], list[StoredRun]] = {}
    for run in runs:
        for key in run.findings:
            sharing.setdefault((run.behavior, run.group or run.name, key), []).append(run)
    notes = []
    for (behavior, _, key), found_in in sharing.items():
        step, text = found_in[0].findings[key]
        names = ", ".join(run.name for run in found_in)
        notes.append(Note(f"{key.partition('/')[0]}: {behavior} in {names}, at step {step:,}", text))
    return Section("Findings", [Notes(notes)]) if notes else None
