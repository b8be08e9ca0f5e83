import tempfile

import pytest

from tests.wire.harness import ROOT


@pytest.fixture(autouse=True)
def _players_find_the_test_games(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture(autouse=True)
def _copies_of_logs_are_cleaned_up(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.getbasetemp()))
