"""`auto` from another run, a clone or its own checkpoint."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

import mlagents_dojo as dojo
from dojo_sims.game import Sensor
from dojo_trainers.core.errors import DojoError
from dojo_trainers.export.model import export_model
from dojo_trainers.results.checkpoint import Checkpoint
from tests.networks.actors import decide, random_masks, random_observations
from tests.rewards.demos import record, small
from tests.tasks import AimAndPick, Recall, one_hot
from tests.training import play, quick_entry, score, start, train
from tests.transfer.starting import started
from tests.transfer.stock_runs import FOLDER, STORED

USUAL = {"hidden_units": 128, "num_layers": 2}


def auto(**keys):
    """As a user who gives no network."""
    return quick_entry("auto", network=USUAL, **keys)


@pytest.mark.parametrize("name", STORED)
def test_a_stock_policy_keeps_its_layers_and_nearly_its_actions(name):
    case, path = STORED[name], FOLDER / name / "checkpoint.pt"
    memory = {"memory": case.network.get("memory")}
    ours = started(path, "auto", case.spec, network=USUAL | memory).actor
    twin = started(path, f"fast_{case.trainer}", case.spec, network=case.network_settings).actor
    idle = not any(sensor.visual for sensor in case.spec.sensors)  # without images, the key does nothing
    assert ours.config.network == twin.config.network.replace(light_encoder=idle)  # and so any LSTM

    random = np.random.default_rng(0)
    seen, masks = random_observations(case.spec, 2000, random), random_masks(case.spec, 2000, random)
    now, before = (decide(actor, seen, masks) for actor in (ours, twin))
    assert (now.discrete == before.discrete).all()
    expected = before.continuous if case.trainer == "sac" else np.tanh(1.25 * before.sampled / 3)
    assert now.continuous == pytest.approx(expected, abs=1e-5)
    assert np.abs(now.continuous - before.continuous).max() < 0.16
    spreads = [decide(actor, seen, masks, epsilon=0).continuous.std(0) for actor in (ours, twin)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.2)


def test_a_size_that_the_user_chose_is_not_overruled():
    with pytest.raises(DojoError, match="hidden_units is 8 there and 16 here"):
        started(
            FOLDER / "ppo/checkpoint.pt", "auto", STORED["ppo"].spec, network=USUAL | {"hidden_units": 16}
        )


def assert_never_plays_worse(run, game, first, tmp_path):
    """Judges the exported model every 320 steps, to the run's end."""
    while not run.finished:
        (tmp_path / "now.onnx").write_bytes(export_model(run.learner.actor))
        assert score(tmp_path / "now.onnx", type(game)) > 0.9 * first, run.step
        play(run, game, until=run.step + 320)
    run.close()
    assert score(run.folder.model, type(game)) > 0.9


@pytest.mark.parametrize(("trainer_type", "normalize"), [("fast_ppo", False), ("fast_sac", True)])
def test_it_plays_on_from_another_trainer_and_resumes(tmp_path, trainer_type, normalize):
    entry = quick_entry(trainer_type, network={"normalize": normalize}, max_steps=3000)
    old = train(AimAndPick, entry, tmp_path / "old").folder
    game = AimAndPick(32, 1)
    run = start(game, auto(init_path=str(old.checkpoint), max_steps=1280), tmp_path / "new")
    assert_never_plays_worse(run, game, score(old.model, AimAndPick), tmp_path)

    resumed = start(game, auto(), tmp_path / "new", resume=True)
    assert resumed.settings.network_settings == run.settings.network_settings
    assert resumed.learner.critic_warm_up_left == 0
    assert (
        onnx.load_from_string(export_model(resumed.learner.actor)).graph == onnx.load(run.folder.model).graph
    )


class WithNoise(AimAndPick):
    spec = replace(AimAndPick.spec, sensors=(Sensor("side", (3,)),))

    def observe(self):
        return [np.hstack([one_hot(self.kinds, 2), self.random.random((len(self.kinds), 1), np.float32)])]


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    return train(AimAndPick, auto(max_steps=1280, save_replay_buffer=False), folder).folder


@pytest.mark.parametrize("game_class", [AimAndPick, WithNoise, None], ids=["same", "changed", "resumed"])
def test_its_own_policy_is_held_while_an_empty_replay_fills(earlier, game_class, tmp_path):
    game, first = (game_class or AimAndPick)(32, 1), score(earlier.model, AimAndPick)
    if game_class is None:
        shutil.copytree(earlier.path.parent, tmp_path / "new")
        run = start(game, auto(max_steps=2560), tmp_path / "new", resume=True)
    else:
        run = start(game, auto(init_path=str(earlier.checkpoint), max_steps=1280), tmp_path / "new")
    weights, updates = torch.nn.utils.parameters_to_vector(run.actor.parameters()), run.learner.updates
    play(run, game, until=run.step + 512)
    assert run.learner.updates > updates
    assert torch.nn.utils.parameters_to_vector(run.actor.parameters()).equal(weights)
    assert np.mean(run.logger.rewards) > 0.75  # random play earns 0.35
    assert_never_plays_worse(run, game, first, tmp_path)
    assert not torch.nn.utils.parameters_to_vector(run.actor.parameters()).equal(weights)


@pytest.mark.parametrize("config", [None, {"default_settings": {"trainer_type": "auto"}}])
def test_it_plays_on_from_a_clone(tmp_path, config):
    cloned = dojo.clone(
        record(AimAndPick, tmp_path), tmp_path / "clone.onnx", config=config, epochs=150, threads=1
    )
    assert Checkpoint.read(cloned.checkpoint).blueprint["network"]["layer_norm"] == bool(config)
    game = AimAndPick(32, 1)
    run = start(game, auto(init_path=str(cloned.checkpoint), max_steps=960), tmp_path / "new")
    assert_never_plays_worse(run, game, score(cloned.model, AimAndPick), tmp_path)


def test_a_clone_remembers_and_is_trained_on_with_its_demonstrations(tmp_path):
    demos, network = record(Recall, tmp_path), USUAL | {"memory": {}}
    config = {"default_settings": {"trainer_type": "auto", "network_settings": network}}
    cloned = dojo.clone(demos, tmp_path / "clone.onnx", config=config, epochs=20, threads=1)
    assert score(cloned.model, Recall) == 1

    keys = {
        "behavioral_cloning": {"demo_path": demos},
        "reward_signals": {
            "extrinsic": {},
            "gail": small(demo_path=demos),
            "curiosity": small(strength=0.01),
        },
    }
    entry = quick_entry("auto", network=network, init_path=str(cloned.checkpoint), max_steps=384, **keys)
    first = train(Recall, entry, tmp_path / "new")
    assert score(first.folder.model, Recall) == 1
    resumed = start(Recall(32, 1), entry | {"max_steps": 500}, tmp_path / "new", resume=True)
    assert resumed.learner.replay.written == first.learner.replay.written > 0
