"""A name in the results folder is spelt in one file."""

import ast
import re
from pathlib import Path

from dojo_trainers.results import layout

ROOT = Path(__file__).parents[1]
PACKAGES = ("trainers/dojo_trainers", "python/dojo_bridge", "python/dojo_sims", "python/mlagents_dojo")


def fixed_names():
    """Whatever the layouts name, so that a new name is covered too."""
    kinds = layout.RunLayout, layout.BehaviorLayout, layout.PlayerLogLayout, layout.SweepLayout
    paths = [path for kind in kinds for path in vars(kind(Path("?"))).values() if isinstance(path, Path)]
    return {path.name.removeprefix("?") for path in paths} - {"", ".onnx"}


def strings_in_code(path):
    """Not docstrings. A field of an f-string is shown as {}."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in set(ast.walk(tree)) - docstrings:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_other_source_file_spells_a_name_of_the_results_folder():
    patterns = "tfevents", "Player-", r"seed\{\}", r"\{\}\.lock", r"\{\}-\{\}\.(pt|onnx)"
    name = re.compile("|".join([*map(re.escape, fixed_names()), *patterns]))
    files = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    spelling = {path: found for path in files if (found := list(filter(name.search, strings_in_code(path))))}
    assert spelling.pop(ROOT / "trainers/dojo_trainers/results/layout.py")
    assert spelling == {}
