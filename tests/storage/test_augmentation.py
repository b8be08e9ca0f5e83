import logging

import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.storage.augmentation import shift_reach, shifted
from tests.networks.actors import CAMERA, VECTOR, new_learner, random_experience


@pytest.mark.parametrize(
    ("shape", "pixels"), [((4, 84, 84), 4), ((3, 48, 64), 2), ((4, 10, 10), 0), ((84, 84), 0), ((400,), 0)]
)
def test_a_twentieth_spares_grids_and_vectors(shape, pixels):
    assert shift_reach(Sensor("sensor", shape), 0.05) == pixels


def test_every_shift_comes_up_with_all_channels_together_and_repeated_edges():
    image = np.arange(2 * 3 * 4).reshape(2, 3, 4)
    rows, columns = [[0, 0, 1], [0, 1, 2], [1, 2, 2]], [[0, 0, 1, 2], [0, 1, 2, 3], [1, 2, 3, 3]]
    moved = shifted(torch.from_numpy(np.stack([image] * 200)), 1, np.random.default_rng(0)).numpy()
    assert {each.tobytes() for each in moved} == {
        image[:, down][:, :, across].tobytes() for down in rows for across in columns
    }


@pytest.mark.parametrize("trainer", ["dqn", "fast_sac"])
def test_batches_have_shifted_images_beside_untouched_vectors(trainer):
    def different_values(**keys):
        learner = new_learner(trainer, BehaviorSpec((CAMERA, VECTOR), 0, (2,)), **keys)
        learner.replay.add(random_experience(learner.actor, [1]))
        batch = next(learner.sampler.batches(1, 200))
        return [len(torch.unique(each, dim=0)) for each in batch.now.observations + batch.later.observations]

    assert different_values() == [1, 1, 1, 1]
    assert different_values(image_shift=0.05) == [9, 1, 9, 1]


@pytest.mark.parametrize(
    ("sensor", "keys", "warned"),
    [
        (VECTOR, {"image_shift": 0.1}, True),
        (CAMERA, {"image_shift": 0.01}, True),
        (CAMERA, {"image_shift": 0.1}, False),
        (VECTOR, {"preset": "sample_efficient"}, False),
    ],
)
def test_a_shift_of_your_own_that_moves_nothing_is_named(caplog, sensor, keys, warned):
    caplog.set_level(logging.WARNING)
    new_learner("dqn", BehaviorSpec((sensor,), 0, (2,)), **keys)
    assert ("image_shift has no effect" in caplog.text) == warned
