import pytest

from tests.wire.harness import ROOT


@pytest.fixture(autouse=True)
def _players_find_the_test_games(monkeypatch):
    monkeypatch.chdir(ROOT)
