"""One huge reward or observation must be harmless, or stop the run with a reason."""

import pytest
import torch

from dojo_trainers.core.errors import DivergedError
from dojo_trainers.core.spec import BehaviorSpec
from tests.networks.actors import VECTOR, new_learner, random_experience
from tests.tasks import Cue
from tests.training import TRAINERS, quick_entry, score, train

SPEC = BehaviorSpec((VECTOR,), branches=(2,))


def glitching(reward=0.0, observation=0.0):
    class Glitch(Cue):
        """The right answers swap right after the glitch, so a learner that froze scores 0."""

        ticks = 0

        def observe(self):
            [cue] = super().observe()
            cue[0] += observation * (self.ticks == 6)
            return [cue]

        def play(self, actions):
            self.ticks += 1
            right, *ends = super().play(actions)
            rewards = 1.0 * (right ^ (self.ticks <= 7))
            rewards[0] += reward * (self.ticks == 7)
            return rewards, *ends

    return Glitch


@pytest.mark.parametrize(
    ("glitch", "normalize"),
    [({"reward": 1e8}, False), ({"observation": 1e8}, False), ({"observation": 1e14}, True)],
    ids=str,
)
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_learning_goes_on_after_one_huge_value_or_says_why_not(tmp_path, trainer_type, glitch, normalize):
    entry = quick_entry(trainer_type, network={"normalize": normalize}, max_steps=4000)
    if trainer_type == "fast_sac" and not normalize:  # it replays the value, and clips no gradient
        with pytest.raises(DivergedError, match="far larger than the rest, or set max_grad_norm"):
            train(glitching(**glitch), entry, tmp_path / "unclipped")
        entry["hyperparameters"]["max_grad_norm"] = 1
    assert score(train(glitching(**glitch), entry, tmp_path).folder.model, Cue) == 1


@pytest.mark.parametrize("value", [torch.inf, torch.nan])
@pytest.mark.parametrize(
    "state", ["optimiser.mean", "optimiser.square", "actor.normaliser.moments.0.variance"]
)
def test_state_that_is_not_finite_is_not_fit_to_be_saved(state, value):
    learner = new_learner("fast_ppo", SPEC, network={"normalize": True})
    learner.check_weights()
    learner.get_buffer(state)[1] = value
    with pytest.raises(DivergedError, match="overflowed"):
        learner.check_weights()


@pytest.mark.parametrize("max_grad_norm", [None, 1])
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_a_gradient_too_large_to_square_stops_the_run(trainer_type, max_grad_norm):
    keys = {"error_clip": None} if trainer_type == "dqn" else {}
    learner = new_learner(
        trainer_type, SPEC, batch_size=8, buffer_init_steps=0, max_grad_norm=max_grad_norm, **keys
    )
    experience = random_experience(learner.actor, [16])
    experience.rows.rewards[:] = 1e25
    with pytest.raises(DivergedError, match="reward"):
        learner.learn(experience, 16)
