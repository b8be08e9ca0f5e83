"""Scenes written out report by report, and recorded as the bridge records them."""

from typing import NamedTuple

import numpy as np

from dojo_bridge.training.behavior import Behavior, Request
from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor
from dojo_trainers.storage.groups import NOBODY, Carry, Groups
from tests.training import quick_entry, start


class Says(NamedTuple):
    """One agent's report. It observes only `sees`, by which a test finds its row again."""

    agent: int
    sees: float
    reward: float = 0.0
    paid: float = 0.0  # to its group
    group: int = 1
    ends: str = ""  # "out" for good, or "cut" by a time limit


class Script(Game):
    spec = GameSpec("Script", (Sensor("sees", (1,)),), branches=(2,))
    reset = step = None


def as_tick(reports):
    """The endings and the decisions."""

    def part(kind, chosen):
        agents, sees, rewards, paid, groups = np.array([says[:5] for says in chosen]).reshape(-1, 5).T
        cut = np.array([says.ends == "cut" for says in chosen], bool) if kind is Endings else None
        own = agents.astype(int), [np.float32(sees[:, None])], np.float32(rewards)
        return kind(*own, cut, np.float32(paid), groups.astype(int))

    return part(Endings, [s for s in reports if s.ends]), part(Decisions, [s for s in reports if not s.ends])


class Scene:
    def __init__(self, folder, **keys):
        entry = quick_entry("fast_poca", **{"buffer_size": 10_000, "max_steps": 10**6} | keys)
        self.run = start(Script(1, 0), entry, folder)
        self.behavior = Behavior(self.run, Script.spec)

    def play(self, *messages, player=0, team=0):
        for reports in messages:
            ended, deciding = as_tick(reports)
            if len(ended.agents):
                self.behavior.end(player, team, ended)
            if len(deciding.agents):
                self.behavior.decide([Request(player, team, deciding)])
        return self


class Step(NamedTuple):
    """In terms of what the rows saw."""

    members: set
    reward: float
    leads_to: float
    terminal: bool = False


def take_steps(scene, carry=None):
    """The steps by what they saw, and their `Groups`."""
    experience = scene.run.recorder.take()
    groups, sees = Groups(experience, carry or Carry()), experience.rows.observations[0][:, 0]
    steps = {}
    for step, row in enumerate(experience.step_rows):
        members = groups.members[groups.moments[row]]
        assert members[groups.places[row]] == row
        seen, following = set(sees[members[members != NOBODY]].tolist()), sees[groups.next_rows[step]]
        steps[sees[row].item()] = Step(seen, groups.rewards[step], following, groups.terminal[step])
    return steps, groups


def random_messages(seed, count=60):
    """Six agents that decide, leave, come back and change groups at random. No two reports see the same."""
    random, groups, playing, sees = np.random.default_rng(seed), [1, 1, 1, 2, 2, 0], set(), 0
    for _ in range(count):
        reports = []
        for agent in range(len(groups)):
            kinds = [str(random.choice(["out", "cut"]))] * (agent in playing and random.random() < 0.12)
            for ends in kinds + [""] * (random.random() < 0.6):
                if not ends and random.random() < 0.03:
                    groups[agent] = int(random.integers(3))
                (playing.discard if ends else playing.add)(agent)
                reward, paid = random.integers(-3, 4, 2).tolist()
                reports.append(
                    Says(agent, sees := sees + 1, reward, paid * bool(groups[agent]), groups[agent], ends)
                )
        yield reports
