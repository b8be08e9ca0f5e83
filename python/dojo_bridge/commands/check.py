"""`mlagents-dojo check`: say what Unity's Inspector would say about a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dojo_bridge.commands.scene_flags import add_scene_arguments, refuse_idle_flags
from dojo_trainers.errors import DojoError, did_you_mean

if TYPE_CHECKING:
    from dojo_bridge.model_check.unity_agents import AgentSetup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    parser.add_argument(
        "asset", type=Path, nargs="?", metavar="PREFAB_OR_SCENE", help="a .prefab or .unity file"
    )
    place = add_scene_arguments(parser)
    place.add_argument("--editor", action="store_true", help="wait for Play in the Editor")


def run(arguments: argparse.Namespace) -> int:
    from dojo_bridge.model_check.description import describe, describe_setup
    from dojo_bridge.model_check.inspector import inspect_model
    from dojo_bridge.model_check.setups import compare

    places = [place for place in (arguments.asset, arguments.sim, arguments.env, arguments.editor) if place]
    if len(places) > 1:
        raise DojoError("Give a prefab or scene file, --sim, --env or --editor, but only one of them.")
    if arguments.behavior and not places:
        raise DojoError("--behavior needs a prefab or scene file, --sim, --env or --editor.")
    refuse_idle_flags(arguments, in_unity=arguments.editor)

    inspection = inspect_model(arguments.model)
    lines, findings = [str(arguments.model), *describe(inspection)], inspection.findings
    all_clear = "No faults."
    if places and inspection.model:
        for setup in _setups(arguments):
            lines += describe_setup(setup)
            findings += compare(inspection.model, setup)
            if setup.sensor_scripts or setup.actuator_scripts:
                all_clear = "No faults in what could be compared."
    findings = list(dict.fromkeys(findings))
    faults = sum(finding.fault for finding in findings)
    lines += ["", *(f"{'FAULT' if finding.fault else 'Note'}: {finding.text}" for finding in findings)]
    print(*lines, f"{faults} fault{'s' * (faults > 1)}." if faults else all_clear, sep="\n")
    return 1 if faults else 0


def _setups(arguments: argparse.Namespace) -> "list[AgentSetup]":
    from dojo_bridge.evaluation.sim import open_game
    from dojo_bridge.model_check.unity_agents import AgentSetup, read_agents

    if arguments.sim:
        return [AgentSetup(open_game(arguments.sim, None, arguments.seed, arguments.behavior).spec)]
    if not arguments.asset:
        from dojo_bridge.evaluation.live import find_spec, open_unity

        with open_unity(arguments) as environment:
            return [AgentSetup(find_spec(environment, arguments.behavior))]

    setups = read_agents(arguments.asset)
    names = sorted({setup.spec.behavior for setup in setups})
    if arguments.behavior is None and len(names) > 1:
        raise DojoError(f"{arguments.asset} has the behaviors {names}. Choose one with --behavior.")
    if arguments.behavior not in (None, *names):
        raise DojoError(
            f"{arguments.asset} has only the behaviors {names}.{did_you_mean(arguments.behavior, names)}"
        )
    return [setup for setup in setups if arguments.behavior in (None, setup.spec.behavior)]
