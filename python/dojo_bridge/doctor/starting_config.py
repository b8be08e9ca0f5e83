"""A config that fits what random play has shown, with the reason beside each choice."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from dojo_bridge.doctor.random_play import PlayedBehavior
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.yaml_file import yaml_text
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.scene import gamma_for, reward_delay, scale_for

_HEADER = "# A starting point from `mlagents-dojo doctor`. Whatever is left out has a default.\n"
_BATCH_SIZE, _BUFFER_SIZE = 256, 4096
_STEPS_OF_EACH_AGENT = 32  # between updates, at least
_ODD_SCALES = {"huge-reward", "tiny-reward"}
_SMALL_IMAGES = (("fully_connected", 5), ("match3", 20))  # each for those with a side below this


def starting_config(
    behaviors: Mapping[str, PlayedBehavior],
    findings: Mapping[str, Sequence[Finding]],
    teams: int,
    parameters: Mapping[str, float],
) -> str:
    text = _HEADER + "behaviors:\n"
    for name, behavior in behaviors.items():
        entry, reasons = _entry(behavior, {finding.kind for finding in findings[name]}, teams)
        first, *lines = yaml_text({name: entry}).splitlines()
        explained = [_explained(line, reasons) for line in lines]
        text += textwrap.indent("\n".join([first, *explained, ""]), "  ")
    return text + (yaml_text({"environment_parameters": dict(parameters)}) if parameters else "")


def _entry(behavior: PlayedBehavior, kinds: set[str], teams: int) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings, and the reasons for some of them by their own key."""
    survey, reasons = (
        behavior.survey,
        {"trainer_type": "needs no tuning, and stops once it no longer improves"},
    )
    extrinsic = {"gamma": 0.99}
    signals: dict[str, Any] = {"extrinsic": extrinsic}
    entry: dict[str, Any] = {"trainer_type": AUTO, "network_settings": {}, "reward_signals": signals}

    if (delay := reward_delay(survey)) > 100:
        extrinsic["gamma"], reasons["gamma"] = gamma_for(delay), f"the reward comes after {delay:,} decisions"
    if kinds & {"no-reward", "same-reward"} and not kinds & _ODD_SCALES:
        signals["curiosity"], reasons["curiosity"] = {"strength": 0.02}, "random play never reached a goal"
    if behavior.in_groups or teams > 1:
        _tune_on_policy(entry, reasons, behavior, kinds)
    if teams > 1:
        entry["self_play"] = {"save_steps": 20_000}
        reasons["self_play"] = f"the scene has {teams} teams; remove this if they do not compete"
    return {key: value for key, value in entry.items() if value}, reasons


def _tune_on_policy(
    entry: dict[str, Any], reasons: dict[str, str], behavior: PlayedBehavior, kinds: set[str]
) -> None:
    """For groups and opponents. It sets what `auto` would find for itself."""
    survey = behavior.survey
    entry["trainer_type"] = "fast_poca" if behavior.in_groups else "fast_ppo"
    reasons["trainer_type"] = "the agents play in " + ("groups" if behavior.in_groups else "teams")
    buffer_size = max(_BUFFER_SIZE, _STEPS_OF_EACH_AGENT * behavior.most_agents)
    entry["hyperparameters"] = {"batch_size": _BATCH_SIZE, "buffer_size": buffer_size, "learning_rate": 3e-4}
    entry["max_steps"], reasons["max_steps"] = 500_000, "raise it if the reward still rises at the end"
    entry["summary_freq"] = 10_000
    if any(sensor.is_vector and sensor.graded.any() for sensor in survey.sensors) or "huge-input" in kinds:
        entry["network_settings"]["normalize"] = True
        reasons["normalize"] = "brings each value of a vector near 1"
    sides = [side for sensor in survey.spec.sensors if sensor.visual for side in sensor.shape[1:]]
    if encoders := [name for name, below in _SMALL_IMAGES if sides and min(sides) < below]:
        entry["network_settings"]["vis_encode_type"] = encoders[0]
        reasons["vis_encode_type"] = "for so small an image"
    if kinds & _ODD_SCALES:
        entry["reward_signals"]["extrinsic"]["strength"] = scale_for(survey.rewards.largest)
        reasons["strength"] = "brings rewards near 1"


def _explained(line: str, reasons: Mapping[str, str]) -> str:
    reason = reasons.get(line.strip().partition(":")[0])
    return f"{line}  # {reason}" if reason else line
