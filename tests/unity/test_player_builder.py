"""The menu that builds players, run against stand-ins for the Editor's classes."""

from pathlib import Path

import pytest

from tests.unity import dotnet
from tests.unity.project import DOJO

SOURCES = [DOJO / "Editor/PlayerBuilder.cs", Path(__file__).parent / "editor/EditorStandIn.cs"]


def build(folder):
    dotnet.compile_for_dotnet(folder / "Builder.dll", SOURCES, program=True)


@pytest.mark.parametrize(
    ("state", "printed"),
    [
        ("StandaloneWindows64", "Assets/Open.unity to Builds/Open/Open.exe"),
        ("StandaloneOSX", "Assets/Open.unity to Builds/Open/Open.app"),
        ("StandaloneLinux64 all batch cancels", "Assets/B.unity to Builds/B/B.x86_64"),
        ("StandaloneWindows64 cancels", ""),
        ("StandaloneWindows64 all cancels", ""),
        ("StandaloneWindows64 untitled", "The open scene has no file"),
        ("StandaloneWindows64 playing", "Leave Play mode first"),
        ("StandaloneWindows64 all unticked", "No scene is ticked in File > Build Profiles > Scene List"),
        ("Android", "A trainer cannot start a player for Android"),
        ("WebGL all", "A trainer cannot start a player for WebGL"),
    ],
)
def test_only_a_saved_scene_is_built_and_only_for_a_desktop(state, printed):
    result = dotnet.run(dotnet.cached("builder", SOURCES, build) / "Builder.dll", *state.split())
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip().partition(". ")[0].removesuffix(".") == printed
