"""An actor as the policy that `mlagents-learn` asks for actions."""

import time
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.behavior_id_utils import get_global_agent_id
from mlagents.trainers.policy import Policy
from mlagents.trainers.settings import NetworkSettings
from mlagents.trainers.torch_entities.action_log_probs import LogProbsTuple
from mlagents_envs.base_env import ActionTuple, BehaviorSpec, DecisionSteps

from dojo_trainers.plugin.evaluation import HostedEvaluation
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.plugin.images import ImageCheck
from dojo_trainers.run.acting import act, preprocess
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.run import Run


class ActionExtras(NamedTuple):
    """What must get from a decision to the trainer. Only log-probabilities travel, so it goes as those."""

    log_probs: np.ndarray
    memories: np.ndarray  # for the next decision
    embeddings: list[np.ndarray]  # so that a picture is encoded once

    def pack(self) -> LogProbsTuple:
        return LogProbsTuple(continuous=np.hstack([self.log_probs, self.memories, *self.embeddings]))

    @classmethod
    def unpack(cls, packed: np.ndarray, run: Run) -> "ActionExtras":
        actor = run.learning.actor
        log_probs, memories, embeddings = np.hsplit(
            packed, np.cumsum([actor.spec.continuous_size + len(actor.spec.branches), actor.memory_size])
        )
        count = len(actor.preprocessor.embedded_at)
        return cls(log_probs, memories, np.hsplit(embeddings, count) if count else [])


class DojoPolicy(Policy):
    """It starts with weights of its own, as self-play needs, and follows the learner once it is added."""

    def __init__(self, run: Run, behavior_spec: BehaviorSpec, seed: int, bottleneck: BottleneckWatch) -> None:
        # Told of no memory, mlagents does not copy one for every agent and step. It still clears ours.
        super().__init__(seed, behavior_spec, NetworkSettings())
        self.run = run
        self.evaluation: HostedEvaluation | None = None
        self._bottleneck = bottleneck
        self.actor = deepcopy(run.learning.actor)
        self.m_size = self.actor.memory_size
        self._images = ImageCheck(run.name, self.actor.spec.sensors)

    @property
    def epsilon(self) -> float | None:
        return self.run.epsilon

    def get_action(self, decision_requests: DecisionSteps, worker_id: int = 0) -> ActionInfo:
        if not len(decision_requests):
            return ActionInfo.empty()
        started, actor, device = time.perf_counter(), self.actor, self.run.learner.device
        ids = decision_requests.agent_id.tolist()
        with exit_on_error():
            self.run.inputs.observations(ids, decision_requests.obs)
            self._images.check(decision_requests.obs, worker_id)
        blocked = decision_requests.action_mask
        masks = np.empty((len(ids), 0), dtype=bool) if blocked is None else ~np.hstack(blocked)
        agents = [get_global_agent_id(worker_id, agent) for agent in ids] if self.m_size else []
        memories = self.retrieve_memories(agents) if agents else self.make_empty_memory(len(ids))

        preprocessed = preprocess(actor, decision_requests.obs, device)
        acted = act(actor, preprocessed, masks, memories, device, self.epsilon)
        if self.evaluation is not None:
            self.evaluation.overrule(acted, decision_requests, worker_id, preprocessed, masks)
        self.memory_dict.update(zip(agents, acted.memories, strict=False))

        preprocessor = actor.preprocessor
        embeddings = [preprocessed[preprocessor.shown_at.index(index)] for index in preprocessor.embedded_at]
        sampled = ActionTuple(acted.sampled, acted.discrete)
        outputs = {
            "action": sampled,
            "log_probs": ActionExtras(acted.log_probs, acted.memories, embeddings).pack(),
        }
        self._bottleneck.add_work(started)
        return ActionInfo(sampled, ActionTuple(acted.continuous, acted.discrete), outputs, ids)

    def remove_memories(self, agent_ids: list[str]) -> None:
        """mlagents calls this whenever an episode ends or is broken off."""
        super().remove_memories(agent_ids)
        if self.evaluation is not None:
            self.evaluation.note_endings(agent_ids)

    def get_weights(self) -> Any:
        return deepcopy(self.actor.state_dict())

    def load_weights(self, values: Any) -> None:
        self.actor.load_state_dict(values)

    def get_current_step(self) -> int:
        return self.run.step
