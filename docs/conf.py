"""The settings of Sphinx, for `make docs`. The pages are plain Markdown, which also reads well as it is."""

import re
from pathlib import Path
from typing import Any

project = html_title = "mlagents-dojo"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/**/*.md"]
extensions = ["myst_parser"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4
html_theme = "furo"
html_show_copyright = html_copy_source = html_use_index = False


def add_menu(app: Any, page: str, source: list[str]) -> None:
    """Each row of a "Part | Pages" table becomes a part of the site's menu."""
    for part, links in re.findall(r"^\| (.+?) \| (.+) \|$", source[0].partition("| Part | Pages |")[2], re.M):
        pages = "\n".join(re.findall(r"\]\((.+?)\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{pages}\n```\n"


def add_index(app: Any, error: Exception | None) -> None:
    if error is None:
        Path(app.outdir, "index.html").write_bytes(Path(app.outdir, f"{root_doc}.html").read_bytes())


def setup(app: Any) -> None:
    app.connect("source-read", add_menu)
    app.connect("build-finished", add_index)
