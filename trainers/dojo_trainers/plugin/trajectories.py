"""From the trajectories of mlagents, an object for every step, to the rows that a run records."""

from typing import NamedTuple

import numpy as np
from mlagents.trainers.trajectory import Trajectory

from dojo_trainers.experience import Rows
from dojo_trainers.plugin.policy import ActionExtras
from dojo_trainers.run.run import Run
from dojo_trainers.storage.pictures import compact


class _Cut(NamedTuple):
    """Where `time_horizon` cut an episode."""

    next_observations: list[np.ndarray]
    reward: float


class TrajectoryReader:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._cuts: dict[str, _Cut] = {}

    def read(self, trajectory: Trajectory) -> None:
        """The last step of a cut trajectory waits in the run for the next one, which brings its next mask."""
        run, agent, steps = self._run, trajectory.agent_id, trajectory.steps
        cut = self._cuts.pop(agent, None)
        if cut is not None and not all(map(np.array_equal, cut.next_observations, steps[0].obs)):
            cut = None  # a player was restarted, of which trainers are not told
            run.abandon([agent])

        rewards = np.array([cut.reward if cut else 0.0] + [step.reward for step in steps], dtype=np.float32)
        if any(group_rewards := [step.group_reward for step in steps]):
            run.warn_of_group_rewards()
            rewards[1:] += group_rewards
        number = agent.partition("-")[2]  # from agent_<worker>-<id>
        run.inputs.rewards([number] * len(rewards), rewards)
        extras = ActionExtras.unpack(np.array([step.action_probs.continuous for step in steps]), run)
        (slot,) = run.slots.enter([agent])
        rows = Rows(
            observations=self._observations(trajectory, extras),
            masks=self._masks(trajectory),
            memories=np.vstack([run.slots.memories[slot], extras.memories[:-1]]),
            continuous=np.array([step.action.continuous for step in steps]),
            discrete=np.array([step.action.discrete for step in steps], dtype=np.int64),
            log_probs=extras.log_probs,
            rewards=rewards[:-1],
        )
        run.slots.memories[slot] = extras.memories[-1]
        run.record(np.full(len(steps), slot), rows)

        if trajectory.done_reached:
            last_observations = [observation[None] for observation in trajectory.next_obs]
            run.inputs.observations([number], last_observations)
            run.end([agent], last_observations, rewards[-1:], np.array([trajectory.interrupted]))
        else:
            self._cuts[agent] = _Cut(trajectory.next_obs, rewards[-1])

    def forget_episodes(self) -> None:
        self._run.abandon(self._cuts)
        self._cuts.clear()

    def _observations(self, trajectory: Trajectory, extras: ActionExtras) -> list[np.ndarray]:
        preprocessor = self._run.learning.actor.preprocessor
        embeddings = dict(zip(preprocessor.embedded_at, extras.embeddings, strict=True))
        return [
            embeddings[index]
            if index in embeddings
            else compact(np.array([step.obs[index] for step in trajectory.steps]))
            for index in preprocessor.shown_at
        ]

    def _masks(self, trajectory: Trajectory) -> np.ndarray:
        steps = trajectory.steps
        if steps[0].action_mask is None:
            return np.empty((len(steps), 0), dtype=bool)
        return ~np.hstack(
            [np.array(branch) for branch in zip(*(step.action_mask for step in steps), strict=True)]
        )
