"""The scripts compile as Unity 6 compiles them, with warnings as errors."""

import pytest

from tests.unity import dotnet
from tests.unity.packages import ML_AGENTS_4
from tests.unity.project import DOJO, runtime_scripts


def test_the_runtime_scripts_compile_against_unitys_real_assemblies():
    assert b"MazeAgent" in runtime_scripts().read_bytes()


def test_the_rules_need_no_engine(tmp_path):
    dotnet.compile_as_unity(tmp_path / "Rules.dll", sorted(DOJO.glob("*/Rules/*.cs")))
    assert b"BallRules" in (tmp_path / "Rules.dll").read_bytes()


def test_a_warning_is_an_error(tmp_path):
    source = tmp_path / "Obsolete.cs"
    source.write_text(
        "class Old { object Find() => UnityEngine.Object.FindObjectOfType<UnityEngine.Light>(); }"
    )
    with pytest.raises(dotnet.CompileError, match="CS0618"):
        dotnet.compile_as_unity(tmp_path / "Old.dll", [source], ML_AGENTS_4.references())
