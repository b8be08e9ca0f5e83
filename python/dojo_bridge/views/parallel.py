"""PettingZoo's view: every agent of a scene by name, whatever its behavior and whenever it decides."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
from gymnasium import Space

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.probing import idle_actions
from dojo_bridge.views import spaces
from dojo_bridge.views.scene import LiveScene
from dojo_bridge.views.spaces import Observation
from dojo_bridge.views.view import View
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, Decisions, Endings, GameSpec
from dojo_trainers.core.errors import DojoError

# mlagents installs this release, whose class stands for an older API than the one below.
if version("pettingzoo") == "1.15.0":
    ParallelEnv: Any = object
else:
    from pettingzoo import ParallelEnv  # type: ignore[no-redef]

Info = dict[str, Any]

_MOST_SURVEYED_MESSAGES = 100


@dataclass
class _Agent:
    """A name, and what the scene last said of the agent that bears it."""

    name: str
    spec: GameSpec
    team: int
    id: int
    observations: list[np.ndarray] = field(default_factory=list)
    allowed: np.ndarray | None = None
    group: int = 0
    vacant: bool = False  # it has ended and not decided since, so a new agent may take the name
    # Of the current step:
    reward: float = 0.0
    group_reward: float = 0.0
    deciding: bool = False
    terminated: bool = False
    truncated: bool = False

    def hear(self, part: Decisions | Endings, place: int, rewarded: bool) -> None:
        self.observations = [sensor[place] for sensor in part.observations]
        self.group = 0 if part.groups is None else int(part.groups[place])
        if rewarded:
            self.group_reward = 0.0 if part.group_rewards is None else float(part.group_rewards[place])
            self.reward = float(part.rewards[place]) + self.group_reward

    def info(self) -> Info:
        info = {name: getattr(self, name) for name in ("deciding", "team", "group", "group_reward")}
        if self.spec.branches:
            allowed = np.ones(sum(self.spec.branches), bool) if self.allowed is None else self.allowed
            info["action_mask"] = spaces.as_sampling_mask(self.spec, allowed)
        return info


class ParallelView(View, ParallelEnv):
    """A scene as a `pettingzoo.ParallelEnv`. An episode lasts until each agent has ended once."""

    def __init__(self, scene: LiveScene) -> None:
        super().__init__(scene)
        self.metadata = {"name": "mlagents_dojo", "render_modes": ["rgb_array"], "render_fps": 10}
        self.specs = {}
        self.agents: list[str] = []
        self.possible_agents: list[str] = []
        self.observation_spaces: dict[str, Space] = {}
        self.action_spaces: dict[str, Space] = {}
        self._named: dict[str, _Agent] = {}
        self._by_id: dict[tuple[str, int], _Agent] = {}
        self._finished: set[str] = set()
        with self._opening():
            if scene.options.num_envs > 1:
                raise DojoError("parallel_env plays one scene. Open one for each, or use vector_env.")
            self._survey()
            self._begin(scene.reset()[0])
            self.render()
        self.agents = []
        self._begun = True  # the last message holds the start of an episode that nobody has seen

    @property
    def num_agents(self) -> int:
        return len(self.agents)

    @property
    def max_num_agents(self) -> int:
        return len(self.possible_agents)

    @property
    def unwrapped(self) -> "ParallelView":
        return self

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Info | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        scene, begun, self._begun = self._scene, self._begun, False
        scene.take_options(options)
        with self._reading():
            if restarted := scene.reseed(seed, begun):
                self._survey()
            self._begin(self._message if begun and not (restarted or scene.has_news) else scene.reset()[0])
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]:
        """Plays until an agent decides or ends. Only those whose info says `deciding` need an action."""
        if not self.agents:
            raise DojoError("No episode is under way. Call reset() before step().")
        if unknown := actions.keys() - self._named.keys():
            raise DojoError(f"There is no agent {min(map(repr, unknown))}. Take the names from env.agents.")
        [message] = self._scene.step([self._answer(actions)])
        with self._reading():
            self._advance(message, may_crash=True)
        stepped = [self._named[name] for name in self.agents]
        outcome = (
            self._observations(),
            {agent.name: agent.reward for agent in stepped},
            {agent.name: agent.terminated for agent in stepped},
            {agent.name: agent.truncated for agent in stepped},
            self._infos(),
        )
        self.agents = [name for name in self.agents if name not in self._finished]
        self._begun = not (self.agents or self._idled)
        return outcome

    def render(self) -> np.ndarray | None:
        """The first agent's picture."""
        if not self.render_mode:
            return None
        agent = self._named[(self.agents or self.possible_agents)[0]]
        return self._scene.draw(agent.spec, agent.id, agent.observations)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """What was read of a step that fails cannot be read again."""
        try:
            yield
        except BaseException:
            self.agents = []
            self._scene.stop()
            raise

    def _survey(self) -> None:
        """Plays until an agent decides again, so that `possible_agents` has those who decide late."""
        self._begin(self._scene.reset()[0])
        for _ in range(_MOST_SURVEYED_MESSAGES):
            known = set(self.agents)
            self._advance(self._scene.step([self._answer(None)])[0], may_crash=False)
            if self._finished or any(self._named[name].deciding for name in known):
                return

    def _begin(self, message: Message) -> None:
        self.agents, self._finished, self._idled = [], set(), False
        self._advance(message, may_crash=False)

    def _advance(self, message: Message, may_crash: bool) -> None:
        for agent in self._named.values():
            agent.reward = agent.group_reward = 0.0
            agent.deciding = agent.terminated = agent.truncated = False
        while not self._read(message, may_crash):
            [message] = self._scene.wait([self._answer(None)])

    def _read(self, message: Message, may_crash: bool) -> bool:
        """Whether it holds news of an agent that is in the episode."""
        self._message = message
        ticks = [tick for tick in message.ticks if self._scene.behavior in (None, tick.spec.behavior)]
        live, finished = set(self.agents), len(self._finished)
        if message.fresh:
            for agent in self._named.values():
                agent.vacant, agent.truncated = True, may_crash and agent.name in live
            if may_crash:  # the player was restarted
                self._finished |= self._named.keys()
        for spec, _, (_, ended) in ticks:
            if ended is not None:
                self._end(spec, ended, live)
        self._name_newcomers(ticks)
        decided = [self._decide(spec, deciding, live) for spec, _, (deciding, _) in ticks]
        return any(decided) or len(self._finished) > finished

    def _end(self, spec: GameSpec, ended: Endings, live: set[str]) -> None:
        for place, agent_id in enumerate(ended.agents.tolist()):
            if (agent := self._by_id.get((spec.behavior, agent_id))) is None:
                continue
            agent.vacant = True
            if agent.name in live and agent.name not in self._finished:
                self._finished.add(agent.name)
                agent.hear(ended, place, rewarded=True)
                agent.truncated = bool(ended.interrupted[place])
                agent.terminated, agent.allowed = not agent.truncated, None

    def _decide(self, spec: GameSpec, deciding: Decisions, live: set[str]) -> bool:
        news = False
        for place, agent_id in enumerate(deciding.agents.tolist()):
            agent = self._by_id[spec.behavior, agent_id]
            if agent.name not in self._finished:
                agent.hear(deciding, place, rewarded=agent.name in live)  # else it is no action's reward
                agent.allowed = None if deciding.masks is None else deciding.masks[place]
                agent.deciding = news = True
                if agent.name not in live:
                    self.agents = [*self.agents, agent.name]
        return news

    def _name_newcomers(self, ticks: list[TeamTick]) -> None:
        """Unity gives a new id to an agent that is enabled again, which should keep its name."""
        newcomers = []
        for spec, team, tick in ticks:
            for agent_id in tick.deciding.agents.tolist():
                if (known := self._by_id.get((spec.behavior, agent_id))) is None:
                    newcomers.append((spec, team, agent_id))
                else:
                    known.vacant, known.team = False, team
        for spec, team, agent_id in newcomers:
            alike = [agent for agent in self._named.values() if agent.spec.behavior == spec.behavior]
            agent = next((each for each in alike if each.vacant and each.team == team), None)
            if agent is None:
                agent = self._add(_Agent(f"{spec.behavior}_{len(alike)}", spec, team, agent_id))
            self._by_id.pop((spec.behavior, agent.id), None)
            agent.id, agent.vacant, self._by_id[spec.behavior, agent_id] = agent_id, False, agent

    def _add(self, agent: _Agent) -> _Agent:
        self._named[agent.name], self.specs[agent.spec.behavior] = agent, agent.spec
        self.possible_agents.append(agent.name)
        self.observation_spaces[agent.name] = spaces.observation_space(agent.spec)
        self.action_spaces[agent.name] = spaces.action_space(agent.spec)
        return agent

    def _answer(self, actions: Mapping[str, Any] | None) -> list[Actions]:
        """An agent that has ended plays on in Unity, and is idle until the next episode."""
        answers = []
        for spec, _, (deciding, _) in self._message.ticks:
            answers.append(answer := idle_actions(spec, deciding))
            for place, agent_id in enumerate(deciding.agents.tolist()):
                if (agent := self._by_id.get((spec.behavior, agent_id))) is None:
                    continue
                if actions is None or not agent.deciding:
                    self._idled = True
                elif agent.name in actions:
                    own = spaces.as_actions(spec, actions[agent.name], ())
                    answer.continuous[place], answer.discrete[place] = own.continuous[0], own.discrete[0]
                else:
                    raise DojoError(f"{agent.name} is deciding, and step() was given no action for it.")
        return answers

    def _observations(self) -> dict[str, Observation]:
        agents = map(self._named.__getitem__, self.agents)
        return {agent.name: spaces.as_observation(agent.spec, agent.observations) for agent in agents}

    def _infos(self) -> dict[str, Info]:
        return {name: self._named[name].info() for name in self.agents}
