"""The meeting point of whatever holds agents and whatever decides for them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from dojo_sims.game import Actions, GameSpec, Tick

if TYPE_CHECKING:
    from mlagents.trainers.settings import ParameterRandomizationSettings
    from mlagents_envs.side_channel.stats_side_channel import EnvironmentStats


class TeamTick(NamedTuple):
    """The agents of one behavior and team in one message."""

    spec: GameSpec
    team: int
    tick: Tick


class Message(NamedTuple):
    """All that one player reports at one exchange."""

    player: int
    fresh: bool  # the player was started or reset, so its unfinished episodes are gone
    ticks: list[TeamTick]
    stats: "EnvironmentStats"


class Controller(Protocol):
    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        """Actions for each tick of each message. Never called twice at once, but from any thread."""

    @property
    def finished(self) -> bool: ...


class Environment(Protocol):
    """The Editor, built players, or games in this process."""

    def set_parameters(self, samplers: "Mapping[str, ParameterRandomizationSettings]", reset: bool) -> None:
        """Sends environment parameters, before `play` or from within `Controller.answer`."""

    def play(self, brain: Controller) -> None:
        """Runs until the brain is finished or the user stops it, and leaves no player behind.

        Stop in the Editor and Ctrl+C return normally, between two answers. An error of the brain
        is raised as it is, and a fault of the scene as a `DojoError`.
        """
