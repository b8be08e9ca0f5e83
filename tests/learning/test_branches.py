"""`dqn` learns its branches together."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export.model import export_model
from dojo_trainers.maths.returns import targets_in_turn
from dojo_trainers.results.checkpoint import Checkpoint
from tests.learning.branches import Climb, ManyBranches, MaskedClimb, Pair
from tests.networks.actors import VECTOR, decide, new_actor, random_masks, random_observations
from tests.training import play, quick_entry, score, start, train

STORED = Path(__file__).parent / "stored"
KINDS = np.eye(2, dtype=np.float32)
PRESETS = [None, "sample_efficient"]


def with_defaults(game, preset, max_steps, folder):
    entry = {"trainer_type": "dqn", "hyperparameters": {"preset": preset}, "max_steps": max_steps}
    return train(game, entry, folder).folder.model


def test_a_target_forgives_later_branches_and_widens_its_own_gap():
    """The gaps are 0.1, 9 and 0. The first is widened by 0.099, and the second by the best value of 5."""
    scores, actions = torch.tensor([[1, 0.9, 5, -4, 2, 3]]), torch.tensor([[1, 1, 1]])
    targets = targets_in_turn(torch.tensor([7.0]), scores, actions, (2, 2, 2))
    assert targets[0].tolist() == pytest.approx([7 + (9 - 5) - 0.099, 7 - 5, 7])


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("game", [Pair, Climb])
def test_two_actions_that_pay_only_together_are_learned(tmp_path, game, preset):
    assert score(with_defaults(game, preset, 4000, tmp_path), game) == 1


def test_an_action_whose_partner_is_masked_is_left(tmp_path):
    """The game raises an error at a masked action."""
    model = with_defaults(MaskedClimb, None, 4000, tmp_path)
    assert score(model, MaskedClimb, episodes=1000) == pytest.approx(0.75, abs=0.03)


def test_twelve_branches_are_learned(tmp_path):
    assert score(with_defaults(ManyBranches, None, 6000, tmp_path), ManyBranches) > 0.9


@pytest.mark.parametrize("preset", PRESETS)
def test_large_and_leftover_branches_keep_their_masks_and_export(preset):
    """The export compares the model with the network."""
    spec, random = BehaviorSpec((VECTOR,), 0, (200, 1, 300, 1)), np.random.default_rng(0)
    actor, masks = new_actor("dqn", spec, preset=preset), random_masks(spec, 50, random)
    chosen = decide(actor, random_observations(spec, 50, random), masks).discrete
    assert np.take_along_axis(masks, chosen + np.array([0, 200, 201, 501]), axis=1).all()
    assert export_model(actor)


class Apart(Pair):
    """What the stored checkpoints learned: each branch pays for itself."""

    def play(self, actions):
        return (actions.discrete == np.stack([self.kinds, 1 - self.kinds], axis=1)).mean(axis=1), True, False


@pytest.mark.parametrize(
    ("name", "preset", "first_values"),
    [
        ("plain", None, [1.0984, 0.1592, -0.0053, 0.8796]),
        ("preset", "sample_efficient", [0.9263, 0.2910, 0.2037, 0.9097]),
    ],
)
def test_a_released_checkpoint_plays_as_it_did_and_resumes(tmp_path, name, preset, first_values):
    stored = STORED / f"two_branches_{name}_0.2.0.pt"
    actor = Checkpoint.read(stored).actor()
    assert actor.inspect([KINDS])[1][0] == pytest.approx(first_values, abs=1e-4)
    (tmp_path / "old.onnx").write_bytes(export_model(actor))
    assert score(tmp_path / "old.onnx", Apart) == 1

    (tmp_path / "run/Pair").mkdir(parents=True)
    shutil.copy(stored, tmp_path / "run/Pair/checkpoint.pt")
    entry = quick_entry("dqn", network={"hidden_units": 8}, preset=preset)
    run = start(game := Apart(32, 0), entry, tmp_path / "run", resume=True)
    assert run.step >= 1000
    play(run, game)
    run.close()
    assert score(run.folder.model, Apart) == 1
    assert run.learner.actor.network.head.coupling.own[0].weight.any()


def test_a_run_starts_from_a_released_checkpoint_and_learns_a_pair(tmp_path):
    class Wider(Climb):
        spec = replace(Climb.spec, behavior="Pair")

    keys = {"network": {"hidden_units": 8}, "init_path": str(STORED / "two_branches_plain_0.2.0.pt")}
    assert score(train(Wider, quick_entry("dqn", **keys, max_steps=4000), tmp_path).folder.model, Wider) == 1
