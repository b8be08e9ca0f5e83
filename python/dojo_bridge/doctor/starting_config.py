"""A config that fits what random play has shown, with the reason beside each choice."""

import textwrap
from collections.abc import Mapping
from typing import Any

from dojo_bridge.doctor.random_play import PlayedBehavior
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.yaml_file import yaml_text
from dojo_trainers.diagnosis.scene import gamma_for, reward_delay

_HEADER = "# A starting point from `mlagents-dojo doctor`. Whatever is left out has a default.\n"


def starting_config(behaviors: Mapping[str, PlayedBehavior], parameters: Mapping[str, float]) -> str:
    text = _HEADER + "behaviors:\n"
    for name, behavior in behaviors.items():
        entry, reasons = _entry(behavior)
        first, *lines = yaml_text({name: entry}).splitlines()
        explained = [_explained(line, reasons) for line in lines]
        text += textwrap.indent("\n".join([first, *explained, ""]), "  ")
    return text + (yaml_text({"environment_parameters": dict(parameters)}) if parameters else "")


def _entry(behavior: PlayedBehavior) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings, and the reasons for some of them by their own key."""
    gamma, reasons = 0.99, {"trainer_type": "needs no tuning, and stops once it no longer improves"}
    if (delay := reward_delay(behavior.survey)) > 100:
        gamma, reasons["gamma"] = gamma_for(delay), f"the reward comes after {delay:,} decisions"
    return {"trainer_type": AUTO, "reward_signals": {"extrinsic": {"gamma": gamma}}}, reasons


def _explained(line: str, reasons: Mapping[str, str]) -> str:
    reason = reasons.get(line.strip().partition(":")[0])
    return f"{line}  # {reason}" if reason else line
