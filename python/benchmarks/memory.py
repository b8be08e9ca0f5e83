"""`auto` with each kind of memory, on small games: `python -m benchmarks.memory [TASK ...] [--seeds 1 2]`."""

import argparse
import time
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import mlagents_dojo as dojo
from benchmarks.suite.games import SCORING_SEED
from benchmarks.suite.twin import Twin
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.model_check.model import Model
from dojo_sims.game import Actions, GameSpec, Sensor

AGENTS, EPISODES = 16, 256


class Quiz(Twin):
    """Shows one symbol at each decision, beside two values of noise. A right answer at the last pays 1."""

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.symbols = np.zeros((agents, self.max_decisions + 1), int)  # 0 is a blank
        self.answers = np.zeros(agents, int)

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        last = self.age == self.max_decisions - 1
        return last & (actions.discrete[:, 0] == self.answers), last

    def sense(self) -> list[np.ndarray]:
        shown = np.eye(4)[self.symbols[self.agents, self.age], 1:]
        noise, asked = self.random.normal(size=(len(shown), 2)), self.age == self.max_decisions - 1
        return [np.column_stack([shown, noise, asked]).astype(np.float32)]


class Cue(Quiz):
    """Name the symbol that was shown once, 20 to 30 decisions ago. Guessing scores 1/3."""

    spec, max_decisions = GameSpec("Cue", (Sensor("view", (6,)),), branches=(3,)), 31

    def begin(self, agents: np.ndarray) -> None:
        self.answers[agents], self.symbols[agents] = self.random.integers(3, size=len(agents)), 0
        self.symbols[agents, self.random.integers(11, size=len(agents))] = 1 + self.answers[agents]


class Count(Quiz):
    """Say how often a light flashed in 12 decisions, from 0 to 4 times. Guessing scores 1/5."""

    spec, max_decisions = GameSpec("Count", (Sensor("view", (6,)),), branches=(5,)), 13

    def begin(self, agents: np.ndarray) -> None:
        self.answers[agents] = self.random.integers(5, size=len(agents))
        order = self.random.random((len(agents), 12)).argsort()
        self.symbols[agents, :12] = order < self.answers[agents, None]


class Order(Quiz):
    """Name the third of six random symbols. Guessing scores 1/3."""

    spec, max_decisions = GameSpec("Order", (Sensor("view", (6,)),), branches=(3,)), 7

    def begin(self, agents: np.ndarray) -> None:
        self.symbols[agents, :6] = self.random.integers(1, 4, size=(len(agents), 6))
        self.answers[agents] = self.symbols[agents, 2] - 1


class Glide(Twin):
    """Push a puck on ice to the centre, and keep it there. Only its place is seen, far from zero."""

    spec, max_decisions = GameSpec("Glide", (Sensor("place", (2,)),), continuous_size=2), 50

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places, self.velocities = np.zeros((2, agents, 2), np.float32)

    def begin(self, agents: np.ndarray) -> None:
        self.places[agents] = self.random.uniform(-1, 1, (len(agents), 2))
        self.velocities[agents] = self.random.uniform(-0.1, 0.1, (len(agents), 2))

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        self.velocities += 0.03 * actions.continuous
        self.places += self.velocities
        distances = np.linalg.norm(self.places, axis=1)
        return np.exp(-2 * distances) / self.max_decisions, distances > 3

    def sense(self) -> list[np.ndarray]:
        return [self.places - 100]


class Patrol(Twin):
    """In each of 8 decisions, go to one of 8 rooms. A new one pays 1/8, and a random one may be forced."""

    spec, max_decisions = GameSpec("Patrol", (Sensor("room", (9,)),), branches=(8,)), 8

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.rooms, self.visited = np.zeros(agents, int), np.zeros((agents, 8), bool)

    def begin(self, agents: np.ndarray) -> None:
        self.rooms[agents], self.visited[agents] = 8, False

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        chosen, count = actions.discrete[:, 0], len(self.agents)
        rewards = ~self.visited[self.agents, chosen] / 8
        self.rooms = np.where(self.random.random(count) < 0.5, self.random.integers(8, size=count), chosen)
        self.visited[self.agents, self.rooms] = True
        return rewards, self.age == self.max_decisions - 1

    def sense(self) -> list[np.ndarray]:
        return [np.eye(9, dtype=np.float32)[self.rooms]]


TASKS: dict[str, Any] = {"cue": Cue, "glide": Glide, "count": Count, "patrol": Patrol, "order": Order}
MEMORIES: dict[str, dict[str, Any] | None] = {"none": None, "traces": {}, "lstm": {"sequence_length": 16}}


def trial(task: str, memory: str, seed: int, steps: int) -> float:
    """The last model's mean reward, with sampled actions."""
    game = TASKS[task]
    entry = {
        "trainer_type": "auto",
        "max_steps": steps,
        "threaded": False,
        "hyperparameters": {"updates_per_step": 0.25, "memory_traces": memory == "traces"},
        "network_settings": {"memory": MEMORIES[memory]},
    }
    with TemporaryDirectory() as folder:
        scene: dict[str, Any] = {"sim": f"benchmarks.memory:{game.__name__}", "agents": AGENTS, "seed": seed}
        result = dojo.train(
            {"default_settings": entry}, results_dir=folder, threads=1, verbose=False, **scene
        )
        policy = ModelPolicy(Model(result.models[game.spec.behavior], SCORING_SEED), False)
        return play_game(policy, game(EPISODES, SCORING_SEED), episodes=EPISODES).mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--memories", nargs="+", choices=MEMORIES, default=list(MEMORIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--steps", type=int, default=10_000)
    given = parser.parse_args()
    for task in given.tasks:
        for memory in given.memories:
            started = time.process_time()
            scores = ", ".join(f"{trial(task, memory, seed, given.steps):.2f}" for seed in given.seeds)
            seconds = (time.process_time() - started) / len(given.seeds)
            print(f"{task}, {memory}: {scores}, in {seconds:.0f} CPU seconds a run", flush=True)


if __name__ == "__main__":
    main()
