import ast
import sys
from importlib.metadata import requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mlagents_dojo.cli import main

ROOT = Path(__file__).parents[1]
OURS = {"docs", "tests"}
OURS |= {path.name for folder in ("python", "trainers") for path in (ROOT / folder).iterdir()}
DISTRIBUTIONS = {
    "attr": "attrs",
    "cattr": "cattrs",
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "grpc": "grpcio",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def imported(folder):
    modules = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules} - OURS - sys.stdlib_module_names
    assert packages, folder
    return {canonicalize_name(DISTRIBUTIONS.get(package, package)) for package in packages}


def declared(python, extras):
    return {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, requires("mlagents-dojo"))
        for extra in ("", *extras)
        if not requirement.marker or requirement.marker.evaluate({"python_version": python, "extra": extra})
    }


@pytest.mark.parametrize(
    ("folder", "extras"),
    [
        ("trainers", []),
        ("python/dojo_sims", ["gym", "atari"]),
        ("python/dojo_bridge", ["pettingzoo", "sb3", "notebook", "report", "sweep"]),
        ("python/mlagents_dojo", ["gym", "report"]),
        ("python/benchmarks", ["dev"]),
        ("examples", ["dev"]),
        ("tests", ["dev"]),
    ],
)
def test_every_imported_package_is_declared(folder, extras):
    elsewhere = {"tomllib"}  # standard from 3.11
    elsewhere |= {"sbx"} if folder == "python/benchmarks" else set()  # in the group `peers`
    assert imported(folder) - declared("3.10", extras) - elsewhere == set()


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_only_the_plugins_packages_stay_behind_on_3_10(python):
    left_out = declared("3.10", ["dev"]) - declared(python, ["dev"])
    assert left_out == {"attrs", "cattrs", "mlagents", "mlagents-envs", "setuptools"}


def test_the_command_gives_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"mlagents-dojo {version('mlagents-dojo')}\n"
