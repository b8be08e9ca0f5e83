"""What can be shown of a GPU without one: tensors on the `meta` device have no values to read."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dojo_trainers.algorithms.regression import Regression
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from tests.networks.actors import CAMERA, ENTITIES, GOAL, MEMORY, VECTOR, new_learner, random_experience
from tests.training import TRAINERS

SMALL_BATCHES = {"batch_size": 8, "buffer_init_steps": 0, "max_grad_norm": 1}


class OnlyOnMeta(TorchDispatchMode):
    """Notes every operation that computes with a tensor left on the CPU."""

    def __init__(self):
        super().__init__()
        self.strays = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if any(tensor.is_cpu and tensor.dim() for tensor in tensors):
            self.strays.add(operation.overloadpacket.__name__)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("network", [{"normalize": True}, MEMORY], ids=["normalised", "memory"])
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_learning_stays_on_the_device_and_reads_nothing_back(trainer_type, network, monkeypatch):
    monkeypatch.setattr("dojo_trainers.run.start.check_device", lambda name: None)  # it reads a value
    spec = BehaviorSpec((CAMERA, ENTITIES, GOAL, VECTOR), 0 if trainer_type == "dqn" else 2, (3, 2))
    experience = random_experience(new_learner(trainer_type, spec, network=network).actor, [3, 13])
    one_pass = {"num_epoch": 1} if trainer_type == "fast_ppo" else {}
    learner = new_learner(trainer_type, spec, "meta", network=network, **SMALL_BATCHES, **one_pass)
    assert all(tensor.is_meta for tensor in learner.state_dict().values())

    with OnlyOnMeta() as mode:
        learner._update_normaliser(experience)
        statistics = learner._learn(experience, 16)  # `learn` then reads the statistics, once
    assert learner.updates
    assert all(isinstance(value, float) or value.is_meta for value in statistics.values())
    assert mode.strays <= {"_to_copy", "lift_fresh"}


@pytest.mark.parametrize("network", [{"normalize": True}, MEMORY], ids=["normalised", "memory"])
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_another_default_device_changes_nothing(trainer_type, network):
    """mlagents makes cuda the default where there is one, whichever device was asked for."""
    spec = BehaviorSpec((CAMERA, ENTITIES, GOAL, VECTOR), 0 if trainer_type == "dqn" else 2, (3, 2))
    keys = {"dqn": {"prioritized_replay": True}, "fast_ppo": {"clip_value": True, "target_kl": 1}}

    def scores_after_learning():
        learner = new_learner(
            trainer_type, spec, network=network, **SMALL_BATCHES, **keys.get(trainer_type, {})
        )
        experience = random_experience(learner.actor, [3, 13])
        assert learner.learn(experience, 16)
        return learner.actor.inspect(experience.rows.observations)[1]

    with torch.device("meta"):
        scores = scores_after_learning()
    assert (scores == scores_after_learning()).all()


def test_pretraining_stays_on_the_cpu_under_another_default_device():
    images, labels, rows = np.zeros((4, 1, 8, 8), np.uint8), np.eye(4, dtype=np.float32), np.arange(4)
    with torch.device("meta"):
        regression = Regression(images, labels, rows, epochs=1, seed=0)
        regression.train_epoch()
        assert np.isfinite(regression.predict(rows)).all()


@pytest.mark.parametrize("device", ["cuda:99", "quantum"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(DojoError, match=f"--torch-device {device} is not available"):
        new_learner("dqn", BehaviorSpec((VECTOR,), branches=(2,)), device)
