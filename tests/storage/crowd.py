"""Random comings and goings, told both to a recorder and to plain lists."""

from dataclasses import dataclass, field

import numpy as np

from dojo_trainers.acting.recorder import Recorder
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import Ending, Rows
from dojo_trainers.storage.pictures import compact

NUMBER = Sensor("number", (1,))
SPEC = BehaviorSpec((NUMBER,), continuous_size=1, branches=(3,))
MEMORY_SIZE = 2


def numbers_in(observations):
    return np.asarray(observations[0])[:, 0].astype(int).tolist()


def reward_at(number):
    """What was earned on the way to the observation with this number."""
    return number % 7 - 3.0


@dataclass
class Episode:
    numbers: list = field(default_factory=list)
    ending: Ending = Ending.OPEN


class Crowd:
    """Each observation is a new number, from which all else in its row follows.

    `camera(agent, starts_episode)` gives the observations of a second sensor.
    """

    def __init__(self, seed, whole_episodes=False, masked=False, camera=None, end_share=0.15):
        self.random = np.random.default_rng(seed)
        self.agent_slots = AgentSlots(MEMORY_SIZE)
        self.recorder = Recorder(self.agent_slots, whole_episodes)
        self.playing = {}  # by agent
        self.episode_of = []  # by number
        self.pictures = []  # by number
        self._agents = self.random.choice([1, 4, 20])
        self._masked, self._camera, self._end_share = masked, camera, end_share

    def following(self, number):
        """The number and those after it in its episode."""
        numbers = self.episode_of[number].numbers
        return numbers[numbers.index(number) :]

    def steps(self):
        """Every step so far, as (from, to, how the episode ended with it)."""
        return [
            self.step_from(number) for number in range(len(self.episode_of)) if self.following(number)[1:]
        ]

    def step_from(self, number):
        _, successor, *rest = self.following(number)
        return number, successor, Ending.OPEN if rest else self.episode_of[number].ending

    def tick(self):
        random = self.random
        if ending := self._some(list(self.playing), self._end_share):
            slots, interrupted = self.agent_slots.enter(ending), random.random(len(ending)) < 0.4
            self.recorder.add_last(slots, self._rows(ending, last=True), interrupted)
            self.agent_slots.leave(ending)
            for agent, cut_off in zip(ending, interrupted, strict=True):
                self.playing.pop(agent).ending = Ending.TIME_LIMIT if cut_off else Ending.TERMINAL
        abandoned = self._some(list(self.playing), 1 if random.random() < 0.02 else 0.01)
        self.agent_slots.leave(abandoned)
        for agent in abandoned:
            del self.playing[agent]
        if deciding := self._some(range(self._agents), random.choice([0, 0.5, 1, 1])):
            slots = self.agent_slots.enter(deciding)
            self.agent_slots.decisions[slots] += 1
            self.recorder.add(slots, self._rows(deciding, last=False))

    def experiences(self, count, most_steps=40):
        for _ in range(count):
            wanted = self.random.integers(1, most_steps)
            while self.recorder.step_count < wanted:
                self.tick()
            yield self.recorder.take()

    def masks_of(self, numbers):
        return (
            np.array(numbers)[:, None] % 3 != np.arange(3)
            if self._masked
            else np.ones((len(numbers), 3), bool)
        )

    def _some(self, agents, share):
        return [agent for agent in self.random.permutation(agents).tolist() if self.random.random() < share]

    def _rows(self, agents, last):
        numbers = len(self.episode_of) + np.arange(len(agents))
        for agent, number in zip(agents, numbers.tolist(), strict=True):
            episode = self.playing.setdefault(agent, Episode())
            if self._camera:
                self.pictures.append(self._camera(agent, not episode.numbers))
            episode.numbers.append(number)
            self.episode_of.append(episode)
        column = numbers[:, None].astype(np.float32)
        observations = [column]
        if self._camera:
            observations.append(compact(np.stack(self.pictures[-len(agents) :])))
        memories, rewards = column * np.float32([1, -1]), reward_at(column[:, 0])
        if last:
            return Rows.without_actions(SPEC, observations, memories, rewards)
        actions = -column, (numbers[:, None] + 1) % 3
        played, flags = (*actions, column.repeat(2, 1)), np.zeros((2, len(numbers)), bool)
        return Rows(observations, self.masks_of(numbers), memories, *played, rewards, *flags)
