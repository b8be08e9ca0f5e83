import pytest

from dojo_trainers import tape
from dojo_trainers.tape.program import Program


@pytest.fixture
def plays(monkeypatch):
    """Tapes are made at the second call. Gives a list that gets the program each time that one runs."""
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", 2)
    played = []

    def noting(run):
        return lambda program, *given: played.append(program) or run(program, *given)

    monkeypatch.setattr(Program, "run", noting(Program.run))
    monkeypatch.setattr(Program, "run_rows", noting(Program.run_rows))
    return played
