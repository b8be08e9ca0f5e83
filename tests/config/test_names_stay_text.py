"""A scene's names are never run as a formula or an escape sequence."""

import csv
from dataclasses import replace

import pytest

from dojo_sims.game import Sensor
from dojo_trainers.core.text import printable, printable_lines
from mlagents_dojo.cli import main
from tests.runs.commands import sim
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.training import quick_entry

ODD = "a\x1b[2J\nb[/red]"
CELLS = {"=1+1": "'=1+1", "-x": "'-x", " @x": "' @x", "a;+1": "a;'+1", "a-b": "a-b", ODD: r"a\x1b[2J b[/red]"}


class OddNames(Side):
    spec = replace(Side.spec, sensors=(Sensor(ODD, (2,)),))

    def earn(self, right):
        self.stats += [(name, 1.0) for name in CELLS]
        return super().earn(right)


class OddBehavior(Side):
    spec = replace(Side.spec, behavior="a\x1b[2J\nb")


def assert_text(output):
    assert r"a\x1b[2J\nb" in output
    assert "\x1b" not in output
    assert "\nb[" not in output


def test_only_control_characters_are_spelt_out():
    assert printable("\x9b\r\u202e迷路\xa0\u200cé") == "\\x9b\\r\\u202e迷路\xa0\u200cé"
    assert printable_lines("a\r\n\tb\x07") == "a\n\tb\\x07"


def test_in_the_log_the_statistics_and_the_results(project, driver, capsys):
    assert_text(project.train(driver, side_config(max_steps=256, summary_freq=128), games=[OddNames]))
    run = project.folder / "results/run"
    with (run / "Side/statistics.csv").open(newline="", encoding="utf-8") as file:
        assert set(CELLS.values()) <= {row["statistic"] for row in csv.DictReader(file)}
    for command in ("eval", "check"):
        assert main([command, str(run / "Side.onnx"), "--sim", sim(OddNames)]) == 0
        assert_text(capsys.readouterr().out)


def test_such_a_behavior_makes_no_file(project, driver):
    refusal = project.refusal(driver, {"default_settings": quick_entry("dqn")}, games=[OddBehavior])
    assert refusal.startswith(r"The behavior name 'a\x1b[2J")  # mlagents drops a line break by itself
    assert len(refusal.splitlines()) == 1
    assert not list(project.folder.rglob("*2J*"))


@pytest.mark.parametrize("game", [OddNames, OddBehavior])
def test_in_what_doctor_prints(game, capsys):
    assert main(["doctor", "--sim", sim(game), "--seconds=0.1"]) == 0
    assert_text(capsys.readouterr().out)
