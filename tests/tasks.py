"""Small games whose answers are known. Each plays as `--sim tests.tasks:Name`, under the behavior Name."""

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, GameError, GameSpec, Sensor, Tick


def one_hot(indices, size):
    return np.eye(size, dtype=np.float32)[indices]


class Task(Game):
    """All agents decide at every tick. An episode's `kinds` entry is drawn as it begins."""

    kind_count = 2

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.steps = np.zeros(agents, dtype=int)
        self.kinds = np.zeros(agents, dtype=int)

    def observe(self):
        raise NotImplementedError

    def play(self, actions):
        """Rewards, who ended for good, and who was cut off. `steps` already counts this one."""
        raise NotImplementedError

    def masks(self):
        return None

    def begin(self, agents):
        self.steps[agents] = 0
        self.kinds[agents] = self.random.integers(self.kind_count, size=len(agents))

    def reset(self):
        self.begin(self.agents)
        return Tick(self._decisions(np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        if self._masks is not None:
            columns = actions.discrete + np.cumsum((0, *self.spec.branches[:-1]))
            if not np.take_along_axis(self._masks, columns, axis=1).all():
                raise GameError(f"{self.spec.behavior} was given a masked action.")
        self.steps += 1
        rewards, over, cut_off, _ = np.broadcast_arrays(*self.play(actions), self.agents)
        rewards = rewards.astype(np.float32)
        done = np.flatnonzero(over | cut_off)
        if not len(done):
            return Tick(self._decisions(rewards))
        ended = Endings(done, [sensor[done] for sensor in self.observe()], rewards[done], ~over[done])
        rewards[done] = 0
        self.begin(done)
        return Tick(self._decisions(rewards), ended)

    def _decisions(self, rewards):
        self._masks = self.masks()
        return Decisions(self.agents, self.observe(), rewards, self._masks)


class StopOrGo(Task):
    """First stop (0) for 0.5 or go on (1). Then action 0 pays 1 and action 1 pays -1. Best score: 1."""

    spec = GameSpec("StopOrGo", (Sensor("stage", (2,)),), branches=(2,))

    def observe(self):
        return [one_hot(self.steps.clip(max=1), 2)]

    def play(self, actions):
        first, zero = self.steps == 1, actions.discrete[:, 0] == 0
        return np.where(first, 0.5 * zero, 2.0 * zero - 1), zero | ~first, False


class Gamble(StopOrGo):
    """`StopOrGo` in which action 0 of the second step pays 1.5 or -1.5 by chance. Best score: 0.5.

    A learner that remembers its luck, as by taking the best of several returns, goes on.
    """

    spec = GameSpec("Gamble", StopOrGo.spec.sensors, branches=(2,))

    def play(self, actions):
        rewards, *ends = super().play(actions)
        return np.where(rewards == 1, 3.0 * self.kinds - 1.5, rewards), *ends


class Cue(Task):
    """One step, which pays 1 for naming a cue that is `offset` or `offset` + 1. Chance: 0.5."""

    offset = 0
    spec = GameSpec("Cue", (Sensor("cue", (1,)),), branches=(2,))

    def observe(self):
        return [np.float32(self.offset + self.kinds[:, None])]

    def play(self, actions):
        return actions.discrete[:, 0] == self.kinds, True, False


class Endless(Task):
    """Pays 1 a step until it is cut off at 10, so at gamma 0.9 its one state is worth 10."""

    spec = GameSpec("Endless", (Sensor("constant", (1,)),), branches=(2,))

    def observe(self):
        return [np.ones((len(self.agents), 1), np.float32)]

    def play(self, actions):
        return 1.0, False, self.steps == 10


class Doors(Task):
    """Episodes begin in the GARDEN, which is `Endless`, or in the HALL, which has two doors to it.

    Door 0 pays nothing and the episode is cut off, so at gamma 0.9 it is worth 9. Door 1 pays 2 and
    the episode is over for good. Both show the garden as their last observation.
    """

    GARDEN, HALL = 0, 1
    spec = GameSpec("Doors", (Sensor("place", (2,)),), branches=(2,))

    def observe(self):
        return [one_hot(np.where(self.steps == 0, self.kinds, self.GARDEN), 2)]

    def play(self, actions):
        hall, door = self.kinds == self.HALL, actions.discrete[:, 0]
        return np.where(hall, 2.0 * door, 1.0), hall & (door == 1), hall | (self.steps == 10)


class FewLegal(Task):
    """Two steps, each with 3 of 210 actions allowed, which pay -1, -2 and -3. Best score: -2.

    An action that was never taken looks better than any of these. Taking one raises a GameError.
    """

    LEGAL = np.array([[150, 7, 209], [33, 101, 2]])  # by step, best first
    spec = GameSpec("FewLegal", (Sensor("stage", (2,)),), branches=(210,))

    def observe(self):
        return [one_hot(self.steps.clip(max=1), 2)]

    def masks(self):
        masks = np.zeros((len(self.agents), 210), dtype=bool)
        masks[self.agents[:, None], self.LEGAL[self.steps]] = True
        return masks

    def play(self, actions):
        rank = (self.LEGAL[self.steps - 1] == actions.discrete).argmax(axis=1)
        return -1.0 - rank, self.steps == 2, False


class OneLegal(FewLegal):
    """`FewLegal` with only the best action allowed. Every score is -2."""

    LEGAL = FewLegal.LEGAL[:, :1]
    spec = GameSpec("OneLegal", FewLegal.spec.sensors, branches=(210,))


class Aim(Task):
    """One step, which pays 1 less the distance of the action from the -0.5 or 0.5 that is shown."""

    spec = GameSpec("Aim", (Sensor("side", (2,)),), continuous_size=1)

    def observe(self):
        return [one_hot(self.kinds, 2)]

    def play(self, actions):
        return 1 - np.abs(actions.continuous[:, 0] - (self.kinds - 0.5)), True, False


class AimAndPick(Aim):
    """The mean of `Aim` and 1 for naming the side that is shown. Best score: 1."""

    spec = GameSpec("AimAndPick", Aim.spec.sensors, continuous_size=1, branches=(3,))

    def play(self, actions):
        aimed, *ends = super().play(actions)
        return (aimed + (actions.discrete[:, 0] == self.kinds)) / 2, *ends


class Mixed(Task):
    """One step: 0.5 for naming the picture's lit corner, and 0.5 for naming the number. Chance: 0.42."""

    kind_count = 6
    spec = GameSpec("Mixed", (Sensor("camera", (3, 36, 50), picture=True), Sensor("number", (3,))), 0, (2, 3))
    PICTURES = np.zeros((2, 3, 36, 50), np.uint8)
    PICTURES[0, 0, :14, :22] = PICTURES[1, 2, 16:, 20:] = 255

    def observe(self):
        return [self.PICTURES[self.kinds % 2], one_hot(self.kinds // 2, 3)]

    def play(self, actions):
        answers = np.stack([self.kinds % 2, self.kinds // 2], axis=1)
        return (actions.discrete == answers).mean(axis=1), True, False


class Recall(Task):
    """A cue is shown at the first step only, and naming it at the third pays 1. Without memory: 0.5."""

    spec = GameSpec("Recall", (Sensor("cue_and_stage", (4,)),), branches=(2,))

    def observe(self):
        return [one_hot(np.where(self.steps == 0, self.kinds, 1 + self.steps.clip(max=2)), 4)]

    def play(self, actions):
        last = self.steps == 3
        return last & (actions.discrete[:, 0] == self.kinds), last, False


class Marked(Task):
    """One to four entities of two colours, and naming the marked one's pays 1. Blind to them: 0.5."""

    spec = GameSpec("Marked", (Sensor("constant", (1,)), Sensor("entities", (4, 3), entities=True)), 0, (2,))

    def observe(self):
        count = len(self.agents)
        present = self.random.integers(1, 5, size=count)
        marked = self.random.integers(present)
        entities = one_hot(self.random.integers(2, size=(count, 4)), 3)
        entities[self.agents, marked] = one_hot(self.kinds, 3) + one_hot(2, 3)
        entities[np.arange(4) >= present[:, None]] = 0
        return [np.ones((count, 1), np.float32), entities]

    def play(self, actions):
        return actions.discrete[:, 0] == self.kinds, True, False


class Flip(Task):
    """One goal pays 1 for naming the side that is shown, the other for the opposite. With no goal: 0.5."""

    kind_count = 4
    spec = GameSpec("Flip", (Sensor("side", (2,)), Sensor("wish", (2,), goal=True)), branches=(2,))

    def observe(self):
        return [one_hot(self.kinds % 2, 2), one_hot(self.kinds // 2, 2)]

    def play(self, actions):
        return actions.discrete[:, 0] == (self.kinds % 2) ^ (self.kinds // 2), True, False


class Grid(Flip):
    """`Flip` with side and wish as the rows of one rank-2 sensor."""

    spec = GameSpec("Grid", (Sensor("grid", (2, 2)),), branches=(2,))

    def observe(self):
        return [np.stack(super().observe(), axis=1)]


class Churn(Game):
    """Agents decide at odd times, at some ticks none. Half of those that end make way for new ids.

    Naming the side that is shown pays 1, three times an episode. The observation is that side, then the
    episode's number and the steps made in it, both in thousandths, by which each step can be traced.
    """

    LENGTH = 3
    spec = GameSpec("Churn", (Sensor("side_episode_step", (3,)),), branches=(2,))

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.ids = np.arange(agents)
        self.episodes, self.steps, self.sides = np.zeros((3, agents), dtype=int)
        self.owed = np.zeros(agents, np.float32)
        self.episodes_begun = 0

    def reset(self):
        self._begin(self.agents)
        return Tick(self._ask(self.agents))

    def step(self, actions):
        asked = self._asked
        self.owed[asked] = actions.discrete[:, 0] == self.sides[asked]
        self.steps[asked] += 1
        self.sides[asked] = self.random.integers(2, size=len(asked))
        done, ended = np.flatnonzero(self.steps == self.LENGTH), None
        if len(done):
            ended = Endings(self.ids[done], self._observe(done), self.owed[done], np.zeros(len(done), bool))
            self._begin(done)
            leaving = done[self.random.random(len(done)) < 0.5]
            self.ids[leaving] = self.ids.max() + 1 + np.arange(len(leaving))
        share = self.random.choice([0.0, 0.3, 1.0])
        return Tick(self._ask(self.random.permutation(self.agents)[: round(share * len(self.agents))]), ended)

    def _begin(self, places):
        self.episodes[places] = self.episodes_begun + np.arange(len(places))
        self.episodes_begun += len(places)
        self.steps[places] = self.owed[places] = 0
        self.sides[places] = self.random.integers(2, size=len(places))

    def _observe(self, places):
        columns = 2 * self.sides - 1, self.episodes / 1000, self.steps / 1000
        return [np.stack(columns, axis=1)[places].astype(np.float32)]

    def _ask(self, places):
        self._asked = places
        return Decisions(self.ids[places], self._observe(places), self.owed[places])
