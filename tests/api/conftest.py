import tempfile

import pytest

from tests.wire.harness import ROOT


@pytest.fixture(autouse=True)
def _players_find_the_test_games(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.getbasetemp()))  # for their logs
