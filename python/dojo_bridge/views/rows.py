"""The agents of one behavior, of all players and teams, as the rows of a batch that steps together."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.probing import idle_actions, only_behavior
from dojo_bridge.views.scene import LiveScene
from dojo_bridge.views.spaces import allowed_actions
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, total_rewards
from dojo_trainers.core.errors import DojoError

log = logging.getLogger(__name__)


class FinalStep(NamedTuple):
    observations: list[np.ndarray]  # the episode's last, for each sensor
    reward: float
    truncated: bool


class _PlayerRows:
    """Its agents keep their rows, in whatever order it reports them."""

    def __init__(self, agents: list[int], first_row: int) -> None:
        self.rows = {agent: first_row + place for place, agent in enumerate(agents)}
        self.order = agents  # of its last decisions
        self.places = np.arange(first_row, first_row + len(agents))  # the row of each of those

    def match(self, agents: list[int], ended: Iterable[int]) -> bool:
        """Whether these are all its agents. One that is new takes the row of one that ended and is gone."""
        if agents == self.order:
            return True
        staying = {agent: self.rows[agent] for agent in agents if agent in self.rows}
        left = set(self.rows.values()).difference(staying.values())
        # Unity counts its ids up, so the first agent to have ended gets the lowest new one.
        free, new = [row for row in ended if row in left], sorted(set(agents).difference(staying))
        if not len(left) == len(free) == len(new):
            return False
        self.rows = staying | dict(zip(new, free, strict=True))
        self.order, self.places = agents, np.array([self.rows[agent] for agent in agents])
        return True


class AgentRows:
    """After `reset` or `step`, every row waits for an action. An agent that ended has begun anew."""

    spec: GameSpec
    observations: list[np.ndarray]  # [rows, *shape] for each sensor
    masks: np.ndarray
    rewards: np.ndarray  # of the last step, which for a row that ended is its episode's last
    endings: dict[int, FinalStep]  # by row

    def __init__(self, scene: LiveScene) -> None:
        self._scene = scene
        self._behavior = scene.behavior
        self._noted: set[str] = set()  # the behaviors that nobody steers
        self._players: list[_PlayerRows] = []
        self.count = 0
        self.reset()

    def reset(self) -> None:
        self._advance(self._scene.reset(), resetting=True)

    def step(self, actions: Actions) -> None:
        answers = [self._answer(message, actions) for message in self._messages]
        self._advance(self._scene.step(answers), resetting=False)

    def agent(self, row: int) -> int:
        """The id that a row's player knows it by."""
        return next(agent for player in self._players for agent, own in player.rows.items() if own == row)

    def teams(self) -> np.ndarray:
        reported = [
            np.full(len(tick.deciding.agents), team)
            for message in self._messages
            for spec, team, tick in message.ticks
            if spec.behavior == self._behavior
        ]
        return self._in_rows(reported)

    def _advance(self, messages: list[Message], resetting: bool) -> None:
        """An episode may end between two decisions, so a player may have to send several messages."""
        self.endings = {}
        try:
            decided = [self._read(message, resetting) for message in messages]
            while not all(decided):
                answers = [
                    None if parts else self._answer(message, None)
                    for message, parts in zip(messages, decided, strict=True)
                ]
                messages = self._scene.wait(answers)
                decided = [
                    parts or self._read(message, resetting)
                    for message, parts in zip(messages, decided, strict=True)
                ]
            self._messages = messages
            self._seat(decided, resetting)
        except BaseException:  # what was read of this step cannot be read again
            self._scene.stop()
            raise

        parts = [part for each in decided for part in each]
        self.observations = [
            self._in_rows(sensor) for sensor in zip(*(part.observations for part in parts), strict=True)
        ]
        self.masks = self._in_rows([allowed_actions(self.spec, part) for part in parts])
        self.rewards = self._in_rows([total_rewards(part) for part in parts]).copy()
        for row, ending in self.endings.items():
            self.rewards[row] = ending.reward

    def _read(self, message: Message, resetting: bool) -> list[Decisions]:
        """Notes the endings, and gives the decisions of each team that has some."""
        if self._behavior is None and message.ticks:
            names = {spec.behavior for spec, _, _ in message.ticks}
            way = "behavior=, or steer them all with parallel_env"
            self._behavior = only_behavior(None, names, way=way)
        if message.fresh and not resetting:  # the player crashed, and was restarted
            for row in self._players[message.player].rows.values():
                last = FinalStep([sensor[row] for sensor in self.observations], 0.0, True)
                self.endings.setdefault(row, last)
        decisions = []
        for spec, _, tick in message.ticks:
            if spec.behavior != self._behavior:
                self._note_idle(spec.behavior)
                continue
            self.spec = spec
            if tick.ended is not None and not resetting:
                self._end(self._players[message.player], tick.ended)
            if len(tick.deciding.agents):
                decisions.append(tick.deciding)
        return decisions

    def _end(self, player: _PlayerRows, ended: Endings) -> None:
        """Only a row's first ending counts: an episode that ends before its first decision had no step."""
        rewards = total_rewards(ended).tolist()
        for place, agent in enumerate(ended.agents.tolist()):
            if (row := player.rows.get(agent)) is not None and row not in self.endings:
                last = [sensor[place] for sensor in ended.observations]
                self.endings[row] = FinalStep(last, rewards[place], bool(ended.interrupted[place]))

    def _seat(self, decided: list[list[Decisions]], resetting: bool) -> None:
        """Finds the row of each agent that decides."""
        moved = False
        for number, parts in enumerate(decided):
            agents = [agent for part in parts for agent in part.agents.tolist()]
            if number == len(self._players):
                self._players.append(_PlayerRows(agents, self.count))
                self.count += len(agents)
            player = self._players[number]
            moved = moved or agents != player.order
            if not player.match(agents, range(self.count) if resetting else self.endings):
                raise DojoError(
                    f"The agents of {self._behavior} decide on different ticks, or come and go: "
                    f"{len(player.rows)} were expected to decide together, and now {len(agents)} "
                    f"{'others ' * (len(agents) == len(player.rows))}do. parallel_env takes such a scene."
                )
        if moved or resetting:
            places = np.concatenate([player.places for player in self._players])
            self._sorting = None if (np.diff(places) == 1).all() else places.argsort()

    def _in_rows(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return joined if self._sorting is None else joined[self._sorting]

    def _answer(self, message: Message, actions: Actions | None) -> list[Actions]:
        answers, taken = [], 0
        for spec, _, tick in message.ticks:
            if actions is None or spec.behavior != self._behavior:
                answers.append(idle_actions(spec, tick.deciding))
                continue
            rows = self._players[message.player].places[taken : taken + len(tick.deciding.agents)]
            answers.append(Actions(actions.continuous.take(rows, 0), actions.discrete.take(rows, 0)))
            taken += len(rows)
        return answers

    def _note_idle(self, behavior: str) -> None:
        if behavior not in self._noted:
            self._noted.add(behavior)
            log.warning("Nobody steers the agents of %s, so they take action 0. parallel_env does.", behavior)
