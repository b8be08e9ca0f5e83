"""A controller that records, scenes on free ports, and a client that sends whatever a test wants."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest

from dojo_bridge.envs.interface import EditorStoppedError
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.wire import messages
from dojo_sims.game import Actions
from tests.ports import free_port

ROOT = Path(__file__).parents[2]
PLAYER = str(Path(sys.executable).with_name("mlagents-dojo-player"))


def sim(name):
    return name if name.islower() else f"tests.wire.games:{name}"


def actions_by_id(spec, agents):
    """Actions that differ between agents, so that a mix-up shows."""
    continuous = (agents[:, None] + np.arange(1, spec.continuous_size + 1) / 4).astype(np.float32)
    return Actions(continuous, agents[:, None] % np.array(spec.branches, int))


class Recorder:
    """Keeps every message until `enough`, a count or a function of the messages, says to finish."""

    def __init__(self, enough, act=lambda spec, deciding: actions_by_id(spec, deciding.agents)):
        self.messages, self.batch_sizes = [], []
        self._enough = enough if callable(enough) else lambda seen: len(seen) >= enough
        self._act = act
        self.finished = False

    def answer(self, messages):
        self.messages += messages
        self.batch_sizes.append(len(messages))
        self.finished = bool(self._enough(self.messages))
        return [[self._act(spec, tick.deciding) for spec, _, tick in message.ticks] for message in messages]


def state(message):
    """Of a Probe game: steps, seed, process and wind, each for all agents."""
    return message.ticks[0].tick.deciding.observations[0].T


def in_process(folder, *games, agents=4, seed=0, **settings):
    sims = [sim(game) for game in games]
    return SceneOptions.model_construct(sim=sims, agents=agents, seed=seed, **settings).open(folder)


def launched(folder, *games, agents=4, seed=0, **settings):
    arguments = [word for game in games for word in ("--sim", sim(game))] + ["--agents", str(agents)]
    return built(folder, PLAYER, env_args=arguments, seed=seed, **settings)


def built(folder, executable, seed=0, **settings):
    settings |= {"env_path": str(executable), "base_port": free_port(settings.get("num_envs", 1))}
    return SceneOptions.model_construct(seed=seed, **settings).open(folder)


def editor(port, **settings):
    return SceneOptions.model_construct(base_port=port, seed=7, **settings).open()


class Client:
    """Has a connection of its own, as another process would."""

    def __init__(self, port):
        self.port = port
        options = {
            "enable_http_proxy": 0,
            "initial_reconnect_backoff_ms": 100,
            "use_local_subchannel_pool": 1,
        }
        self.channel = grpc.insecure_channel(
            f"127.0.0.1:{port}", [(f"grpc.{name}", value) for name, value in options.items()]
        )
        self.call = self.channel.unary_unary(f"/{messages.SERVICE}/{messages.METHOD}")

    def send(self, data, wait=True):
        return messages.read_reply(self.call(data, wait_for_ready=wait, timeout=60))

    def shake_hands(self, package_version="4.0.3"):
        welcome = self.call(messages.write_greeting(package_version), wait_for_ready=True, timeout=60)
        return messages.read_welcome(welcome)[1], self.send(messages.EMPTY)

    def close(self):
        """Presses Stop."""
        self.call.future(messages.write_farewell()).exception()
        self.channel.close()


def play(environment, controller):
    environment.play(controller)


def step_through(environment, controller):
    """What `play` does, by `reset` and `step`."""
    with environment, suppress(EditorStoppedError):
        actions = controller.answer(environment.reset())
        while not controller.finished:
            actions = controller.answer(environment.step(actions))


both_ways = pytest.mark.parametrize("drive", [play, step_through])


@contextmanager
def connected(controller=None, drive=play, **settings):
    """Plays an Editor scene in a thread. Leaving presses Stop, and raises whatever that thread raised."""
    port = free_port()
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(drive, editor(port, **settings), controller or Recorder(10**9))
        with closing(Client(port)) as client:
            yield client
        playing.result()


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def assert_same(found, expected):
    """Compares nested tuples, lists and arrays exactly, with the arrays' shapes and kinds."""
    if isinstance(expected, np.ndarray):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(found, expected)
    elif isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == expected
