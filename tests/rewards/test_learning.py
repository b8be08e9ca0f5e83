"""The real signals and cloning, on tasks with known answers and on every kind of sensor and action."""

import logging
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_sims.game import Actions
from dojo_trainers import tape
from dojo_trainers.algorithms.cloning import MARGIN
from dojo_trainers.config.behavior import log_idle_keys, parse_behavior
from dojo_trainers.core.errors import DivergedError, DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export.model import export_model
from dojo_trainers.storage.transitions import Steps
from tests.learning.test_updates import HYBRID, TWO_STATES, table_experience
from tests.networks.actors import CAMERA, CPU, ENTITIES, GOAL, GRID, MEMORY, new_learner, random_experience
from tests.rewards.demos import all_signals, record, small
from tests.tasks import Aim, AimAndPick, Cue, Mixed, Recall
from tests.training import TRAINERS, quick_entry, score, start, train

POLICIES = ["reinforce", "fast_ppo", "fast_sac"]
UNPAID = {"extrinsic": {"strength": 0}}


@pytest.mark.parametrize("name", ["curiosity", "rnd"])
def test_a_familiar_step_pays_less_than_a_new_one(name):
    learner = new_learner("fast_ppo", TWO_STATES, reward_signals=UNPAID | {name: {"learning_rate": 1e-3}})
    familiar, new = table_experience([(0, 1, 0)] * 64), table_experience([(1, 2, 0)])
    for _ in range(15):
        learner.learn(familiar, 0)
    assert 0 < 20 * learner.signals.rewards(familiar)[0] < learner.signals.rewards(new)


def test_curiosity_pays_nothing_before_its_first_update_and_then_at_most_1():
    learner = new_learner("fast_ppo", HYBRID, reward_signals=UNPAID | {"curiosity": {"strength": 4}})
    experience = random_experience(learner.actor, [8])
    assert not learner.signals.rewards(experience).any()
    learner.learn(experience, 0)
    assert learner.signals.rewards(experience).max() == 1


class OneOfEight(Cue):
    """The game pays for the actions 0 and 1, and its demonstrator takes 5."""

    spec = replace(Cue.spec, branches=(8,))

    def scripted_actions(self):
        return Actions(np.zeros((len(self.agents), 0), np.float32), np.full((len(self.agents), 1), 5))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_gail_alone_learns_what_was_shown(trainer, tmp_path):
    gail = small(demo_path=record(OneOfEight, tmp_path, "scripted"), use_actions=True, learning_rate=0.01)
    # A quick policy would settle on what the untrained discriminator happens to like.
    keys = {"beta": 0.1, "max_steps": 2500} if trainer in ("reinforce", "fast_ppo") else {"max_steps": 800}
    keys |= {"batch_size": 16, "learning_rate": 0.003} if trainer == "reinforce" else {}  # it makes one pass
    run = train(OneOfEight, quick_entry(trainer, reward_signals={"gail": gail}, **keys), tmp_path)
    assert run.learner.actor.inspect([np.float32([[0], [1]])])[1].argmax(axis=1).tolist() == [5, 5]


@pytest.mark.parametrize("trainer", POLICIES)
def test_cloning_alone_learns_actions_at_the_size_that_the_game_gets(trainer, tmp_path):
    cloning = {"demo_path": record(AimAndPick, tmp_path), "strength": 30, "steps": 700, "batch_size": 32}
    cloning |= {"num_epoch": 1 if trainer == "fast_sac" else 30}
    keys = {"reward_signals": UNPAID, "behavioral_cloning": cloning, "learning_rate": 1e-3, "max_steps": 600}
    assert score(train(AimAndPick, quick_entry(trainer, **keys), tmp_path).folder.model, AimAndPick) > 0.95


def test_cloning_gives_what_was_shown_the_best_q_value_and_lifts_no_value(tmp_path):
    cloning = {"demo_path": record(OneOfEight, tmp_path, "scripted")}
    entry = {
        "trainer_type": "dqn",
        "reward_signals": UNPAID,
        "behavioral_cloning": cloning,
        "max_steps": 2000,
    }
    values = train(OneOfEight, entry, tmp_path).learner.actor.inspect([np.float32([[0], [1]])])[1]
    assert (values[:, [5]] > np.delete(values, 5, axis=1) + MARGIN / 2).all()
    assert values[:, 5] == pytest.approx(0, abs=MARGIN)


@pytest.mark.parametrize(("trainer", "max_steps"), [("dqn", 4000), ("fast_sac", 1000)])
def test_a_replay_trainer_clones_a_batch_an_update_and_outgrows_a_poor_demonstrator(
    trainer, max_steps, tmp_path
):
    class FirstOfTwo(Cue):
        def scripted_actions(self):
            return Actions(np.zeros((len(self.agents), 0), np.float32), np.zeros((len(self.agents), 1), int))

    cloning = {"demo_path": record(FirstOfTwo, tmp_path, "scripted", episodes=300)}
    entry = {"trainer_type": trainer, "behavioral_cloning": cloning, "max_steps": max_steps}
    run = train(FirstOfTwo, entry, tmp_path)
    assert 0 < run.learner.cloning.optimiser.steps < 0.55 * run.learner.updates
    assert score(run.folder.model, Cue) == 1


@pytest.mark.parametrize(("keys", "coefficient"), [({}, 0.01), ({"init_entcoef": 0.5}, 0.5)])
def test_no_default_entropy_bonus_outweighs_the_demonstrations(keys, coefficient, tmp_path):
    cloning = {"demo_path": record(Cue, tmp_path)}
    entry = {"trainer_type": "fast_sac", "hyperparameters": keys, "behavioral_cloning": cloning}
    assert start(Cue(1, 0), entry, tmp_path).learner.log_coefficients.exp().item() == pytest.approx(
        coefficient
    )


@pytest.mark.parametrize(
    ("trainer", "as_stock"), [("fast_ppo", lambda sampled: sampled), ("fast_sac", np.tanh)]
)
def test_curiosity_guesses_the_action_as_the_policy_gave_it(trainer, as_stock):
    """With a guess of 0, the inverse loss is the action's square. Under PPO the game gets a third of it."""
    learner = new_learner(trainer, BehaviorSpec((GRID,), 2), reward_signals={"curiosity": {}})
    learner.signals.learned["curiosity"].signal.inverse_model[2].weight.detach().zero_()
    experience = random_experience(learner.actor, [40])
    [steps] = learner.signals.shuffled(experience, 1, 40, learner.random)
    expected = np.square(as_stock(experience.rows.continuous[:-1])).sum(1).mean()
    assert learner.signals.update(steps, learner.random)["Losses/Curiosity Inverse Loss"] == pytest.approx(
        expected, rel=1e-4
    )


def test_cloning_teaches_a_memory(tmp_path):
    cloning = {"demo_path": record(Recall, tmp_path), "strength": 30, "num_epoch": 10}
    keys = {"reward_signals": UNPAID, "behavioral_cloning": cloning, "learning_rate": 1e-3, "max_steps": 600}
    run = train(Recall, quick_entry("fast_ppo", network=MEMORY, **keys), tmp_path)
    assert score(run.folder.model, Recall) == 1


@pytest.mark.parametrize(
    ("keys", "step", "updates"),
    [
        ({}, 0, 3 * 2),
        ({"num_epoch": 2, "batch_size": 16}, 0, 2 * 8),
        ({"batch_size": 16, "samples_per_update": 40}, 0, 3 * 2),
        ({"steps": 100}, 99, 3 * 2),
        ({"steps": 100}, 100, 0),
    ],
)
def test_how_much_of_128_demonstrated_steps_is_cloned(keys, step, updates, tmp_path):
    cloning = {"demo_path": record(Cue, tmp_path, episodes=128), **keys}
    learner = start(Cue(1, 0), quick_entry("fast_ppo", behavioral_cloning=cloning), tmp_path).learner
    learner.cloning.update(step, learner.random)
    assert learner.cloning.optimiser.steps == updates


def test_clonings_rate_is_its_strength_times_the_trainers_and_falls_to_0(tmp_path):
    cloning = {"demo_path": record(Cue, tmp_path), "strength": 0.5, "steps": 100, "num_epoch": 1}
    learner = start(Cue(1, 0), quick_entry("fast_ppo", behavioral_cloning=cloning), tmp_path).learner
    before = learner.optimiser.weights.clone()
    learner.cloning.update(75, learner.random)
    # Adam's first step is the learning rate, and the weights are still those of the trainer's optimiser.
    assert (learner.optimiser.weights - before).abs().max() == pytest.approx(0.01 * 0.5 * 0.25, rel=1e-3)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_all_signals_take_every_sensor_and_action_and_stay_out_of_the_model(trainer):
    spec = BehaviorSpec((CAMERA, ENTITIES, GOAL, GRID), 0 if trainer == "dqn" else 2, (3, 2))
    keys = {"batch_size": 8, "buffer_init_steps": 0, "network": MEMORY}
    learner = new_learner(trainer, spec, reward_signals=all_signals("unread"), **keys)
    experience = random_experience(learner.actor, [9, 7])
    learner.signals.learned["gail"].signal.imitate(Steps(experience, CPU))
    before = {name: each.optimiser.weights.clone() for name, each in learner.signals.learned.items()}
    statistics = learner.learn(experience, 16)

    assert np.isfinite(list(statistics.values())).all()
    assert not any(
        each.optimiser.weights.equal(before[name]) for name, each in learner.signals.learned.items()
    )
    plain = new_learner(trainer, spec, **keys).actor
    assert [*map(torch.Tensor.size, learner.actor.parameters())] == [
        *map(torch.Tensor.size, plain.parameters())
    ]


def test_the_exported_model_is_that_of_a_run_without_signals():
    plain, curious = (
        new_learner("dqn", TWO_STATES, **keys).actor
        for keys in ({}, {"reward_signals": all_signals("unread")})
    )
    assert (
        onnx.load_from_string(export_model(curious)).graph == onnx.load_from_string(export_model(plain)).graph
    )


def test_demonstrations_pass_the_preprocessor(tmp_path):
    path = record(Mixed, tmp_path, lambda _: RandomPolicy(0))
    keys = {"reward_signals": all_signals(path), "behavioral_cloning": {"demo_path": path}, "max_steps": 200}
    run = train(Mixed, quick_entry("fast_ppo", hidden_sensors=["camera"], **keys), tmp_path)
    assert {"Losses/GAIL Loss", "Losses/Pretraining Loss"} <= run.logger.statistics.keys()


def test_every_update_is_taped(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", 2)
    path = record(AimAndPick, tmp_path)
    keys = {
        "reward_signals": all_signals(path),
        "behavioral_cloning": {"demo_path": path, "steps": 1000},
        "max_steps": 200,
    }
    with caplog.at_level(logging.INFO, tape.__name__):
        train(AimAndPick, quick_entry("fast_sac", **keys), tmp_path)
    for function, count in {"Sac.update": 1, "LearnedReward.update": 3, "Cloning.update": 1}.items():
        assert caplog.text.count(f"{function} runs as machine code") == count
    assert "runs in PyTorch" not in caplog.text


@pytest.mark.parametrize("key", ["reward_signals.gail", "behavioral_cloning"])
def test_a_demonstration_that_does_not_fit_is_refused_with_its_key(key, tmp_path):
    shown = {"demo_path": record(Aim, tmp_path)}
    keys = (
        {"behavioral_cloning": shown} if key == "behavioral_cloning" else {"reward_signals": {"gail": shown}}
    )
    with pytest.raises(DojoError, match=rf"{key}\.demo_path: .*shown here\.demo"):
        start(Cue(1, 0), quick_entry("fast_ppo", **keys), tmp_path)


def test_a_signal_that_blew_up_is_not_saved():
    learner = new_learner("fast_ppo", TWO_STATES, reward_signals={"rnd": {}})
    learner.signals.learned["rnd"].optimiser.weights[0] = torch.nan
    with pytest.raises(DivergedError, match="the weights of rnd"):
        learner.check_weights()


def test_encoding_size_counts_only_without_network_settings(caplog):
    old, both = {"encoding_size": 32}, {"encoding_size": 32, "network_settings": {"memory": {}}}
    entry = quick_entry("fast_ppo", reward_signals={"curiosity": old, "rnd": both})
    log_idle_keys("Test", settings := parse_behavior("Test", entry), entry)
    assert [keys.network.hidden_units for keys in settings.reward_signals.learned.values()] == [32, 128]
    assert [message.split()[1] for message in caplog.messages] == [
        "rnd.encoding_size",
        "rnd.network_settings.memory",
    ]
