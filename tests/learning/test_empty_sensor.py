"""A sensor of size 0 beside others."""

import numpy as np
import pytest
import torch

from dojo_bridge.judging import Model
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export.model import export_model
from tests.tasks import Cue
from tests.training import QUICK, quick_entry, score, train
from tests.transfer.starting import started
from tests.transfer.stock_runs import VECTOR, Case, write_run


class BesideNothing(Cue):
    spec = GameSpec("BesideNothing", (Sensor("blank", (0,)), *Cue.spec.sensors), branches=(2,))

    def observe(self):
        return [np.zeros((len(self.agents), 0), np.float32), *super().observe()]


@pytest.mark.parametrize("trainer_type", QUICK)
def test_it_trains_and_the_model_has_its_input(tmp_path, trainer_type):
    entry = quick_entry(trainer_type, network={"normalize": True}, max_steps=640)
    model = train(BesideNothing, entry, tmp_path).folder.model
    assert Model(model).inputs["obs_0"] == (0,)
    assert score(model, BesideNothing) == 1


@pytest.mark.plugin
@pytest.mark.filterwarnings("ignore:::torch.*")  # of the stock export
@pytest.mark.parametrize("normalize", [False, True])
def test_a_stock_checkpoint_with_one_acts_the_same_and_exports(tmp_path, normalize):
    sensors = Sensor("Blank", (0,)), Sensor("Eye", (3, 20, 20)), VECTOR
    case = Case("ppo", BehaviorSpec(sensors, 2), {"normalize": normalize})
    stock = write_run(case, tmp_path).policy.actor
    learner = started(tmp_path / "checkpoint.pt", "fast_ppo", case.spec, network=case.network_settings)
    (tmp_path / "ours.onnx").write_bytes(export_model(learner.actor))

    seen = [torch.rand(8, *sensor.shape) for sensor in sensors]
    ours = Model(tmp_path / "ours.onnx").act([each.numpy() for each in seen], deterministic=True)
    theirs = stock.action_model.get_action_out(stock.network_body(seen)[0], None)[3]
    assert ours.continuous == pytest.approx(theirs.detach().numpy(), abs=1e-5)
