"""Uncompressed pictures, which packages 3.0.0 and 4.0.0 record with their channels last."""

import numpy as np
import pytest

from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.demos.reading import read_demo
from tests.rewards.demos import record
from tests.tasks import Cue

PICTURE = np.float32([0.1, 0.5, 0.9])[:, None, None] * np.tile(np.linspace(0.5, 1, 24, dtype="f"), (20, 1))


@pytest.mark.parametrize("sent", [PICTURE, PICTURE.transpose(1, 2, 0).reshape(PICTURE.shape)])
def test_a_picture_is_read_with_its_channels_first(tmp_path, sent):
    class Filmed(Cue):
        spec = GameSpec("Filmed", (Sensor("camera", PICTURE.shape),), branches=(2,))

        def observe(self):
            return [np.stack([sent] * len(self.agents))]

    record(Filmed, tmp_path)
    [pictures] = read_demo(next(tmp_path.glob("*.demo"))).experience.rows.observations
    assert (pictures == PICTURE).all()
