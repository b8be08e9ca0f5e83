"""`mlagents-dojo eval`: score an exported model."""

import argparse
import json
import math
import sys
from contextlib import redirect_stdout
from pathlib import Path

from dojo_bridge.commands.scene_flags import add_scene_arguments, between, refuse_idle_flags
from dojo_trainers.errors import DojoError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    count = between(int, 1, 10**7)
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.onnx", help="any ML-Agents model")
    add("--episodes", type=count, default=30, metavar="N", help="default: 30")
    add("--deterministic", action="store_true", help="take the best action, as Deterministic Inference does")
    add("--epsilon", type=between(float, 0, 1), default=0.0, help="the share of decisions made at random")
    add("--max-steps", type=count, metavar="N", help="cut each episode off after this many decisions")
    add("--agents", type=between(int, 1, 10**4), metavar="N", help="how many play at once in --sim")
    add(
        "--set",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an environment parameter",
    )
    add("--random", action="store_true", help="score random play too")
    add("--scripted", action="store_true", help="score the --sim's scripted player and random play too")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--video", type=Path, metavar="FILE.gif", help="record the first episode")
    add("--fps", type=between(float, 0.1, 50), help="decisions a second in the video (default: 10)")
    add_scene_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    _refuse_conflicts(arguments)
    from dojo_bridge.evaluation.evaluate import evaluate
    from dojo_bridge.evaluation.result import as_json, as_text
    from dojo_bridge.evaluation.trained_with import parameters_note

    try:
        with redirect_stdout(sys.stderr):  # a game may print what it likes
            result = evaluate(arguments)
    except KeyboardInterrupt:
        raise DojoError("Stopped before the last episode. If they never end, use --max-steps.") from None
    print(json.dumps(as_json(result)) if arguments.json else as_text(result), flush=True)
    if note := parameters_note(arguments.model, dict(arguments.set), arguments.sim):
        print(f"\n{note}", file=sys.stderr)
    return 0


def _parameter(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name and math.isfinite(float(value)):
            return name, float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=NUMBER")


def _refuse_conflicts(arguments: argparse.Namespace) -> None:
    refuse_idle_flags(arguments, in_unity=not arguments.sim)
    for flag in ("agents", "scripted"):
        if getattr(arguments, flag) and not arguments.sim:
            raise DojoError(f"--{flag} needs --sim.")
    if arguments.fps and not arguments.video:
        raise DojoError("--fps needs --video.")
    if arguments.video and arguments.video.suffix.lower() != ".gif":
        raise DojoError(f"--video writes a GIF, so name the file {arguments.video.stem}.gif.")
