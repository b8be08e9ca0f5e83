"""What every game is: a batch of agents that sense, act and are rewarded as in a Unity scene."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dojo_sims.side_channel import SideChannel
from dojo_trainers.core.errors import GameError
from dojo_trainers.core.spec import GameSpec, Sensor

__all__ = ["Actions", "BoardGame", "Decisions", "Endings", "Game", "GameError", "GameSpec", "Sensor", "Tick"]


class Actions(NamedTuple):
    """One row for each deciding agent, in the order in which they asked."""

    continuous: np.ndarray  # float32 [agents, continuous_size]
    discrete: np.ndarray  # integers [agents, branches]


class Decisions(NamedTuple):
    """The agents that ask for an action."""

    agents: np.ndarray  # integer ids, kept across episodes
    observations: list[np.ndarray]  # one [agents, *shape] for each sensor
    rewards: np.ndarray  # float32, gathered since each agent's last report
    masks: np.ndarray | None = None  # bool [agents, sum of branches], true where allowed; None allows all
    group_rewards: np.ndarray | None = None  # float32: each member is told what its group has earned
    groups: np.ndarray | None = None  # integer ids of those who play together; 0 or None for no group


class Endings(NamedTuple):
    """The agents whose episode ended, with its last observation and reward."""

    agents: np.ndarray
    observations: list[np.ndarray]
    rewards: np.ndarray
    interrupted: np.ndarray  # bool: cut off by a time limit rather than ended for good
    group_rewards: np.ndarray | None = None
    groups: np.ndarray | None = None


def total_rewards(part: Decisions | Endings) -> np.ndarray:
    """Each agent's own reward plus its group's: what training maximises, and what every score counts."""
    return part.rewards if part.group_rewards is None else part.rewards + part.group_rewards


class Tick(NamedTuple):
    """One report to the trainer. An agent in both parts ended first, then began anew.

    The receiver keeps the arrays, so the sender never writes to them again.
    """

    deciding: Decisions  # may hold no agents
    ended: Endings | None = None


class Game(ABC):
    """Subclasses set `spec`, and are made with the number of agents and a seed."""

    spec: GameSpec

    def __init__(self, agents: int, seed: int) -> None:
        self.agents = np.arange(agents)
        self.teams = np.zeros(agents, dtype=int)  # by agent id
        self.random = np.random.default_rng(seed)
        # Environment parameters by name. Each draws that many values, as a sampler in Unity does.
        self.parameters: dict[str, Callable[[int], np.ndarray]] = {}
        self.parameters_read: set[str] = set()
        # Statistics to average. Whoever runs the game empties the list.
        self.stats: list[tuple[str, float]] = []
        # The game's ends of custom side channels, which it registers as it is made.
        self.side_channels: list[SideChannel] = []

    @abstractmethod
    def reset(self) -> Tick:
        """Starts a new episode for every agent, reporting no endings."""

    @abstractmethod
    def step(self, actions: Actions) -> Tick:
        """Answers the last tick's decisions, and plays on to the next ones."""

    def reseed(self, seed: int) -> None:
        """Makes the next `reset` depend on this seed alone, so that several models meet the same starts."""
        self.random = np.random.default_rng(seed)

    def require_multiple(self, size: int) -> int:
        """How many games the agents make up, with `size` of them in each."""
        if len(self.agents) % size:
            raise GameError(
                f"{self.spec.behavior} takes {size} agents a game, so --agents must be a multiple of {size}, "
                f"not {len(self.agents)}."
            )
        return len(self.agents) // size

    def parameter(self, name: str, default: float, count: int) -> np.ndarray:
        """Draws an environment parameter for `count` agents that begin an episode."""
        self.parameters_read.add(name)
        sampler = self.parameters.get(name)
        return np.full(count, default) if sampler is None else sampler(count)

    def scripted_actions(self) -> Actions:
        """What the game's built-in player would do now."""
        raise GameError(f"{self.spec.behavior} has no scripted player.")

    def render(self, agent: int) -> np.ndarray:
        """A uint8 [height, width, 3] picture of one agent's game, for people to watch."""
        raise GameError(f"{self.spec.behavior} cannot be drawn.")


class BoardGame(Game):
    """A game whose observation tells the agent's cell, so that its Unity twin can be drawn too."""

    goal: int

    @staticmethod
    @abstractmethod
    def cell(observations: list[np.ndarray]) -> int:
        """Where the agent with these observations stands."""

    @staticmethod
    @abstractmethod
    def draw(cell: int) -> np.ndarray:
        """A uint8 [height, width, 3] picture of the board with the agent in that cell."""
