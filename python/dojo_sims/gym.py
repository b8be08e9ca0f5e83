"""Any Gymnasium environment as a game, one copy for each agent."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from dojo_sims.game import Actions, Decisions, Endings, Game, GameError, GameSpec, Sensor, Tick

ATARI_FRAMES = 4


class Reader(NamedTuple):
    """Gets one sensor's batch out of the environments' observations."""

    sensor: Sensor
    keys: tuple[Any, ...]  # the way down through Dict and Tuple spaces
    convert: Callable[[list[Any]], np.ndarray]

    def __call__(self, observations: list[Any]) -> np.ndarray:
        for key in self.keys:
            observations = [observation[key] for observation in observations]
        return self.convert(observations)


class GymGame(Game):
    def __init__(self, environment_id: str, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.environment_id = environment_id
        self.environments = [self._make() for _ in range(agents)]
        self._readers = sorted(self._find_readers(), key=lambda reader: reader.sensor.name)
        continuous_size, branches, self._translate = _actuator(self.environments[0].action_space)
        behavior = re.sub(r"[^\w.-]", "-", environment_id)
        sensors = tuple(reader.sensor for reader in self._readers)
        self.spec = GameSpec(behavior, sensors, continuous_size, branches)

    def reset(self) -> Tick:
        seeds = self.random.integers(2**31, size=len(self.agents)).tolist()
        observations = [self._begin(agent, seed) for agent, seed in enumerate(seeds)]
        rewards = np.zeros(len(self.agents), dtype=np.float32)
        return Tick(Decisions(self.agents, self._read(observations), rewards))

    def step(self, actions: Actions) -> Tick:
        outcomes = [self._act(agent, action) for agent, action in enumerate(self._translate(actions))]
        observations, rewards, terminated, truncated, _ = map(list, zip(*outcomes, strict=True))
        reward_array = np.array(rewards, dtype=np.float32)
        ended = None
        if any(terminated) or any(truncated):
            done = np.flatnonzero(np.logical_or(terminated, truncated))
            final = self._read([observations[agent] for agent in done])
            ended = Endings(done, final, reward_array[done], np.logical_not(terminated)[done])
            reward_array[done] = 0
            for agent in done.tolist():
                observations[agent] = self._begin(agent)
        return Tick(Decisions(self.agents, self._read(observations), reward_array), ended)

    def _make(self) -> gymnasium.Env:
        return gymnasium.make(self.environment_id, disable_env_checker=True)

    def _find_readers(self) -> Iterator[Reader]:
        return _readers(self.environments[0].observation_space)

    def _begin(self, agent: int, seed: int | None = None) -> Any:
        return self.environments[agent].reset(seed=seed)[0]

    def _act(self, agent: int, action: Any) -> tuple[Any, ...]:
        return self.environments[agent].step(action)

    def _read(self, observations: list[Any]) -> list[np.ndarray]:
        return [reader(observations) for reader in self._readers]


class AtariGame(GymGame):
    """Preprocessed as in Mnih et al. 2015. With `life_ends_episode`, each life is an episode."""

    def __init__(self, environment_id: str, agents: int, seed: int) -> None:
        super().__init__(environment_id, agents, seed)
        self._life_ends_episode = [False] * agents
        self._lives = [0] * agents
        self._scores = [0.0] * agents
        self._game_over = [True] * agents

    def render(self, agent: int) -> np.ndarray:
        return self._emulator(agent).getScreenRGB()

    def _emulator(self, agent: int) -> Any:
        return self.environments[agent].get_wrapper_attr("ale")

    def _make(self) -> gymnasium.Env:
        # The wrapper repeats actions itself, and the paper had no sticky actions.
        environment = gymnasium.make(
            self.environment_id, frameskip=1, repeat_action_probability=0, disable_env_checker=True
        )
        environment = gymnasium.wrappers.AtariPreprocessing(environment)
        return gymnasium.wrappers.FrameStackObservation(environment, ATARI_FRAMES, padding_type="zero")

    def _find_readers(self) -> Iterator[Reader]:
        # Unity's name for a stacked sensor, from which replay knows to store each frame once.
        name = f"StackingSensor_size{ATARI_FRAMES}_Screen"
        yield Reader(Sensor(name, (ATARI_FRAMES, 84, 84), picture=True), (), np.array)

    def _begin(self, agent: int, seed: int | None = None) -> Any:
        self._life_ends_episode[agent] = self.parameter("life_ends_episode", 0, 1)[0] > 0.5
        if seed is None and not self._game_over[agent]:
            return self._forget_older_frames(agent)
        observation = super()._begin(agent, seed)
        self._lives[agent], self._scores[agent] = self._emulator(agent).lives(), 0.0
        return observation

    def _forget_older_frames(self, agent: int) -> np.ndarray:
        """The game goes on after a lost life, but every episode starts on black frames."""
        environment = self.environments[agent]
        frames = environment.get_wrapper_attr("obs_queue")
        frames.extend([environment.get_wrapper_attr("padding_value")] * (ATARI_FRAMES - 1) + [frames[-1]])
        return np.array(frames)

    def _act(self, agent: int, action: Any) -> tuple[Any, ...]:
        observation, reward, terminated, truncated, info = super()._act(agent, action)
        self._scores[agent] += reward
        self._game_over[agent] = terminated or truncated
        if self._game_over[agent]:
            self.stats.append(("Game/Score", self._scores[agent]))
        terminated |= self._life_ends_episode[agent] and info["lives"] < self._lives[agent]
        self._lives[agent] = info["lives"]
        return observation, reward, terminated, truncated, info


def make_gym_game(environment_id: str, agents: int, seed: int) -> Game:
    try:
        if environment_id.startswith("ALE/"):
            import ale_py

            ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
            return AtariGame(environment_id, agents, seed)
        if environment_id.startswith("MinAtar/") and "MinAtar/Breakout-v1" not in gymnasium.registry:
            import minatar.gym

            minatar.gym.register_envs()
        return GymGame(environment_id, agents, seed)
    except gymnasium.error.Error as error:
        raise GameError(f"Cannot make gym:{environment_id}: {error}") from error


def _readers(space: spaces.Space, keys: tuple[Any, ...] = ()) -> Iterator[Reader]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _readers(part, (*keys, key))
        return

    name = "_".join(["Observation", *map(str, keys)])
    if isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype in (np.uint8, bool):
        height, width, channels = space.shape
        brightness = np.uint8(255 if space.dtype == bool else 1)
        yield Reader(
            Sensor(name, (channels, height, width), picture=True),
            keys,
            lambda pictures: np.multiply(np.array(pictures).transpose(0, 3, 1, 2), brightness, order="C"),
        )
    elif isinstance(space, spaces.Box):
        size = spaces.flatdim(space)
        yield Reader(Sensor(name, (size,)), keys, lambda rows: np.array(rows, np.float32).reshape(-1, size))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield Reader(
            Sensor(name, (spaces.flatdim(space),)),
            keys,
            lambda rows: np.array([spaces.flatten(space, row) for row in rows], np.float32),
        )
    else:
        raise GameError(f"A Unity sensor cannot hold the observation space {space}.")


def _actuator(space: spaces.Space) -> tuple[int, tuple[int, ...], Callable[[Actions], Any]]:
    """The continuous size, the branches, and what turns a batch of our actions into the environment's."""
    if isinstance(space, spaces.Discrete):
        return 0, (int(space.n),), lambda actions: (actions.discrete[:, 0] + space.start).tolist()
    if isinstance(space, spaces.MultiDiscrete):
        branches = tuple(space.nvec.ravel().tolist())
        return 0, branches, lambda actions: actions.discrete.reshape(-1, *space.nvec.shape) + space.start
    if isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
        middle, reach = (space.high + space.low) / 2, (space.high - space.low) / 2

        def rescale(actions: Actions) -> np.ndarray:
            return middle + reach * actions.continuous.clip(-1, 1).reshape(-1, *space.shape)

        return middle.size, (), rescale
    raise GameError(f"Actions must be Discrete, MultiDiscrete or a bounded Box of floats, not {space}.")
