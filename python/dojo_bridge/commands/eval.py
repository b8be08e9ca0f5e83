"""`mlagents-dojo eval`: score exported models, and play matches between them."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords
from dojo_bridge.commands.scene_flags import add_parameter_flag, add_scene_arguments, between
from dojo_trainers.errors import DojoError
from dojo_trainers.text import printable_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    count = between(int, 1, 10**7)
    add = parser.add_argument
    add(
        "model",
        type=Path,
        nargs="*",
        metavar="MODEL.onnx",
        help="any ML-Agents model; several, or a run's folder, are ranked",
    )
    add("--opponent", metavar="MODEL.onnx|random|scripted", help="play matches against this")
    add(
        "--other",
        dest="others",
        type=_other,
        action="append",
        default=[],
        metavar="BEHAVIOR=MODEL.onnx",
        help="a model, or random, for another behavior of the scene",
    )
    add("--episodes", type=count, default=30, metavar="N", help="default: 30")
    add("--deterministic", action="store_true", help="take the best action, as Deterministic Inference does")
    add("--epsilon", type=between(float, 0, 1), default=0.0, help="the share of decisions made at random")
    add("--max-steps", type=count, metavar="N", help="cut each episode off after this many decisions")
    add("--agents", type=between(int, 1, 10**4), metavar="N", help="how many play at once in --sim")
    add_parameter_flag(parser)
    add("--random", action="store_true", help="score random play too")
    add("--scripted", action="store_true", help="score the --sim's scripted player and random play too")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--video", type=Path, metavar="FILE.gif", help="record the first episode")
    add("--fps", type=between(float, 0.1, 50), help="decisions a second in the video (default: 10)")
    add("--record", type=Path, metavar="FILE.demo", help="save the model's play, or without one the script's")
    add_scene_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from dojo_bridge.evaluation.trained_with import parameters_note

    arguments.parameters, arguments.others = dict(arguments.parameters), dict(arguments.others)
    try:
        with redirect_stdout(sys.stderr):  # a game may print what it likes
            result = dojo.evaluate(**keywords(arguments, "json"))
    except KeyboardInterrupt:
        raise DojoError("Stopped before the last episode. If they never end, use --max-steps.") from None
    print(json.dumps(result.as_json()) if arguments.json else printable_lines(result), flush=True)
    model = result.arguments.model  # the first
    if model and (note := parameters_note(model, arguments.parameters, arguments.sim)):
        print(f"\n{printable_lines(note)}", file=sys.stderr)
    return 0


def _other(text: str) -> tuple[str, str]:
    behavior, _, model = text.partition("=")
    if not (behavior and model):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form BEHAVIOR=MODEL.onnx")
    return behavior, model
