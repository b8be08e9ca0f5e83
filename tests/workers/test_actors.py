"""Actors on this machine, which hold small objects and so start quickly."""

import os
import sys
from contextlib import closing

import psutil
import pytest

from dojo_bridge.cluster import open_cluster
from dojo_bridge.cluster.interface import ActorLostError
from dojo_trainers.core.errors import DojoError

HELD = """
import os, sys, time
from dojo_trainers.core.errors import DojoError

class Held:
    def __init__(self, node):
        self.node = node

    def run(self, code):
        return eval(code)

    def refuse(self):
        raise DojoError("No.")

class Broken:
    def __init__(self, node):
        raise ValueError("No licence.")
"""


@pytest.fixture
def held(tmp_path, monkeypatch):
    """A module beside the user's script, with the name of one of ours."""
    (tmp_path / "files.py").write_text(HELD)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("files")
    del sys.modules["files"]


@pytest.fixture
def machine():
    with closing(open_cluster(None)) as machine:
        yield machine


def ask(actor, code):
    return actor.call("run", code).result(60)


def test_an_actor_has_our_folder_its_variables_and_streams_that_lead_nowhere(machine, held):
    actor = machine.start(held.Held, cpus=3, variables={"GIVEN": "yes"})
    assert ask(actor, "self.node, os.getcwd()") == ("this machine", os.getcwd())  # noqa: PTH109
    assert ask(actor, "os.environ['GIVEN'], os.environ['OMP_NUM_THREADS']") == ("yes", "3")
    assert ask(actor, "print('noise', flush=True), os.write(1, b'more'), sys.stdin.read()") == (None, 4, "")
    assert ask(actor, "bytes(range(256)) * 50_000") == bytes(range(256)) * 50_000


def test_an_error_comes_back_with_its_cause_and_the_actor_goes_on(machine, held):
    actor = machine.start(held.Held)
    with pytest.raises(RuntimeError, match=r"(?s)files\.py.*ZeroDivisionError"):
        ask(actor, "1 / 0")
    with pytest.raises(DojoError, match=r"^No\.$"):
        actor.call("refuse").result()
    assert ask(actor, "1 + 1") == 2
    with pytest.raises(RuntimeError, match="No licence"):
        ask(machine.start(held.Broken), "1")


@pytest.mark.parametrize(("end", "code"), [("os._exit(7)", 7), ("sys.exit('Bye')", 1)])
def test_all_calls_to_an_actor_that_has_ended_fail(machine, held, end, code):
    actor = machine.start(held.Held)
    for call in end, "1":
        with pytest.raises(ActorLostError, match=f"ended with code {code}"):
            ask(actor, call)


def test_a_python_that_prints_as_it_starts_is_lost_and_not_waited_for(machine, held, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('cheers\\nall', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ActorLostError):
        ask(machine.start(held.Held), "1")


@pytest.mark.posix
def test_an_actors_end_is_noticed_while_its_forked_child_lives(machine, held):
    actor = machine.start(held.Held)
    child = psutil.Process(ask(actor, "os.fork() or time.sleep(100)"))
    with pytest.raises(ActorLostError):
        ask(actor, "os._exit(1)")
    child.kill()


def test_closing_ends_an_actor_in_the_middle_of_a_call(machine, held):
    actor = machine.start(held.Held)
    process, call = psutil.Process(ask(actor, "os.getpid()")), actor.call("run", "time.sleep(1000)")
    machine.close()
    assert isinstance(call.exception(), ActorLostError)
    assert not psutil.wait_procs([process], 60)[1]


@pytest.mark.parametrize(("visible", "names"), [("", "01"), ("5,3", "53")])
def test_an_actor_gets_the_gpu_that_the_fewest_use(machine, held, monkeypatch, visible, names):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    actors = [machine.start(held.Held, gpus=0.5) for _ in range(3)]
    actors.pop(1).kill()
    actors.append(machine.start(held.Held, gpus=0.5))
    seen = [ask(actor, "os.environ['CUDA_VISIBLE_DEVICES']") for actor in actors]
    assert seen == [names[0], names[0], names[1]]
