"""Handing demonstrations to GAIL and to behavioral cloning."""

import logging
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from dojo_trainers.acting.actions import preprocess
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.core.errors import DojoError
from dojo_trainers.demos import load_demos
from dojo_trainers.experience import Experience
from dojo_trainers.networks.actor import Actor
from dojo_trainers.rewards.gail import Gail
from dojo_trainers.storage.pictures import concatenate
from dojo_trainers.storage.transitions import Steps

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 256


def show_demonstrations(learner: Learner) -> None:
    """Call it once the weights are loaded, as a pretrained encoder embeds the demonstrated pictures too."""
    load = cache(lambda path: _load(path, learner))

    def shown(key: str, path: str) -> Experience:
        try:
            return load(path)
        except DojoError as error:
            raise DojoError(f"{key}.demo_path: {error}") from None

    if (settings := learner.task.signals.gail) is not None:
        gail = learner.signals.learned["gail"].signal
        assert isinstance(gail, Gail)
        gail.imitate(Steps(shown("reward_signals.gail", settings.demo_path), learner.device))
    if (cloning := learner.cloning) is not None:
        cloning.imitate(shown("behavioral_cloning", cloning.settings.demo_path), learner.device)


def as_the_policy_sees(demonstrations: Experience, actor: Actor, device: torch.device) -> Experience:
    rows = demonstrations.rows
    parts = [
        preprocess(actor, [sensor[at : at + _ROWS_AT_ONCE] for sensor in rows.observations], device)
        for at in range(0, demonstrations.row_count, _ROWS_AT_ONCE)
    ]
    observations = [concatenate(sensor) for sensor in zip(*parts, strict=True)]
    seen = replace(demonstrations, rows=rows._replace(observations=observations))
    return actor.traces.as_sensors(actor.traces.recall(seen)) if actor.traces else seen


def _load(path: str, learner: Learner) -> Experience:
    actor = learner.actor
    demonstrations = load_demos(path, actor.spec, actor.memory_size)
    episodes, steps = len(demonstrations.lengths), np.sum(demonstrations.lengths)
    logger.info("Imitating %s: %d steps in %d episodes.", path, steps, episodes)
    return as_the_policy_sees(demonstrations, actor, learner.device)
