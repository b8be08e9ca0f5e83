import pytest

from dojo_trainers import tape


@pytest.fixture(autouse=True)
def untaped(monkeypatch):
    """These runs are too short to earn what a tape costs."""
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", 10**6)
