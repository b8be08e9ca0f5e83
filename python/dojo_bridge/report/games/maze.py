"""The maze, with what the policy makes of every cell."""

import numpy as np
from matplotlib.axes import Axes

from dojo_bridge.evaluation.watchers import BoardPath
from dojo_bridge.model_check.model import Model
from dojo_bridge.report.charts import FAINT, INK, new_axes, picture
from dojo_bridge.report.page import Picture
from dojo_bridge.report.probe import ModelProbe
from dojo_sims.maze import CELLS, GOAL, ONE_HOT, OPEN, SIDE, follow

INTRODUCTION = (
    "The blue arrow in each cell is the action that the model prefers, and the band is the path along them. "
    "The numbers are each action's probability, or its Q value for a DQN."
)
DRAWS = 20_000  # for each cell, which leaves a standard error of at most 0.004
HEADINGS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # of each action, with y pointing down
CENTRES = np.array([(cell % SIDE, cell // SIDE) for cell in range(CELLS)])


def action_numbers(probe: ModelProbe) -> tuple[np.ndarray, str]:
    """A number for each cell and action, and what kind of number it is."""
    insight = probe.inspect([ONE_HOT], OPEN)
    if insight.q_values is not None:
        return insight.q_values, "Q values"
    if insight.probabilities is not None:
        return insight.probabilities, "probabilities"
    model = Model(probe.path)
    draws = [
        model.act([ONE_HOT[[cell] * DRAWS]], OPEN[[cell] * DRAWS]).discrete[:, 0] for cell in range(CELLS)
    ]
    shares = np.array([np.bincount(actions, minlength=len(HEADINGS)) for actions in draws]) / DRAWS
    return shares, f"shares of {DRAWS:,} draws"


def maze_picture(probe: ModelProbe) -> Picture:
    numbers, kind = action_numbers(probe)
    preferred = np.where(OPEN, numbers, -np.inf).argmax(axis=1)
    path = follow(preferred)

    axes = new_axes(4.4, 4.4)
    axes.plot(*CENTRES[path].T, color="#ffe9a8", linewidth=22, solid_capstyle="round", zorder=0)
    _draw_maze(axes)
    for cell, action in np.argwhere(OPEN[:GOAL]):
        chosen = action == preferred[cell]
        strength = float(chosen) if probe.has_q_values else numbers[cell, action]
        _draw_action(axes, CENTRES[cell], HEADINGS[action], numbers[cell, action], strength, chosen)
    return picture(axes, f"{probe.label}: {kind}", str(BoardPath(path, GOAL)))


def _draw_maze(axes: Axes) -> None:
    for cell, centre in enumerate(CENTRES):
        axes.annotate(str(cell), centre - 0.44, va="top", color="#98a2b3", size=7)
        for heading, is_open in zip(HEADINGS, OPEN[cell], strict=True):
            side = centre + heading / 2 + np.outer([-0.5, 0.5], heading[::-1])
            axes.plot(
                *side.T, color=FAINT if is_open else INK, linewidth=0.5 if is_open else 3, zorder=2 - is_open
            )
    axes.annotate("goal", CENTRES[GOAL], ha="center", va="center", color="#1d8a4e", weight="bold")
    axes.set(xlim=(-0.55, SIDE - 0.45), ylim=(SIDE - 0.45, -0.55), aspect="equal")
    axes.set_axis_off()


def _draw_action(
    axes: Axes, centre: np.ndarray, heading: np.ndarray, number: float, strength: float, chosen: bool
) -> None:
    colour = "#1f66c1" if chosen else "#7c8698"
    width = 0.012 + 0.03 * strength
    shape = {"width": width, "head_width": 0.05 + 2 * width, "head_length": 0.1, "length_includes_head": True}
    axes.arrow(
        *centre, *heading * (0.12 + 0.16 * strength), color=colour, linewidth=0, zorder=2 + chosen, **shape
    )
    beside_the_tip = centre + heading * (0.31, 0.38) - (0, 0.13 * abs(heading[0]))
    axes.annotate(f"{number:.2f}", beside_the_tip, ha="center", va="center", size=8, color=colour)
