"""An actor as the policy that `mlagents-learn` asks for actions."""

import time
from copy import deepcopy
from typing import Any

import numpy as np
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.behavior_id_utils import get_global_agent_id
from mlagents.trainers.policy import Policy
from mlagents.trainers.settings import NetworkSettings
from mlagents_envs.base_env import ActionTuple, BehaviorSpec, DecisionSteps

from dojo_trainers.acting.actions import act_and_remember, preprocess
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.plugin.evaluation import HostedEvaluation
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.plugin.images import ChannelOrder, ImageCheck
from dojo_trainers.plugin.trajectories import ActionExtras, TrajectoryReader
from dojo_trainers.run.bottleneck import BottleneckWatch


class DojoPolicy(Policy):
    """It starts with weights of its own, as self-play needs, and follows the learner once it is added."""

    def __init__(
        self, reader: TrajectoryReader, team: int, spec: BehaviorSpec, seed: int, bottleneck: BottleneckWatch
    ) -> None:
        # Told of no memory, mlagents does not copy one for every agent and step. It still clears ours.
        super().__init__(seed, spec, NetworkSettings())
        self.run = run = reader.run
        self.evaluation: HostedEvaluation | None = None
        self._reader, self._team, self._bottleneck = reader, team, bottleneck
        self.actor = deepcopy(run.learning.actor)
        self._slots = AgentSlots(self.actor.memory_size)  # the run's own lag behind, by a trajectory
        self._channel_order = ChannelOrder(spec)
        self._images = ImageCheck(run.name, self.actor.spec.sensors)

    @property
    def epsilon(self) -> float | None:
        return self.run.epsilon

    def get_action(self, decision_requests: DecisionSteps, worker_id: int = 0) -> ActionInfo:
        if not len(decision_requests):
            return ActionInfo.empty()
        started, actor, device = time.perf_counter(), self.actor, self.run.device
        ids = decision_requests.agent_id.tolist()
        observations = self._channel_order.observations(decision_requests.obs)
        with exit_on_error():
            self.run.inputs.observations(ids, observations)
            self._images.check(observations, worker_id)
        blocked = decision_requests.action_mask
        masks = np.empty((len(ids), 0), dtype=bool) if blocked is None else ~np.hstack(blocked)
        agents = [get_global_agent_id(worker_id, agent) for agent in ids]
        self._reader.note_decisions(agents, decision_requests.group_id, self._team, worker_id)
        at = self._slots.enter(agents)

        preprocessed = preprocess(actor, observations, device)
        acted, _ = act_and_remember(actor, preprocessed, masks, self._slots, at, device, self.epsilon)
        if self.evaluation is not None:
            self.evaluation.overrule(acted, decision_requests, agents, preprocessed, masks)

        embeddings = [preprocessed[place] for place in actor.preprocessor.embedding_places]
        sampled = ActionTuple(acted.sampled, acted.discrete)
        outputs = {
            "action": sampled,
            "log_probs": ActionExtras(acted.log_probs, acted.exploratory, acted.memories, embeddings).pack(),
        }
        self._bottleneck.add_work(started)
        return ActionInfo(sampled, ActionTuple(acted.continuous, acted.discrete), outputs, ids)

    def remove_memories(self, agent_ids: list[str]) -> None:
        """mlagents calls this whenever an episode ends or is broken off."""
        self._slots.leave(agent_ids)
        self._reader.note_endings(agent_ids)
        if self.evaluation is not None:
            self.evaluation.note_endings(agent_ids)

    def get_weights(self) -> Any:
        return deepcopy(self.actor.state_dict())

    def load_weights(self, values: Any) -> None:
        self.actor.load_state_dict(values)

    def get_current_step(self) -> int:
        return self.run.step
