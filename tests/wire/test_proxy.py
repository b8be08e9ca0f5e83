"""A proxy in the environment, and the Editor's port."""

import pytest

from dojo_bridge.envs.options import SceneOptions
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol.proxy import proxy_bypass
from tests.ports import free_port
from tests.processes import WINDOWS, launch_script
from tests.wire.harness import Recorder, built, editor

# Like Unity, and unlike our own player, it leaves gRPC to heed the environment.
TRUSTING_PLAYER = """
import sys
from dojo_bridge.player import client, command
client._CHANNEL_OPTIONS.remove(("grpc.enable_http_proxy", 0))
sys.exit(command.main([*sys.argv[1:], "--sim=maze", "--wait=1"]))
"""


@pytest.fixture(autouse=True)
def _dead_proxy(monkeypatch):
    for name in "no_proxy", "NO_PROXY", "no_grpc_proxy", "grpc_proxy", "https_proxy":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")


def spelt(variable):
    return variable.upper() if WINDOWS else variable


def test_a_built_player_connects(tmp_path):
    built(tmp_path, launch_script(tmp_path, TRUSTING_PLAYER)).play(controller := Recorder(2))
    assert len(controller.messages) == 2


@pytest.mark.parametrize(
    ("given", "bypass"),
    [
        ({"no_proxy": "intranet"}, {"no_proxy": "localhost,intranet"}),
        ({"NO_PROXY": "intranet"}, {"no_proxy": "localhost,intranet"}),
        ({"no_proxy": "intranet,localhost"}, {}),
        ({"no_proxy": "localhost", "no_grpc_proxy": "intranet"}, {"no_grpc_proxy": "localhost,intranet"}),
        ({"http_proxy": ""}, {}),
    ],
)
def test_the_users_own_exceptions_stay(monkeypatch, given, bypass):
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert proxy_bypass() == {spelt(name): hosts for name, hosts in bypass.items()}


def test_the_editors_user_is_told_at_once_and_again_when_it_has_not_connected(caplog):
    advice = f"Add localhost to the variable {spelt('no_proxy')}"
    with pytest.raises(DojoError, match=f"did not connect.*{advice}"):
        editor(free_port(), timeout_wait=0.1).play(Recorder(1))
    assert advice in caplog.text


@pytest.mark.parametrize(("flags", "port"), [({}, 5004), ({"base_port": 7000}, 7000)])
def test_only_the_flag_moves_the_editors_port(flags, port):
    config = read_config({"env_settings": {"base_port": 6000}}, flags)
    assert SceneOptions.of({}, config).open()._first_port == port
