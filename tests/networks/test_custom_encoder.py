"""Layers that need training mode are refused, as encoders never run in it."""

import pytest
from torch import nn

from dojo_trainers.core.errors import DojoError
from tests.networks.encoders import Small, WithSpareParts
from tests.tasks import Cue
from tests.training import QUICK, start


class WithBatchNorm(nn.Sequential):
    def __init__(self, shape):
        super().__init__(Small(shape), nn.BatchNorm1d(6), nn.LayerNorm(6))


class WithDropout(nn.Sequential):
    def __init__(self, shape):
        super().__init__(Small(shape), nn.Dropout(0.1))


class WithItsOwnDropout(Small):
    def forward(self, observations):
        return nn.functional.dropout(super().forward(observations), training=self.training)


class FineTuned(WithBatchNorm):
    def __init__(self, shape):
        super().__init__(shape)
        self[1].num_batches_tracked += 1000


def started(encoder, folder, trainer_type="dqn"):
    keys = {"custom_encoders": {"cue": f"{encoder.__module__}:{encoder.__name__}"}}
    return start(Cue(1, 0), {"trainer_type": trainer_type, "hyperparameters": keys}, folder)


@pytest.mark.parametrize("trainer_type", QUICK)
@pytest.mark.parametrize(
    ("encoder", "layer"),
    [(WithBatchNorm, "BatchNorm1d"), (WithDropout, "Dropout"), (WithItsOwnDropout, "WithItsOwnDropout")],
)
def test_a_layer_that_would_do_nothing_is_refused_by_name(tmp_path, trainer_type, encoder, layer):
    with pytest.raises(DojoError, match=f"custom_encoders: {layer} in .* would do nothing"):
        started(encoder, tmp_path, trainer_type)


@pytest.mark.parametrize("encoder", [WithSpareParts, FineTuned])
def test_a_frozen_part_and_pretrained_statistics_are_taken(tmp_path, encoder):
    assert isinstance(started(encoder, tmp_path).learner.actor.network.encoder.encoders[0].module, encoder)
