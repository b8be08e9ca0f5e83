"""Self-play on the direct bridge."""

from collections.abc import Sequence

from dojo_bridge.envs.exchanges import exchange_of
from dojo_bridge.envs.interface import Message
from dojo_trainers.self_play.schedule import Schedule


class SelfPlay(Schedule):
    def observe(self, messages: Sequence[Message]) -> None:
        self.follow(list(map(exchange_of, messages)))
