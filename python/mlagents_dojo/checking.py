"""`check`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import counted, printable

if TYPE_CHECKING:
    from dojo_bridge.model_check.unity_agents import AgentSetup
    from dojo_trainers.export.importer import Remark


@dataclass(frozen=True)
class CheckResult:
    """What `check` found. Printing it gives the command's text."""

    description: list[str]
    findings: list[Remark]
    complete: bool = True  # false where scripts add sensors or actions that no file shows

    @property
    def faults(self) -> list[str]:
        """Empty if Unity would accept the file."""
        return [finding.text for finding in self.findings if finding.fault]

    @property
    def notes(self) -> list[str]:
        """Limits within which it works."""
        return [finding.text for finding in self.findings if not finding.fault]

    def __repr__(self) -> str:
        count = len(self.faults)
        all_clear = "No faults." if self.complete else "No faults in what could be compared."
        findings = [f"{'FAULT' if finding.fault else 'Note'}: {finding.text}" for finding in self.findings]
        verdict = f"{counted(count, 'fault')}." if count else all_clear
        return "\n".join(map(printable, [*self.description, "", *findings, verdict]))


def check(
    model: str | Path,
    asset: str | Path | None = None,
    *,
    project: str | Path | None = None,
    editor: bool = False,
    **scene: Any,
) -> CheckResult:
    """Says what Unity's importer and Inspector would say about a model, as `mlagents-dojo check` does.

    Args:
        model: An .onnx file, or a .demo file or a folder of them to describe and to compare with the agents.
        asset: A .prefab or .unity file with the agents that are to use it.
        project: A Unity project's folder. Compare it with the agents of its behavior in every scene there.
        editor: Compare it with the agents in the Editor, after waiting for Play.
        **scene: Or with those of `sim` or `env`. Each flag of the command is a keyword.

    Returns:
        The `faults` and the `notes`. A model that does not fit raises nothing.
    """
    from dojo_bridge.envs.options import SingleSceneOptions
    from dojo_bridge.model_check.description import describe, describe_setup
    from dojo_bridge.model_check.inspector import inspect_model
    from dojo_bridge.model_check.package import package_version
    from dojo_bridge.model_check.project import Project
    from dojo_bridge.model_check.setups import compare, find_setups, project_setups
    from dojo_trainers.export.importer import Remark, engine_of

    options = SingleSceneOptions.of(scene)
    places = [place for place in (asset, project is not None, not options.in_editor, editor) if place]
    if len(places) > 1:
        raise DojoError(
            "Give a prefab or scene file, --project, --sim, --env or --editor, but only one of them."
        )
    if options.behavior and not places:
        raise DojoError("--behavior needs a prefab or scene file, --project, --sim, --env or --editor.")
    if asset or project is not None or not places:
        options.refuse_unplayed("without --sim, --env or --editor", "behavior")

    path, lines, findings = Path(model), list[str](), list[Remark]()
    unity = None if project is None else Project.at(project)

    def setups_for(behavior: str) -> dict[AgentSetup, str]:
        if unity:
            return project_setups(unity, options.behavior, path, behavior)
        return dict.fromkeys(find_setups(asset, options) if places else (), "")

    if path.suffix.lower() == ".demo" or any(path.glob("*.demo")):
        from dojo_bridge.model_check.demos import describe_demo, inspect_demo
        from dojo_trainers.demos.loading import find_demos
        from dojo_trainers.demos.reading import read_demo

        demos = {file: read_demo(file) for file in (find_demos(path) if path.is_dir() else [path])}
        setups = setups_for(next(iter(demos.values())).spec.behavior)
        for file, demo in demos.items():
            label = f"{file.name}: " if path.is_dir() else ""
            lines += [str(file), *describe_demo(demo)]
            findings += [Remark(label + each.text, each.fault) for each in inspect_demo(demo, [*setups])]
    else:
        version = package_version(unity.assets if unity else Path(asset or model))
        inspection = inspect_model(path, engine_of(version))
        setups = setups_for(inspection.model.metadata.behavior) if inspection.model else {}
        if setups and (running := next(iter(setups)).spec.package_version):
            inspection = inspect_model(path, engine_of(version := running))
        lines, findings = [str(model), *describe(inspection)], inspection.findings
        lines += [f"Checked for ML-Agents {version}"] * bool(engine_of(version))
        for setup, place in setups.items():
            remarks = compare(inspection.model, setup) if inspection.model else ()
            findings += [Remark(f"{place}: " * bool(place) + each.text, each.fault) for each in remarks]
    lines += [line for setup, file in setups.items() for line in describe_setup(setup, file)]
    return CheckResult(lines, list(dict.fromkeys(findings)), all(setup.complete for setup in setups))
