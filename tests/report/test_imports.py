"""Someone else's results may name any module."""

import sys

import pytest

from dojo_sims.maze import Maze
from mlagents_dojo.cli import main
from tests.report.results import Page, write_events
from tests.training import quick_entry, train

ENCODER = "strangers_code:Encoder"
SOURCE = "from torch import nn\nclass Encoder(nn.Identity): ..."


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "strangers_code.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    entry = quick_entry("dqn", max_steps=16, custom_encoders={Maze.spec.sensors[0].name: ENCODER})
    train(Maze, entry, tmp_path / "run")
    write_events(tmp_path / "run/Maze", 1000, [(16, 1, 0.0)])
    (tmp_path / "run/configuration.yaml").write_text("behaviors: {Maze: {trainer_type: dqn}}")
    del sys.modules["strangers_code"]  # the config imported it
    yield tmp_path / "run"
    sys.modules.pop("strangers_code", None)


def test_export_imports_only_what_is_allowed(run, capsys):
    command = ["export", str(run / "Maze/checkpoint.pt")]
    for flags in [], ["--allow-import", "strangers_code:Other"]:
        assert main([*command, *flags]) == 1
        assert f"--allow-import {ENCODER}" in capsys.readouterr().err
    assert "strangers_code" not in sys.modules
    assert main([*command, "--allow-import", ENCODER]) == 0


def test_report_imports_only_what_is_allowed(run):
    texts = Page(run / "page.html", run).texts
    assert any(f"--allow-import {ENCODER}" in text for text in texts)
    assert "strangers_code" not in sys.modules
    assert "Maze: the policy" in Page(run / "page.html", run, "--allow-import", ENCODER).texts
