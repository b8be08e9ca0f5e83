"""The parts of a page, and their HTML. Every string in them is shown as text."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2


class Picture(NamedTuple):
    caption: str
    source: str  # a data URI
    note: str = ""


class Bars(NamedTuple):
    """A cell with one bar that lies, or with a histogram."""

    sizes: Sequence[float]  # from 0 to 1


class Row(NamedTuple):
    cells: Sequence[str | Bars]
    colour: str | None = None  # a swatch before the first cell, for the row's line in the charts
    minor: bool = False  # belongs to the row above


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Row]
    folded: str | None = None  # a title to click on, for a table that starts closed
    brief: bool = False  # each cell stays on one line


class Gallery(NamedTuple):
    pictures: Sequence[Picture]
    large: bool = False
    folded: str | None = None


class Note(NamedTuple):
    heading: str
    text: str


class Notes(NamedTuple):
    """Paragraphs that stand out."""

    notes: Sequence[Note]


Part = str | Table | Gallery | Notes  # a string is a paragraph


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


def render_page(title: str, sections: Sequence[Section]) -> str:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(title=title, sections=sections)
