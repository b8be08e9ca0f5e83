"""Checkpoints and models that the stock trainers' own classes write.

`python -m tests.transfer.stock_runs` writes those of STORED again, for the tests that run without mlagents.
"""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch

from dojo_trainers.core.spec import BehaviorSpec, Sensor

FOLDER = Path(__file__).parent / "stock_1.1.0"
RAYS, VECTOR = Sensor("Rays", (6,)), Sensor("VectorSensor_size3", (3,))
GOAL = Sensor("Wish", (2,), goal=True)
MEMORY = {"memory": {"memory_size": 8, "sequence_length": 4}}


class Case(NamedTuple):
    trainer: str
    spec: BehaviorSpec
    network: dict
    keys: dict = {}  # noqa: RUF012

    @property
    def network_settings(self):
        return {"hidden_units": 8, "num_layers": 2, **self.network}


def camera(kind, *shape):
    return Case("ppo", BehaviorSpec((Sensor("Eye", shape), VECTOR), 2), {"vis_encode_type": kind})


def buffers(*others):
    lists = Sensor("A", (3, 4), entities=True), Sensor("B", (2, 5), entities=True)
    return Case("ppo", BehaviorSpec((*lists, *others), 2), {"goal_conditioning_type": "none"})


STORED = {
    "ppo": Case("ppo", BehaviorSpec((RAYS, VECTOR), 2, (3, 2)), {"normalize": True}),
    "sac": Case("sac", BehaviorSpec((RAYS, VECTOR), 2, (3,)), {"normalize": True}),
    "poca": Case("poca", BehaviorSpec((RAYS, VECTOR), 1, (3,)), MEMORY),
    "grid": camera("fully_connected", 2, 3, 4),
}
CASES = STORED | {
    "simple": camera("simple", 3, 28, 36),
    "nature_cnn": camera("nature_cnn", 1, 44, 52),
    "resnet": camera("resnet", 3, 23, 31),
    "match3": camera("match3", 4, 6, 7),
    "shared critic": Case("ppo", BehaviorSpec((VECTOR,), 2), MEMORY, {"shared_critic": True}),
    "goal": Case("ppo", BehaviorSpec((RAYS, GOAL), 2), {"normalize": True}),
    "goal, one layer": Case("ppo", BehaviorSpec((RAYS, GOAL), 2), {"num_layers": 1}),
    "plain goal": Case("sac", BehaviorSpec((RAYS, GOAL), 2), {"goal_conditioning_type": "none"}),
    "buffers": buffers(VECTOR, GOAL),
    "buffers alone": buffers(),
}


def write_run(case, folder):
    """Writes `folder`/checkpoint.pt and Agent-0.onnx, of weights far from their first. Gives the trainer."""
    from mlagents.plugins.trainer_type import register_trainer_plugins
    from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
    from mlagents.trainers.settings import RunOptions
    from mlagents.trainers.torch_entities.encoders import Normalizer

    torch.manual_seed(0)
    entry = {
        "trainer_type": case.trainer,
        "network_settings": case.network_settings,
        "hyperparameters": case.keys,
    }
    trainers, _ = register_trainer_plugins()
    settings = RunOptions.from_dict({"behaviors": {"Agent": entry}}).behaviors["Agent"]
    trainer = trainers[case.trainer]("Agent", 1, settings, True, False, 0, str(folder))
    name = BehaviorIdentifiers.from_name_behavior_id("Agent")
    trainer.add_policy(name, trainer.create_policy(name, _stock_spec(case.spec)))

    saved = trainer.model_saver.modules.values()
    for network in (each for each in saved if isinstance(each, torch.nn.Module)):
        for weights in (each for each in network.parameters() if each.requires_grad):
            fan_in = weights[0].numel() if weights.ndim > 1 else 25
            weights.data += 0.7 * torch.randn_like(weights) / fan_in**0.5
            weights.grad = torch.randn_like(weights)
        for normaliser in (each for each in network.modules() if isinstance(each, Normalizer)):
            size = len(normaliser.running_mean)  # in training, all networks see the same observations
            normaliser.update(torch.linspace(-1, 4, 50 * size).view(size, 50).T)
    for optimiser in (each for each in saved if isinstance(each, torch.optim.Optimizer)):
        optimiser.step()
    trainer.model_saver.save_checkpoint("Agent", 0)
    return trainer


def _stock_spec(spec):
    from mlagents_envs import base_env as stock

    def describe(sensor):
        properties = (1, 2, 2) if sensor.visual else (4, 1) if sensor.entities else (1,)
        kind = stock.ObservationType(int(sensor.goal))
        return stock.ObservationSpec(
            sensor.shape, tuple(map(stock.DimensionProperty, properties)), kind, sensor.name
        )

    actions = stock.ActionSpec(spec.continuous_size, spec.branches)
    return stock.BehaviorSpec([describe(sensor) for sensor in spec.sensors], actions)


if __name__ == "__main__":
    for name, case in STORED.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_run(case, Path(scratch))
            (FOLDER / name).mkdir(parents=True, exist_ok=True)
            for file in ("checkpoint.pt", "Agent-0.onnx"):
                shutil.copy(Path(scratch, file), FOLDER / name)
