"""Matplotlib figures as pictures of a page. Users' names stay out of them, in the HTML around."""

import io
from base64 import b64encode
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dojo_bridge.report.page import Picture

INK, FAINT = "#343d52", "#d9dee6"
MOST_POINTS = 600  # of one line; a longer one is averaged in stretches
MOST_LABELS = 12  # of the marks in a chart


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    colour: str
    margin: np.ndarray | None = None  # of a band on each side
    faint: bool = False


class Mark(NamedTuple):
    """A line across a chart: dashed for a resume, dotted where a lesson begins."""

    x: float
    colour: str
    lesson: int | None = None


def colours(count: int) -> list[str]:
    if count <= 10:
        return [to_hex(colormaps["tab10"](index)) for index in range(count)]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0, 1, count))]


def new_axes(width: float, height: float) -> Axes:
    """The size is in inches."""
    return Figure((width, height), layout="constrained").subplots()


def picture(axes: Axes, caption: str, note: str = "", kind: Literal["svg", "png"] = "svg") -> Picture:
    figure = axes.get_figure(root=True)
    assert figure is not None
    content = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "same page from the same runs"}):
        figure.savefig(content, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    media_type = "image/svg+xml" if kind == "svg" else "image/png"
    return Picture(caption, embedded(content.getvalue(), media_type), note)


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def plain(axes: Axes) -> None:
    """A faint grid in the place of a frame."""
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.spines[:].set_visible(False)
    axes.tick_params(which="both", length=0, labelsize=9)


def line_chart(
    caption: str, lines: Sequence[Line], x_label: str, large: bool = False, marks: Sequence[Mark] = ()
) -> Picture:
    axes = new_axes(*(5.2, 3) if large else (4.2, 2.6))
    for x, y, colour, _, faint in lines:
        marker = "o" if len(x) < 15 else None
        style = {"linewidth": 0.6, "alpha": 0.55} if faint else {"linewidth": 1.8, "marker": marker}
        axes.plot(_thinned(x), _thinned(y), color=colour, markersize=3, **style)
    axes.set_ylim(axes.get_ylim())  # the band of two or three seeds can dwarf their lines
    for x, y, colour, margin, _ in lines:
        if margin is not None:
            x, low, high = map(_thinned, (x, y - margin, y + margin))
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    for place, colour, lesson in marks:
        axes.axvline(place, color=colour, linewidth=1, linestyle="--" if lesson is None else ":")
        if large and len(marks) <= MOST_LABELS:
            # On different sides, as the two may fall on one summary.
            label, side = ("resumed", "right") if lesson is None else (f"lesson {lesson}", "left")
            foot = axes.get_xaxis_transform()
            text = axes.text(place, 0.02, label, transform=foot, ha=side, rotation=90, color=colour, size=8)
            text.set_bbox({"color": "white", "alpha": 0.8, "pad": 0})
    axes.set_xlabel(x_label)
    axes.set_xlim(left=0)
    if axes.get_xlim()[1] >= 1000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params(nbins=6)
    plain(axes)
    resumed = "Dashed: the last summary before a resume. " * any(mark.lesson is None for mark in marks)
    lessons = "Dotted: the first summary of a lesson." * any(mark.lesson is not None for mark in marks)
    return picture(axes, caption, resumed + lessons if large else "")


def _thinned(values: np.ndarray) -> np.ndarray:
    if len(values) <= MOST_POINTS:
        return values
    return np.array([part.mean() for part in np.array_split(values, MOST_POINTS)])
