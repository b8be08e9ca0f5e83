import pytest

from dojo_trainers import tape
from dojo_trainers.tape.machine_code import MachineCode
from dojo_trainers.tape.program import Program


@pytest.fixture
def plays(monkeypatch):
    """Tapes are made at the second call. Gives a list that gets the program each time that one runs."""
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", 2)
    monkeypatch.setenv(tape.SWITCH, "0")  # so that these tests can try a new platform
    played = []

    def noting(run):
        return lambda program, *given: played.append(program) or run(program, *given)

    for owner, name in (Program, "run"), (Program, "run_rows"), (MachineCode, "repeat"):
        monkeypatch.setattr(owner, name, noting(getattr(owner, name)))
    return played
