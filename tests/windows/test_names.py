"""Names, paths and text that Windows or its shells take in their own way."""

import io
import logging
import subprocess
import sys
from pathlib import Path

import pytest

import mlagents_dojo as dojo
from dojo_bridge.arguments import expand_wildcards
from dojo_bridge.console import printing_logs
from dojo_trainers.config.names import check_behavior_name, check_run_id
from dojo_trainers.core import windows
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import shell_word
from dojo_trainers.results.folder import RunFolder
from mlagents_dojo.cli import main
from tests.runs.commands import sim
from tests.runs.games import Side
from tests.runs.setups import side_config

NO_FILE_NAMES = ["con", "NUL", "aux.v2", "com1", "a:b", "ab:c", "run ", "run.", "a?", 'a"b']


@pytest.fixture
def on_windows(monkeypatch):
    """For code that only looks at the platform's name."""
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize("name", NO_FILE_NAMES)
def test_what_windows_cannot_name_a_folder_is_refused(name):
    for run_id in name, f"race/{name}", f"{name}/first":
        with pytest.raises(ValueError, match="should name a folder"):
            check_run_id(run_id)
    with pytest.raises(DojoError, match="cannot be a folder's"):
        check_behavior_name(name, [])


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize("name", ["console", "com10", "null", "v1.2", "my run", "李"])
def test_names_that_are_only_like_those_pass(name, tmp_path):
    check_behavior_name(name, [])
    for run_id in name, f"../{name}", str(tmp_path / name):
        assert check_run_id(run_id) == run_id


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_behaviors_that_differ_only_in_case_are_refused(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(DojoError, match="'Agent' and 'agent' would both write"):
        check_behavior_name("Agent", ["agent"])


@pytest.mark.posix
def test_linux_keeps_such_names(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert list(map(check_run_id, NO_FILE_NAMES)) == NO_FILE_NAMES
    check_behavior_name("Agent", ["agent"])


def test_a_run_is_refused_unless_every_path_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_limits_paths", lambda: True)

    def train(length):
        results = tmp_path / ("r" * (length - len(str(tmp_path / "run")) - 1))
        return dojo.train(side_config(max_steps=256), sim=sim(Side), run_id="run", results_dir=results)

    with pytest.raises(DojoError, match="Windows allows 259"):
        train(210)
    assert not list(tmp_path.iterdir())
    folder = train(190).folder
    assert max(len(str(path)) for path in folder.rglob("*")) + len("/.earlier-run") <= 259
    with pytest.raises(DojoError, match="Windows allows 259"):
        RunFolder(folder, resume=True).add_behavior("B" * 30, None)


@pytest.mark.windows
@pytest.mark.parametrize(("enabled", "limited"), [(0, True), (1, False)])
def test_the_limit_is_lifted_where_windows_lifts_it(monkeypatch, enabled, limited):
    monkeypatch.setattr("winreg.QueryValueEx", lambda key, name: ({"LongPathsEnabled": enabled}[name], 4))
    assert windows._limits_paths() == limited


def test_wildcards_are_expanded_as_a_posix_shell_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "b", "a", ".a.lock":
        Path("runs [1]", name).mkdir(parents=True)
    typed = str(Path("runs [1]", "*"))
    kept = ["--other", "Soccer?team=1", "none*", "runs [1]", "--env-args", typed]
    assert expand_wildcards([typed, *kept]) == [str(Path("runs [1]", name)) for name in "ab"] + kept


@pytest.mark.windows
def test_the_command_expands_them(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
    monkeypatch.setattr(sys, "argv", ["mlagents-dojo", "report", rf"{tmp_path}\*"])
    monkeypatch.setattr("mlagents_dojo.commands.report.run", lambda arguments: arguments.runs)
    assert main() == [tmp_path / "a", tmp_path / "b"]


def redirect_as_windows_does(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252", write_through=True))
    return file


def test_a_result_is_printed_whatever_the_encoding_lacks(tmp_path, monkeypatch):
    checkpoint = Path(__file__).parents[1] / "runs/version_1/checkpoint.pt"
    file = redirect_as_windows_does(monkeypatch)
    monkeypatch.setattr(sys, "argv", ["mlagents-dojo", "export", str(checkpoint), f"-o{tmp_path}/é李.onnx"])
    assert main() == 0
    assert file.getvalue().decode("cp1252").strip().endswith(r"é\u674e.onnx")
    assert (tmp_path / "é李.onnx").exists()


def test_so_is_the_log_of_a_program(monkeypatch):
    file = redirect_as_windows_does(monkeypatch)
    with printing_logs("stdout"):
        logging.getLogger("dojo_trainers").info("Exported é李")
    assert file.getvalue().decode("cp1252").strip() == r"[INFO] Exported é\u674e"


WORDS = [r"results\run\Maze.onnx", r"C:\My Games\it's.pt", "a&b", "a^b;c,d", "my runs\\", "", 'a"b', "(x)"]


def test_the_shell_reads_quoted_words_as_they_were():
    show = "import sys; print(sys.argv[1:])"
    line = " ".join(map(shell_word, [sys.executable, "-c", show, *WORDS]))
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == str(WORDS)


@pytest.mark.usefixtures("on_windows")
def test_powershell_is_given_nothing_to_run():
    assert shell_word("$(calc)`n”") == '"`$(calc)``n`”"'
    assert shell_word(r"results\run") == r"results\run"
