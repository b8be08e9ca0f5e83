"""A Unity scene and its Python twin behind the same two calls, with the same random starts."""

from collections import defaultdict
from contextlib import contextmanager

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from dojo_bridge.model_check.model import as_floats
from dojo_sims.catalog import make_game
from dojo_sims.game import Actions, Decisions, Endings, Tick
from tests.ports import free_port
from tests.unity.players import complaints
from tests.unity.project import scene_player


class SharedRandom(np.random.Generator):
    """The twin of SharedRandom.cs. Being a Generator, it passes through a game's `seed`."""

    MODULUS = 2**31 - 1

    def __init__(self, stream):
        super().__init__(np.random.PCG64(0))
        self.state = (stream + 1) * 123456789 % self.MODULUS

    def random(self, size):
        values = np.empty(size)
        for index in np.ndindex(values.shape):
            self.state = self.state * 48271 % self.MODULUS
            values[index] = self.state / self.MODULUS
        return values

    def uniform(self, low, high, size):
        return low + (high - low) * self.random(size)

    def integers(self, low, high, size):
        return low + ((high - low) * self.random(size)).astype(int)


class PythonSide:
    """One game for each agent, since each agent in Unity has random numbers of its own."""

    def __init__(self, sim, agents, parameters):
        self.games = [make_game(sim, 1, SharedRandom(agent)) for agent in range(agents)]
        self.spec = self.games[0].spec
        for game in self.games:
            for name, value in parameters.items():
                game.parameters[name] = lambda count, value=value: np.full(count, np.float32(value))

    def reset(self):
        return self._join([game.reset() for game in self.games])

    def step(self, actions):
        rows = (Actions(*(part[[agent]] for part in actions)) for agent in range(len(self.games)))
        return self._join([game.step(row) for game, row in zip(self.games, rows, strict=True)])

    def stats(self):
        values = defaultdict(list)
        for name, value in (stat for game in self.games for stat in game.stats):
            values[name].append(value)
        return values

    def _join(self, ticks):
        deciding = [tick.deciding._replace(agents=[agent]) for agent, tick in enumerate(ticks)]
        ended = [tick.ended._replace(agents=[agent]) for agent, tick in enumerate(ticks) if tick.ended]
        return Tick(_concatenate(deciding), _concatenate(ended))


class UnitySide:
    """The scene's scripts on Unity's ML-Agents assembly, read through Unity's own Python client."""

    def __init__(self, scene, parameters, logs):
        parameter_channel, self._stats = EnvironmentParametersChannel(), StatsSideChannel()
        for name, value in parameters.items():
            parameter_channel.set_float_parameter(name, value)
        self.environment = UnityEnvironment(
            str(scene_player(scene.path, areas=scene.areas)),
            base_port=free_port(),
            additional_args=["--shared-random"],
            side_channels=[parameter_channel, self._stats],
            log_folder=str(logs),
        )
        self.environment.reset()
        [(self.behavior, self.spec)] = self.environment.behavior_specs.items()
        self.ids = np.sort(self.environment.get_steps(self.behavior)[0].agent_id)

    def reset(self):
        return self._gather()

    def step(self, actions):
        asked = self._agents(self.environment.get_steps(self.behavior)[0])
        self.environment.set_actions(self.behavior, ActionTuple(*(part[asked] for part in actions)))
        self.environment.step()
        return self._gather()

    def stats(self):
        reports = self._stats.get_and_reset_stats()
        return {name: [value for value, _ in values] for name, values in reports.items()}

    def _agents(self, steps):
        return np.searchsorted(self.ids, steps.agent_id)

    def _gather(self):
        """Episodes that end between decisions come in messages of their own."""
        endings = []
        while True:
            asking, done = self.environment.get_steps(self.behavior)
            if len(done):
                endings.append(Endings(self._agents(done), done.obs, done.reward, done.interrupted))
            if len(asking):
                masks = ~np.hstack(asking.action_mask) if asking.action_mask else None
                deciding = Decisions(self._agents(asking), asking.obs, asking.reward, masks)
                return Tick(_concatenate([deciding]), _concatenate(endings))
            self.environment.step()


@contextmanager
def twins(scene, parameters, logs):
    try:
        unity = UnitySide(scene, parameters, logs)
        try:
            yield unity, PythonSide(scene.sim, len(unity.ids), parameters)
        finally:
            unity.environment.close()
    except Exception:
        print(*(log.read_text() for log in logs.glob("*.log")))
        raise
    assert complaints(logs) == []


def assert_same_tick(unity, python, tolerance):
    assert (unity.ended is None) == (python.ended is None), "Only one side ended an episode."
    for first, second in zip(unity, python, strict=True):
        if first is not None:
            assert first.agents.tolist() == second.agents.tolist()
            for seen, expected in zip(first.observations, second.observations, strict=True):
                assert_close(seen, expected, tolerance)
            assert_close(first.rewards, second.rewards, tolerance)
    if unity.ended:
        assert unity.ended.interrupted.tolist() == python.ended.interrupted.tolist()
    if python.deciding.masks is not None:
        assert np.array_equal(unity.deciding.masks, python.deciding.masks)
    elif unity.deciding.masks is not None:
        assert unity.deciding.masks.all()


def assert_close(seen, expected, tolerance):
    assert seen.shape == expected.shape
    worst = np.unravel_index(np.abs(seen - expected).argmax(), seen.shape)
    in_unity, in_python = seen[worst], expected[worst]
    assert abs(in_unity - in_python) <= tolerance, f"At {worst}, Unity has {in_unity} and Python {in_python}."


def _concatenate(parts):
    """Joins Decisions, or Endings, in the order of their agents. Pictures become floats."""
    if not parts:
        return None
    order = np.concatenate([part.agents for part in parts]).argsort()

    def join(arrays):
        return None if arrays[0] is None else np.concatenate(arrays)[order]

    agents, observations, *others = zip(*parts, strict=True)
    sensors = [as_floats(join(sensor)) for sensor in zip(*observations, strict=True)]
    return type(parts[0])(join(agents), sensors, *map(join, others))
