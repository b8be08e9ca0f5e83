"""A config that fits what random play has shown, with the reason beside each choice."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from dojo_bridge.doctor.random_play import PlayedBehavior
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.yaml_file import yaml_text
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.scene import gamma_for, reward_delay

_HEADER = "# A starting point from `mlagents-dojo doctor`. Whatever is left out has a default.\n"
_ODD_SCALES = {"huge-reward", "tiny-reward"}


def starting_config(
    behaviors: Mapping[str, PlayedBehavior],
    findings: Mapping[str, Sequence[Finding]],
    parameters: Mapping[str, float],
) -> str:
    text = _HEADER + "behaviors:\n"
    for name, behavior in behaviors.items():
        entry, reasons = _entry(behavior, {finding.kind for finding in findings[name]})
        first, *lines = yaml_text({name: entry}).splitlines()
        explained = [_explained(line, reasons) for line in lines]
        text += textwrap.indent("\n".join([first, *explained, ""]), "  ")
    return text + (yaml_text({"environment_parameters": dict(parameters)}) if parameters else "")


def _entry(behavior: PlayedBehavior, kinds: set[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings, and the reasons for some of them by their own key."""
    survey, reasons = (
        behavior.survey,
        {"trainer_type": "needs no tuning, and stops once it no longer improves"},
    )
    extrinsic = {"gamma": 0.99}
    signals: dict[str, Any] = {"extrinsic": extrinsic}
    entry: dict[str, Any] = {"trainer_type": AUTO, "reward_signals": signals}

    if (delay := reward_delay(survey)) > 100:
        extrinsic["gamma"], reasons["gamma"] = gamma_for(delay), f"the reward comes after {delay:,} decisions"
    if kinds & {"no-reward", "same-reward"} and not kinds & _ODD_SCALES:
        signals["curiosity"], reasons["curiosity"] = {"strength": 0.02}, "random play never reached a goal"
    return entry, reasons


def _explained(line: str, reasons: Mapping[str, str]) -> str:
    reason = reasons.get(line.strip().partition(":")[0])
    return f"{line}  # {reason}" if reason else line
