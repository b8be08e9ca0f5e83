"""Actions for all agents of an environment's messages. The direct driver and each worker have one."""

from collections import defaultdict
from collections.abc import Sequence

from dojo_bridge.envs.interface import Message
from dojo_bridge.training.behavior import Behavior, Postpone, Request, at_once, no_actions
from dojo_bridge.training.opponents import Opponent
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.self_play.games import Side
from dojo_trainers.self_play.lineup import Lineup


class Responder:
    def __init__(self, postpone: Postpone = at_once) -> None:
        self._postpone = postpone
        self.behaviors: dict[str, Behavior] = {}
        self._opponents: dict[Side, Opponent] = {}

    def add_behavior(self, run: ActingRun, spec: GameSpec) -> None:
        self.behaviors[spec.behavior] = Behavior(run, spec, self._postpone)

    def answer(self, messages: Sequence[Message], lineup: Lineup | None) -> list[list[Actions]]:
        """Each behavior, and each side of the `lineup` of self-play, gets one forward pass."""
        requests: dict[Behavior | Opponent, list[Request]] = defaultdict(list)
        for message in messages:
            if message.fresh:
                for behavior in self.behaviors.values():
                    behavior.forget(message.player)
                for opponent in self._opponents.values():
                    opponent.forget(message.player)
            for spec, team, tick in message.ticks:
                agents = self._agents_of(spec.behavior, team, lineup)
                if tick.ended is not None:
                    agents.end(message.player, team, tick.ended)
                if len(tick.deciding.agents):
                    requests[agents].append(Request(message.player, team, tick.deciding))

        decided = {agents: iter(agents.decide(batch)) for agents, batch in requests.items()}
        return [
            [
                next(decided[self._agents_of(spec.behavior, team, lineup)])
                if len(tick.deciding.agents)
                else no_actions(spec, 0)
                for spec, team, tick in message.ticks
            ]
            for message in messages
        ]

    def _agents_of(self, behavior: str, team: int, lineup: Lineup | None) -> Behavior | Opponent:
        if lineup is None or (side := Side(behavior, team)) not in lineup:
            return self.behaviors[behavior]
        if side not in self._opponents:
            run = self.behaviors[behavior].run
            self._opponents[side] = Opponent(run.actor, run.device)
        self._opponents[side].follow(lineup[side])
        return self._opponents[side]
