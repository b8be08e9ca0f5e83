"""Actions for all agents of an environment's messages. The direct driver and each worker have one."""

from collections import defaultdict
from collections.abc import Sequence

from dojo_bridge.envs.interface import Message
from dojo_bridge.training.behavior import Behavior, Request, no_actions
from dojo_bridge.training.opponents import Lineup, Opponents
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.run.acting_run import ActingRun


class Responder:
    def __init__(self) -> None:
        self.behaviors: dict[str, Behavior] = {}
        self._opponents = Opponents()

    def add_behavior(self, run: ActingRun, spec: GameSpec) -> None:
        self.behaviors[spec.behavior] = Behavior(run, spec)
        self._opponents.add_behavior(spec.behavior, run.actor, run.device)

    def answer(self, messages: Sequence[Message], lineup: Lineup | None) -> list[list[Actions]]:
        """`lineup` is None without self-play."""
        if lineup is None:
            return self._answer_learners(messages)
        return self._opponents.answer(messages, lineup, self._answer_learners)

    def _answer_learners(self, messages: Sequence[Message]) -> list[list[Actions]]:
        requests: dict[str, list[Request]] = defaultdict(list)
        for message in messages:
            if message.fresh:
                for behavior in self.behaviors.values():
                    behavior.forget(message.player)
            for spec, team, tick in message.ticks:
                if tick.ended is not None:
                    self.behaviors[spec.behavior].end(message.player, team, tick.ended)
                if len(tick.deciding.agents):
                    requests[spec.behavior].append(Request(message.player, team, tick.deciding))

        decided = {name: iter(self.behaviors[name].decide(batch)) for name, batch in requests.items()}
        return [
            [
                next(decided[spec.behavior]) if len(tick.deciding.agents) else no_actions(spec, 0)
                for spec, _, tick in message.ticks
            ]
            for message in messages
        ]
