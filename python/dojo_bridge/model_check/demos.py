"""The lines in which `check` lists a demonstration."""

from collections.abc import Sequence

import numpy as np

from dojo_bridge.model_check.fit import shape_text
from dojo_bridge.model_check.unity_agents import AgentSetup
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import counted
from dojo_trainers.demos import Demonstration
from dojo_trainers.demos.loading import fit_demo
from dojo_trainers.experience import Ending
from dojo_trainers.export.importer import Remark

_MOST_ACTIONS_SHOWN = 12


def describe_demo(demo: Demonstration) -> list[str]:
    spec, experience = demo.spec, demo.experience
    rows, steps = experience.rows, experience.step_rows
    ended = experience.endings != Ending.OPEN
    play = f"{len(steps):,} decisions in {counted(len(ended), 'episode')}"
    lines = [
        f"  behavior {demo.spec.behavior}",
        f"  play     {play}" + (f", {np.sum(~ended)} of them unfinished" if not ended.all() else ""),
    ]
    if ended.any():
        totals = np.add.reduceat(rows.rewards.astype(float), experience.first_rows)[ended]
        lines.append(f"  reward   {totals.mean():.4g} for a finished episode, {_span(totals)}")
    for sensor, batch in zip(spec.sensors, rows.observations, strict=True):
        values = ", PNG" if batch.dtype == np.uint8 else f", {_span(batch)}" if batch.size else ""
        lines.append(f"  sensor   {sensor.name} [{shape_text(sensor.shape)}]{values}")
    for index, column in enumerate(rows.continuous[steps].T):
        lines.append(f"  action   continuous {index}, {_span(column)}")
    for index, (size, column) in enumerate(zip(spec.branches, rows.discrete[steps].T, strict=True)):
        shares = np.bincount(column, minlength=size) / len(column)
        commonest = sorted(np.argsort(-shares, kind="stable")[:_MOST_ACTIONS_SHOWN])
        listed = ", ".join(f"{action}: {shares[action]:.0%}" for action in commonest)
        lines.append(f"  action   branch {index} of size {size} ({listed})")
    return lines


def inspect_demo(demo: Demonstration, setups: Sequence[AgentSetup]) -> list[Remark]:
    """What is wrong with it, by itself and for these agents."""
    rows, steps = demo.experience.rows, demo.experience.step_rows
    findings = [Remark(f"{demo.damage} Training uses those.", fault=True)] if demo.damage else []
    actions = np.hstack([rows.continuous[steps], rows.discrete[steps]])
    if not actions.any():
        text = "Every action is 0. Record with Behavior Type at Heuristic Only, and with a Heuristic method."
        findings.append(Remark(text, fault=False))
    if np.abs(rows.continuous).max(initial=0) > 1:
        text = "Some continuous actions lie outside -1 to 1, where no model can follow them."
        findings.append(Remark(text, fault=False))
    for setup in setups:
        try:
            fit_demo(demo, setup.spec, "the agent")
        except DojoError as error:
            doubt = "" if setup.complete else ", unless its scripts make up for this"
            findings.append(Remark(f"It does not fit{doubt}: {error}.", fault=setup.complete))
    return findings


def _span(values: np.ndarray) -> str:
    return f"from {values.min():.4g} to {values.max():.4g}"
