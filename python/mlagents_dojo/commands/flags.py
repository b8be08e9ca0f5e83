"""Flags, made from settings or from the keywords of a function.

A flag that is not typed is left out of the arguments, so that the config or the default decides.
"""

import argparse
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any

from dojo_bridge.envs.options import SceneOptions, SingleSceneOptions
from dojo_trainers.config.sections import flags_of
from dojo_trainers.validation import Settings


def add_scene_flags(
    parser: argparse.ArgumentParser,
    kind: type[SceneOptions] = SingleSceneOptions,
    leave_out: Collection[str] = (),
) -> None:
    add_settings(parser.add_argument_group("where the agents are"), kind, (*kind.fixed, *leave_out))


def add_playing_flags(parser: argparse.ArgumentParser, function: Callable) -> None:
    """All but the files, for a command whose function plays a model."""
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor."
    add_keywords(parser, function, ("others",))
    parser.add_argument(
        "--other",
        dest="others",
        action=Assignments,
        metavar="BEHAVIOR=MODEL.onnx",
        help="a model, random or idle for another behavior (default: its model from the same run)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    add_scene_flags(parser)


def add_settings(
    group: argparse._ActionsContainer, kind: type[Settings], leave_out: Collection[str] = ()
) -> None:
    """Adds each setting that has a `Flag`."""
    for name, flag in flags_of(kind).items():
        if name not in leave_out:
            field = kind.model_fields[name]
            form = _form(inspect.formatannotation(field.annotation), field.default, flag.help, flag.metavar)
            group.add_argument(flag.option(name), dest=name, **form)


def add_keywords(
    group: argparse._ActionsContainer, function: Callable, leave_out: Collection[str] = ()
) -> None:
    """Adds each keyword-only parameter. Its help is its entry under "Args:" in the docstring."""
    parameters = inspect.signature(function).parameters
    entries = dict(re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "", re.MULTILINE))
    for name, parameter in parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and name not in leave_out:
            form = _form(str(parameter.annotation), parameter.default, entries.get(name))
            group.add_argument("--" + name.replace("_", "-"), **form)


def _form(annotation: str, default: Any, text: str | None, metavar: str | None = None) -> dict[str, Any]:
    """The arguments of `add_argument` for a value of this type."""
    types = set(re.findall(r"\w+", annotation))
    if text and default not in (None, (), {}) and default is not False:
        text += f" (default: {default})"
    form = {"default": argparse.SUPPRESS, "help": text.replace("%", "%%") if text else argparse.SUPPRESS}
    if "bool" in types:
        return form | {"action": "store_true"}
    if metavar == "...":
        return form | {"nargs": argparse.REMAINDER}
    if annotation.startswith(("dict", "Mapping")):
        return form | {"action": Assignments, "metavar": metavar or "NAME=VALUE"}
    kind, usual = (float, "X") if "float" in types else (int, "N") if "int" in types else (str, "NAME")
    return form | {
        "action": "append" if types & {"list", "Sequence"} else "store",
        "type": kind,
        "metavar": metavar or ("PATH" if "Path" in types else usual),
    }


class Assignments(argparse.Action):
    """Gathers the NAME=VALUE of a repeated flag, or of several words, into a dict."""

    def __call__(self, parser: Any, arguments: Any, words: Any, option: str | None = None) -> None:
        option = option or parser.prog
        for text in [words] if isinstance(words, str) else words:
            name, _, value = text.partition("=")
            given = getattr(arguments, self.dest, None) or {}
            if not (name and value):
                parser.error(f"{option}: '{text}' is not of the form {self.metavar}")
            if name in given:
                parser.error(f"{option} names {name} twice")
            setattr(arguments, self.dest, given | {name: value})
