"""Starting from the checkpoints of stock ppo, sac and poca."""

import logging
import shutil

import numpy as np
import pytest
import torch

from dojo_bridge.model_check.model import Model
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.model import export_model
from dojo_trainers.networks.actor import Inputs
from tests.networks.actors import random_experience, random_masks, random_observations
from tests.transfer.starting import normalised, started
from tests.transfer.stock_runs import CASES, FOLDER, RAYS, STORED, VECTOR, write_run

pytestmark = pytest.mark.filterwarnings("ignore:::torch.*")  # of the stock export


def start(case, path, trainer_type=None, spec=None, **network):
    trainer_type, network = trainer_type or f"fast_{case.trainer}", case.network_settings | network
    return started(path, trainer_type, spec or case.spec, network=network, **case.keys)


def assert_same_actions(case, stock_folder, learner, tmp_path):
    (tmp_path / "ours.onnx").write_bytes(export_model(learner.actor))
    assert_acts_as_stock(case, stock_folder, tmp_path / "ours.onnx")


def assert_acts_as_stock(case, stock_folder, path):
    models = Model(stock_folder / "Agent-0.onnx"), Model(path)
    random, memories = np.random.default_rng(0), [np.zeros((32, models[0].memory_size), np.float32)] * 2
    for _ in range(3):
        seen, masks = random_observations(case.spec, 32, random), random_masks(case.spec, 32, random)
        theirs, ours = (
            model.act(seen, masks, memory, deterministic=True, branches=case.spec.branches)
            for model, memory in zip(models, memories, strict=True)
        )
        memories = theirs[2], ours[2]
        # Stock's deterministic output forgets the tanh through which all of SAC's other actions pass.
        expected = np.tanh(theirs[0]) if case.trainer == "sac" else theirs[0]
        assert expected.std(0).min() > 0.003
        np.testing.assert_allclose(ours[0], expected, atol=1e-5)
        np.testing.assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("name", STORED)
def test_a_stored_checkpoint_gives_the_stock_models_actions(name, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    learner = start(STORED[name], FOLDER / name / "checkpoint.pt")
    assert_same_actions(STORED[name], FOLDER / name, learner, tmp_path)
    fresh = name == "poca"
    assert ("New: the critic;" in caplog.text, learner.critic_warm_up_left > 0) == (fresh, fresh)


@pytest.mark.plugin
@pytest.mark.parametrize("name", [name for name in CASES if name not in ("poca", "grid")])
def test_every_kind_of_network_gives_the_stock_actions_and_values(name, tmp_path):
    case = CASES[name]
    stock = write_run(case, tmp_path / "stock").optimizer
    learner = start(case, tmp_path / "stock/checkpoint.pt")
    assert_same_actions(case, tmp_path / "stock", learner, tmp_path)
    assert learner.critic_warm_up_left == 0

    seen = random_observations(case.spec, 8, np.random.default_rng(1))
    seen = [np.float32(each / 255 if each.dtype == np.uint8 else each) for each in seen]
    raw, actor = list(map(torch.from_numpy, seen)), learner.actor
    if case.trainer == "sac":
        actions = torch.rand(8, 2)
        theirs = torch.stack([each["extrinsic"].view(8, -1) for each in stock.q_network(raw, actions)])
        ours = learner.critics(actor.network.encoder(normalised(actor, seen)), actions)[:, 0]
    elif actor.memory_size:
        theirs = stock.critic.critic_pass(raw, torch.zeros(1, 8, 8))[0]["extrinsic"]
        ours = learner.critic.values(actor.remember(raw, torch.zeros(8, 8))[0])[:, 0]
    else:
        theirs = stock.critic.critic_pass(raw)[0]["extrinsic"]
        ours = learner.critic.values_from_inputs(
            Inputs(normalised(actor, seen), torch.empty(0)), actor.network
        )[:, 0]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)

    if learner.task.network.stock_layers:  # which no other test trains
        before = learner.optimiser.weights.clone()
        learner.learn(random_experience(actor, [8]), 8)
        assert (learner.optimiser.weights != before).float().mean() > 0.3


def test_the_agent_may_have_new_actions_and_another_trainer():
    spec = BehaviorSpec((RAYS, VECTOR), 3, (4, 2))
    learner = start(STORED["ppo"], FOLDER / "ppo/checkpoint.pt", "fast_poca", spec)
    saved = torch.load(FOLDER / "ppo/checkpoint.pt", weights_only=True)["Policy"]
    assert learner.actor.network.head.mean.weight[:2].equal(
        saved["action_model._continuous_distribution.mu.weight"]
    )
    assert learner.critic_warm_up_left > 0


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (
            "ppo",
            {"hidden_units": 16, "num_layers": 3},
            "hidden_units is 8 there and 16 here; num_layers is 2",
        ),
        ("ppo", {"normalize": False}, "normalize is True there and False here"),
        ("poca", {"memory": None}, "memory_size is 8 there and 0 here"),
        ("ppo", {"trainer_type": "fast_sac"}, "Use trainer_type: fast_ppo"),
        ("ppo", {"spec": BehaviorSpec((VECTOR, RAYS), 2)}, "sensor 0: 6 values, sensor 1: 3 values"),
        ("poca", {"spec": BehaviorSpec((RAYS,), 1)}, "has 9 inputs, which the sensors 'Rays'"),
        ("grid", {"spec": BehaviorSpec((Sensor("Eye", (2, 4, 4)), VECTOR), 2)}, "do not fit the network"),
    ],
)
def test_a_misfit_is_named(name, changes, words):
    with pytest.raises(DojoError, match=f"Cannot start from .*checkpoint.pt: .*{words}"):
        start(STORED[name], FOLDER / name / "checkpoint.pt", **changes)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def test_a_damaged_checkpoint_is_refused_and_no_pickled_code_runs(tmp_path):
    path = shutil.copy(FOLDER / "ppo/checkpoint.pt", tmp_path / "a.pt")
    content = torch.load(path, weights_only=True)
    torch.save(content | {"more": Touches(tmp_path / "ran")}, path)
    with pytest.raises(DojoError, match="damaged"):
        start(STORED["ppo"], path)
    assert not (tmp_path / "ran").exists()
    del content["Optimizer:critic"]
    torch.save(content, path)
    with pytest.raises(DojoError, match="lacks parts"):
        start(STORED["ppo"], path)
