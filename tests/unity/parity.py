"""A Unity scene and its Python twin behind the same two calls, with the same random starts."""

from collections import defaultdict
from contextlib import contextmanager

import numpy as np

from dojo_bridge.model_check.model import as_floats
from dojo_sims.catalog import make_game
from dojo_sims.game import Actions, Tick
from dojo_trainers.config.samplers import ConstantSampler
from tests.unity.players import complaints, open_player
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
    """The scene's scripts on Unity's ML-Agents assembly, read through the bridge."""

    def __init__(self, environment, parameters):
        self._environment, self._stats = environment, defaultdict(list)
        environment.set_parameters({name: ConstantSampler(value=value) for name, value in parameters.items()})

    def reset(self):
        [message] = self._environment.reset()
        [(self.spec, self.team, tick)] = message.ticks
        self._ids = np.sort(tick.deciding.agents)
        return self._gather(message)

    def step(self, actions):
        [message] = self._environment.step([[Actions(*(part[self._asking] for part in actions))]])
        return self._gather(message)

    def stats(self):
        return self._stats

    def _gather(self, message):
        """Episodes that end between decisions come in messages of their own."""
        endings = []
        while True:
            for name, values in message.stats.items():
                self._stats[name] += [value for value, _ in values]
            [(_, _, (deciding, ended))] = message.ticks
            if ended:
                endings.append(ended._replace(agents=np.searchsorted(self._ids, ended.agents)))
            self._asking = np.searchsorted(self._ids, deciding.agents)
            if len(self._asking):
                return Tick(_concatenate([deciding._replace(agents=self._asking)]), _concatenate(endings))
            nobody = Actions(
                np.zeros((0, self.spec.continuous_size)), np.zeros((0, len(self.spec.branches)), int)
            )
            [message] = self._environment.step([[nobody]])


@contextmanager
def twins(scene, parameters, logs):
    """Both have been reset once, and agree so far."""
    player = scene_player(scene.path, areas=scene.areas)
    try:
        with open_player(player, logs, "--shared-random") as environment:
            unity = UnitySide(environment, parameters)
            first = unity.reset()
            python = PythonSide(scene.sim, len(first.deciding.agents), parameters)
            assert_same_tick(first, python.reset(), scene.tolerance)
            yield unity, python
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
