"""The import paths of release 0.1.0."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

from dojo_trainers.moved import MOVED

PATHS = [pytest.param(old, marks=[pytest.mark.plugin] if ".plugin." in old else []) for old in MOVED]


@pytest.mark.parametrize("old", PATHS)
def test_an_old_path_gives_the_new_thing_and_names_it(old):
    module, _, name = old.partition(":")
    new = pkgutil.resolve_name(MOVED[old])
    if not name:
        own = [key for key, value in vars(new).items() if getattr(value, "__module__", "") == new.__name__]
        if not own:  # a package
            assert import_module(module).__name__ == module
            return
        name, new = own[-1], getattr(new, own[-1])
    with pytest.warns(DeprecationWarning, match=f"{module}.{name} is now {MOVED[old].replace(':', '.')}"):
        assert getattr(import_module(module), name) is new


def test_a_script_sees_the_warning_at_its_own_line_and_none_for_what_is_released():
    script = """
from dojo_bridge.judging import Model, Score, play_sim
from dojo_bridge.scenes import link
from dojo_bridge.player import main
from dojo_bridge.judging.referee import Nothing
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    warned = {line for line in done.stderr.splitlines() if "DeprecationWarning" in line}
    assert warned == {
        "<string>:4: DeprecationWarning: dojo_bridge.player.main is now dojo_bridge.player.command.main"
    }
    assert "ImportError: cannot import name 'Nothing'" in done.stderr
