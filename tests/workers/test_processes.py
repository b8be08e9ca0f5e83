"""The real command with real workers, here and on a Ray cluster. This process never imports Ray."""

import os
import re
import sys
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import psutil
import pytest

from benchmarks.nodes import LOOPBACK, head_command, new_token, running_node
from dojo_bridge.cluster import open_cluster
from dojo_bridge.cluster.interface import ActorLostError
from dojo_bridge.cluster.pipe import Pipe
from dojo_trainers.core.errors import DojoError
from tests.runs.commands import DIRECT, ROOT
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.sweep.test_trials import living
from tests.training import score

CONFIG = side_config("fast_ppo", max_steps=10**8, summary_freq=500, learning_rate_schedule="constant")
VARIABLES = {
    "GRPC_DNS_RESOLVER": "native",  # gRPC's own may ask a name server about localhost
    "PYTHONPATH": os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]),
}


@pytest.fixture
def temporary(tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    return folder


def prepare(temporary, variables):
    tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
    os.environ.update(variables)


def start(project, temporary, *flags, variables=VARIABLES):
    options = {"games": [Side], "wire": True, "prepare": partial(prepare, temporary, variables)}
    (command := project.start(DIRECT, CONFIG, *flags, **options)).wait_for("Step: ")
    return command


def processes(command):
    return psutil.Process(command.pid).children(recursive=True)


def players(command):
    found = []
    for process in processes(command):
        with suppress(psutil.Error):
            found += [process] * ("--mlagents-port" in process.cmdline())
    return found


def wait_for_steps(command):
    said = command.output.count("Step: ")
    command.wait_until(lambda: command.output.count("Step: ") > said + 2)


def test_a_run_outlives_a_player_and_a_worker_then_saves_at_ctrl_c_and_leaves_nothing_when_killed(
    project, temporary
):
    command = start(project, temporary, "--workers=2")
    command.wait_until(lambda: command.output.count("has started.") == 2)

    def both_players_have_played():
        return len(list(project.results(Side).run_folder.glob("run_logs/Player-[01].log"))) == 2

    command.wait_until(both_players_have_played)
    started = processes(command)
    pids = {command.pid, *(process.pid for process in started)}
    links = [link for link in psutil.net_connections("tcp") if link.pid in pids]
    addresses = {address.ip for link in links for address in (link.laddr, link.raddr) if address}
    assert set() < addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert {path.stat().st_mode & 0o777 for path in temporary.iterdir()} == {0o700}

    first, second = players(command)
    first.kill()
    command.wait_until(
        lambda: re.search(r"Worker \d: Player 0 was ended by signal 9.*Restarting", command.output)
    )
    second.parent().kill()
    command.wait_until(lambda: command.output.count("has started.") == 3)
    assert not living([second])
    command.wait_until(both_players_have_played)
    wait_for_steps(command)
    started += processes(command)
    command.press_ctrl_c()
    assert re.search(r"Worker \d on this machine was lost: .* code -9. Replacing it", command.succeeds())
    assert not living(started)
    assert not list(temporary.iterdir())

    results = project.results(Side)
    assert score(results.model, Side) == 1
    assert "Connected on port" in (results.run_folder / "run_logs/Player-1.log").read_text()
    crashes = [path.read_text() for path in results.run_folder.glob("run_logs/Player-[01]-crash-1.log")]
    assert ["Connected on port" in text for text in crashes] == [True, True]

    saved = results.checkpoint.step
    command = start(project, temporary, "--workers=1", "--resume")
    assert f"Resuming from step {saved} " in command.output
    started = processes(command)
    assert players(command)
    command.kill()
    assert not living(started)
    assert not list(temporary.iterdir())


def test_on_a_cluster_a_killed_command_leaves_nothing_and_a_run_saves_when_its_node_is_killed(
    project, temporary
):
    variables = VARIABLES | new_token()
    head = ["env", *map("=".join, variables.items()), *head_command(LOOPBACK, 1)]
    with running_node(head) as (address, pid):
        flags = "--workers=1", f"--address={address}"
        wrong = {"token": {"RAY_AUTH_TOKEN": "wrong"}, "none": {"RAY_AUTH_MODE": "disabled"}}
        refusals = [
            project.start(
                DIRECT,
                CONFIG,
                *flags,
                games=[Side],
                run_id=name,
                prepare=partial(prepare, temporary, variables | access),
            )
            for name, access in wrong.items()
        ]
        for refused in refusals:
            assert re.fullmatch(r"Cannot join the Ray cluster at .*token.*\n", refused.refuses())
            assert len(refused.output.splitlines()) < 5

        command = start(project, temporary, *flags, variables=variables)
        assert re.search(r"Worker 0 on 127.0.0.1 \(node \w+\) has started", command.output)
        node = psutil.Process(pid)
        [player] = players(node)
        started = [*processes(command), player.parent(), *player.parent().children()]
        [logs] = Path(node.environ()["TMPDIR"]).glob("mlagents-dojo-*")
        command.kill()
        assert not living(started)
        assert not logs.exists()

        command = start(project, temporary, *flags, "--force", variables=variables)
        started, reached = processes(command), int(re.findall(r"Step: (\d+)", command.output)[-1])
        [raylet] = (process for process in processes(node) if process.name() == "raylet")
        raylet.kill()
        assert command.refuses().startswith("Ray has stopped on this machine")
        assert project.results(Side).checkpoint.step >= reached
        assert not living(started, patience_seconds=10)


def test_joining_changes_no_variable_and_those_that_others_set_meanwhile_stay(monkeypatch):
    monkeypatch.setattr(os, "environ", {"THEIRS": "before", "REMOVED": "before"})
    monkeypatch.setattr("dojo_bridge.cluster.relay.Pipe", MagicMock())
    with closing(open_cluster("auto")):
        assert os.environ == {"THEIRS": "before", "REMOVED": "before"}
        os.environ.update(THEIRS="changed", ADDED="new")
        del os.environ["REMOVED"]
    assert os.environ == {"THEIRS": "changed", "ADDED": "new"}


def test_an_unexpected_error_in_the_relay_is_one_line():
    with closing(Pipe("relay_process.py", {}, ActorLostError)) as relay:  # which has joined nothing
        error = relay.ask("kill", 7).exception(60)
    assert (type(error), str(error)) == (DojoError, "Ray failed with KeyError(7)")


def test_only_a_cluster_needs_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    open_cluster(None).close()
    with pytest.raises(DojoError, match=r"--address needs Ray: install mlagents-dojo\[sweep\]"):
        open_cluster("auto")


def test_a_ray_that_ignores_tokens_is_refused(monkeypatch):
    monkeypatch.setattr("dojo_bridge.cluster.relay.version", lambda _: "2.51.1")
    with pytest.raises(DojoError, match=r"Ray 2\.51\.1 would let anyone join"):
        open_cluster("auto")
