"""Self-play under `mlagents-learn`, in place of its ghost trainer, which hides what opponents earn."""

from collections import defaultdict
from copy import deepcopy
from functools import cache
from typing import Any

from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers, get_global_agent_id
from mlagents.trainers.trajectory import Trajectory
from mlagents_envs.base_env import DecisionSteps

from dojo_trainers.config.entries import is_ours
from dojo_trainers.plugin.policy import DojoPolicy
from dojo_trainers.plugin.settings import host_config
from dojo_trainers.plugin.trajectories import TrajectoryReader
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.self_play.games import Exchange, Side, SideReport
from dojo_trainers.self_play.lineup import FrozenPolicy, Weights
from dojo_trainers.self_play.matches import SelfPlay


def needs_ghost_trainer(behavior: str) -> bool:
    """Whether a stock trainer may take turns with this behavior. Settings made in code do not tell."""
    config = host_config()
    entries = [config.entry(name) for name in config.behaviors]
    if "trainer_type" in (default := config.entry("default_settings")):
        entries.append(default)
    return not is_ours(config.entry(behavior)) or any(
        entry.get("self_play") is not None and not is_ours(entry) for entry in entries
    )


class HostedSelfPlay:
    """Puts each message together again: policies hear its decisions, and trajectories bring its endings."""

    def __init__(self, folder: RunFolder, seed: int, kind: type[SelfPlay]) -> None:
        self.schedule = kind(folder, seed, self._change_lineup)
        self.sides: set[Side] = set()
        self._readers: dict[str, TrajectoryReader] = {}  # in the order in which mlagents advances trainers
        self._messages: dict[int, list[SideReport]] = defaultdict(list)  # by worker
        self._next_messages: dict[int, list[SideReport]] = defaultdict(list)
        self._followed: set[int] = set()  # the workers that have reported since the last reset
        self._playing: set[str] = set()
        self._mixed: set[str] = set()  # agents whose next trajectory began under another lineup

    def add_behavior(self, run: Run, reader: TrajectoryReader) -> None:
        self.schedule.add_behavior(run)
        self._readers[run.name] = reader

    def note_decisions(self, side: Side, steps: DecisionSteps, worker: int) -> FrozenPolicy | None:
        """Returns what the side plays, unless it learns."""
        agents, rewards = steps.agent_id.tolist(), (steps.reward + steps.group_reward).tolist()
        self._playing.update(get_global_agent_id(worker, agent) for agent in agents)
        rows = list(zip(agents, rewards, map(int, steps.group_id), strict=True))
        self._messages[worker].append(SideReport(side, deciding=rows))
        self.schedule.meet(self.sides)
        return self.schedule.lineup.get(side)

    def note_trajectory(self, trajectory: Trajectory) -> bool:
        """Returns whether to learn from it."""
        name, last = BehaviorIdentifiers.from_name_behavior_id(trajectory.behavior_id), trajectory.steps[-1]
        side, agent = Side(name.brain_name, name.team_id), trajectory.agent_id
        if trajectory.done_reached:
            worker, _, number = agent.removeprefix("agent_").partition("-")
            ending = int(number), float(last.reward + last.group_reward), bool(last.interrupted)
            self._next_messages[int(worker)].append(SideReport(side, ended=[ending]))
            self._playing.discard(agent)
        mixed = agent in self._mixed
        self._mixed.discard(agent)
        return not mixed and side not in self.schedule.lineup

    def advance(self, behavior: str) -> None:
        """After each trainer's own. Only with the last are all the endings of a message in."""
        if behavior != next(reversed(self._readers)):
            return
        messages, self._messages, self._next_messages = self._messages, self._next_messages, defaultdict(list)
        self.schedule.follow([Exchange(key, key not in self._followed, messages[key]) for key in messages])
        self._followed.update(messages)
        self.schedule.advance()

    def forget_episodes(self) -> None:
        """mlagents has reset the scene."""
        for each in self._messages, self._followed, self._playing, self._mixed:
            each.clear()

    def _change_lineup(self) -> None:
        """A plugin cannot reset the scene, so the episodes that are under way go on."""
        self._mixed = set(self._playing)
        for reader in self._readers.values():
            reader.forget_episodes()


@cache
def hosted_self_play(folder: RunFolder, seed: int, kind: type[SelfPlay]) -> HostedSelfPlay:
    """One for all the trainers of the process."""
    return HostedSelfPlay(folder, seed, kind)


class SidePolicy(DojoPolicy):
    """Plays the learner's actor, or the frozen weights that the lineup gives its side."""

    def __init__(self, self_play: HostedSelfPlay, side: Side, *usual: Any) -> None:
        super().__init__(*usual)
        self._self_play, self._side = self_play, side
        self._frozen: FrozenPolicy | None = None
        self._frozen_actor = deepcopy(self.actor)
        self._weights: Weights | None = None
        self_play.sides.add(side)

    @property
    def epsilon(self) -> float | None:
        return self.run.epsilon if self._frozen is None else self._frozen.epsilon

    def get_action(self, decision_requests: DecisionSteps, worker_id: int = 0) -> ActionInfo:
        self._frozen = frozen = self._self_play.note_decisions(self._side, decision_requests, worker_id)
        if frozen is not None and frozen.weights is not self._weights:
            self._frozen_actor.load_state_dict(frozen.weights)
            self._weights = frozen.weights
        self.actor = self.run.learning.actor if frozen is None else self._frozen_actor
        return super().get_action(decision_requests, worker_id)
