"""The one interface to whatever holds agents: games in this process, built players or the Editor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.wire.side_channels import Stats
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.core.errors import DojoError

Self = TypeVar("Self", bound="Environment")


class Message(NamedTuple):
    """All that one player reports at one exchange."""

    player: int
    fresh: bool  # the player was started or reset, so its unfinished episodes are gone
    ticks: list[TeamTick]
    stats: Stats
    side_channel: bytes = b""  # for custom channels to read


Answers = Sequence[Sequence[Actions] | None]  # for each player, and each tick of its message


class Controller(Protocol):
    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        """Actions for each tick of each message. Never called twice at once, but from any thread."""

    @property
    def finished(self) -> bool: ...


class EditorStoppedError(DojoError):
    """Stop was pressed in the Editor while `reset` or `step` waited for it."""


class Environment(ABC):
    """Either call `reset` and `step`, which move all players together, or hand a controller to `play`.

    Whatever interrupts `reset` or `step`, be it Ctrl+C, Stop in the Editor or a fault of the scene, closes
    the environment. A closed environment starts anew at the next `reset` or `play`.
    """

    def __init__(self) -> None:
        self.interrupted = False  # a signal ended the last `play`
        # Called in `play`, between two answers, when all players have been silent for some seconds.
        self.on_silence: Callable[[], None] = lambda: None
        # Called in `play` with Unity, between two answers, once a reply has been sent. It may be left out.
        self.after_reply: Callable[[], None] = lambda: None
        self._commands = PendingCommands()
        self._unanswered: list[Message] = []
        self._custom_channels: frozenset[bytes] = frozenset()
        self._unsent = b""

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_parameters(self, samplers: Mapping[str, SamplerSettings], reset: bool = False) -> None:
        """They travel with each player's next actions. With `reset`, new episodes replace those actions."""
        self._commands = self._commands.updated(samplers, reset)

    def open_channels(self, ids: frozenset[bytes], greeting: bytes) -> None:
        """The caller reads these side channels. Each player gets the frames of `greeting` as it starts."""
        self._custom_channels, self._commands = ids, replace(self._commands, greeting=greeting)

    def send(self, frames: bytes) -> None:
        """They go to every player with the next `reset` or `step`, in which none may stand still."""
        self._unsent += frames

    def reset(self) -> list[Message]:
        """Begins a new episode for every agent, and returns one message for each player."""
        self.set_parameters({}, reset=True)
        return self._advance([[] for _ in self._unanswered])

    def step(self, actions: Answers) -> list[Message]:
        """Takes actions for each tick of each of the last messages, and returns the next messages.

        A player whose actions are None stands still, and its message is returned again.
        A player that crashed is restarted within the limits, and the Editor is awaited until it plays again.
        Its message is then `fresh`.
        """
        if not self._unanswered:
            raise DojoError("The environment is not running. Call reset() before step().")
        _check_actions(self._unanswered, actions)
        return self._advance(actions)

    def play(self, controller: Controller) -> None:
        """Starts anew, runs until the controller is finished or the user stops it, and closes.

        Each player goes at its own pace. Stop in the Editor and Ctrl+C return normally, between two
        answers. An error of the controller is raised as it is, and a fault of the scene as a `DojoError`.
        """
        self.close()
        self.interrupted = False
        if not controller.finished:
            self._play(controller)

    def close(self) -> None:
        """Leaves no player running and no port taken."""
        self._unanswered = []
        self._close()

    def _advance(self, actions: Answers) -> list[Message]:
        if self._unsent and self._unanswered:
            self._commands = replace(self._commands, custom=(self._unsent,))
        elif self._unsent:
            self._commands = replace(self._commands, greeting=self._commands.greeting + self._unsent)
        self._unsent = b""
        try:
            self._unanswered = self._exchange(actions)
        except BaseException:
            self.close()
            raise
        return list(self._unanswered)

    @abstractmethod
    def _exchange(self, actions: Answers) -> list[Message]:
        """Starts the players if need be. The actions are not read when a reset is due."""

    @abstractmethod
    def _play(self, controller: Controller) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


def _check_actions(messages: Sequence[Message], answers: Answers) -> None:
    """Unity matches actions to agents by position, so a wrong shape would go to the wrong agents."""
    wanted = [len(message.ticks) for message in messages]
    given = [None if answer is None else len(answer) for answer in answers]
    if len(given) != len(wanted) or any(
        each not in (None, due) for each, due in zip(given, wanted, strict=True)
    ):
        raise DojoError(f"step() takes a list of Actions for each player, of lengths {wanted}, not {given}.")
    for message, answer in zip(messages, answers, strict=True):
        if answer is None:
            continue
        for (spec, _, tick), (continuous, discrete) in zip(message.ticks, answer, strict=True):
            agents = len(tick.deciding.agents)
            shapes = (agents, spec.continuous_size), (agents, len(spec.branches))
            if (continuous.shape, discrete.shape) != shapes:
                raise DojoError(
                    f"{spec.behavior} takes continuous and discrete actions of shapes {shapes}, "
                    f"not {continuous.shape, discrete.shape}."
                )
            # For a few agents, lists are several times as quick as NumPy.
            for size, choices in zip(spec.branches, discrete.T.tolist(), strict=True):
                if choices and (min(choices) < 0 or max(choices) >= size):
                    raise DojoError(f"An action of {spec.behavior} is outside its branches {spec.branches}.")
