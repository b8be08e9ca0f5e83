"""Starting from one of our own runs after the agent has changed."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import torch

from dojo_trainers.algorithms.optimiser import trainable
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.transfer.initialising import with_inherited_layers
from tests.networks.actors import MEMORY, new_learner, random_experience, random_observations
from tests.training import quick_entry
from tests.transfer.starting import normalised, started

RAYS, VECTOR = Sensor("Rays", (4,)), Sensor("VectorSensor_size3", (3,))
STACK = Sensor("StackingSensor_size2_Speed_size2", (4,))
EYE, GOAL = Sensor("Eye", (1, 20, 20)), Sensor("Wish", (2,), goal=True)
CROWD = Sensor("Crowd", (3, 2), entities=True)
OLD = BehaviorSpec((RAYS, VECTOR), 1, (3,))


def trained(tmp_path, trainer_type, spec, **keys):
    """A learner with weights and a normaliser far from their first values, and its checkpoint."""
    learner = new_learner(trainer_type, spec, **keys)
    learner.optimiser.weights += 0.2 * torch.randn_like(learner.optimiser.weights)
    for moments in learner.actor.normaliser.moments:
        moments.update(torch.randn(5000, *moments.mean.shape) * torch.rand(moments.mean.shape) + 1)
    learner.updates = 7
    (tmp_path / "old.pt").write_bytes(Checkpoint.of(learner, "Agent", trainer_type, 100).encode())
    return learner, tmp_path / "old.pt"


@torch.no_grad()
def outputs(learner, seen):
    """The actor's choices at a second decision, so that a memory counts."""
    actor, seen = learner.actor, list(map(torch.from_numpy, seen))
    masks = torch.ones(len(seen[0]), sum(actor.spec.branches), dtype=torch.bool)
    _, memories = actor(actor.preprocessor(seen), masks, torch.zeros(len(masks), actor.memory_size))
    return actor(actor.preprocessor(seen), masks, memories)[0]


@torch.no_grad()
def values(learner, seen):
    inputs = Inputs(normalised(learner.actor, seen), torch.empty(0))
    if hasattr(learner, "critics"):
        features = learner.actor.network.encoder(inputs.observations)
        return learner.target.network.critics(features, torch.full((len(features), 1), 0.3))
    critic = getattr(learner, "baseline", None) or learner.critic
    return critic.values_from_inputs(inputs, learner.actor.network)


def rays(size, frames=1, name="RayPerceptionSensor"):
    return Sensor(f"StackingSensor_size{frames}_{name}" if frames > 1 else name, (frames * size,))


def without_second_tag(seen):
    """Of rays that hold two tags, missed and the distance."""
    return seen.reshape(len(seen), -1, 4)[..., [0, 2, 3]].reshape(len(seen), -1)


# The old sensors, the new ones, and the old observations from the new.
SENSOR_CHANGES = {
    "renamed and so reordered": ((RAYS, VECTOR), (VECTOR, replace(RAYS, name="Z")), lambda a, b: [b, a]),
    "longer": ((RAYS, VECTOR), (RAYS, Sensor("VectorSensor_size4", (4,))), lambda a, b: [a, b[:, :3]]),
    "longer and deeper stack": (
        (STACK,),
        (Sensor("StackingSensor_size3_Speed_size3", (9,)),),
        lambda stack: [stack[:, [3, 4, 6, 7]]],
    ),
    "newly stacked": (
        (VECTOR,),
        (Sensor("StackingSensor_size2_VectorSensor_size3", (6,)),),
        lambda stack: [stack[:, 3:]],
    ),
    "a tag added": ((rays(21),), (rays(28),), lambda seen: [without_second_tag(seen)]),
    "a tag and a frame added": (
        (rays(21, 2),),
        (rays(28, 3),),
        lambda seen: [without_second_tag(seen[:, 28:])],
    ),
    "of each kind added": ((VECTOR,), (CROWD, EYE, RAYS, VECTOR), lambda a, b, c, d: [d]),
    "added beside all kinds": (
        (CROWD, EYE, GOAL),
        (replace(CROWD, shape=(3, 5)), replace(EYE, name="A"), EYE, replace(GOAL, shape=(3,)), VECTOR),
        lambda crowd, _, eye, goal, __: [crowd[..., :2], eye, goal[:, :2]],
    ),
}


@pytest.mark.parametrize("change", SENSOR_CHANGES)
@pytest.mark.parametrize(
    ("trainer_type", "network"),
    [
        ("fast_ppo", {"normalize": True, "num_layers": 2}),
        ("fast_ppo", {"num_layers": 0}),
        ("fast_ppo", {"num_layers": 0, **MEMORY}),
        ("fast_sac", {"normalize": True}),
        ("fast_poca", MEMORY),
        ("fast_ppo", {"stock_layers": True}),
    ],
)
def test_new_inputs_change_no_action_and_no_value(tmp_path, change, trainer_type, network):
    before, now, old_view = SENSOR_CHANGES[change]
    keys = network if "stock_layers" in network else {"network": network}
    old, path = trained(tmp_path, trainer_type, replace(OLD, sensors=before), **keys)
    new = started(path, trainer_type, replace(OLD, sensors=now), **keys)
    seen = random_observations(new.actor.spec, 16, np.random.default_rng(0))
    torch.testing.assert_close(outputs(new, seen)[:3], outputs(old, old_view(*seen))[:3], atol=1e-5, rtol=0)
    assert (new.critic_warm_up_left, new.updates) == (0, 7)
    if trainer_type == "fast_sac":
        old.target.follow(old.optimiser.weights[: len(old.target.weights)], 1)
    if "memory" not in network:
        torch.testing.assert_close(values(new, seen), values(old, old_view(*seen)), atol=1e-5, rtol=0)


@pytest.mark.parametrize("change", [*(name for name in SENSOR_CHANGES if "kind" not in name), "memory"])
def test_traces_follow_their_sensors_and_may_be_added(tmp_path, change):
    before, now, old_view = SENSOR_CHANGES.get(change, (OLD.sensors, OLD.sensors, lambda *seen: seen))
    network = {} if change == "memory" else MEMORY
    keys = {"memory_traces": True}
    old, path = trained(tmp_path, "fast_sac", replace(OLD, sensors=before), network=network, **keys)
    new = started(path, "fast_sac", replace(OLD, sensors=now), network=MEMORY, **keys)
    seen = random_observations(new.actor.spec, 16, np.random.default_rng(0))
    torch.testing.assert_close(outputs(new, seen)[:3], outputs(old, old_view(*seen))[:3], atol=1e-5, rtol=0)
    assert new.critic_warm_up_left == 0


def kept_values(tmp_path, before, now):
    """The old place of each value, by the weights of the first layer, or -1 where these are 0."""
    old, path = trained(tmp_path, "fast_ppo", replace(OLD, sensors=(before, VECTOR)))
    new = started(path, "fast_ppo", replace(OLD, sensors=(now, VECTOR)))
    was, weights = (each.actor.network.dense.layers[0].weight[0].tolist() for each in (old, new))
    return [was.index(weight) if weight else -1 for weight in weights[: now.size]]


@pytest.mark.parametrize(
    ("before", "now", "first_places", "words"),
    [
        (rays(21), rays(28), [0, -1, 1, 2, 3, -1, 4, 5], "as 7 rays whose tags went from 1 to 2"),
        (rays(28), rays(21), [0, 2, 3, 4, 6, 7], "at first: 7 of the values of 'RayPerceptionSensor'"),
        (rays(36), rays(45), [0, 1, -1, 2, 3, 4], "as 9 rays whose tags went from 2 to 3"),
        (rays(28), rays(42), [0, 1, -1, -1, 2, 3, 4], "as 7 rays whose tags went from 2 to 4"),
        (rays(3), rays(4), [0, -1, 1, 2], "1 of the values"),
        (rays(21, 4), rays(28, 3), [21, -1, 22, 23, 24], "New: 21 of the values"),
        (rays(21, name="Eyes"), rays(28, name="Eyes"), [0, -1, 1, 2], "as 7 rays"),
        (rays(21, name="VectorSensor_size21"), rays(28, name="VectorSensor_size28"), [0, 1, 2], "New: 7 of"),
        (rays(4, name="Array"), rays(5, name="Array"), [0, 1, 2, 3, -1], "New: 1 of"),
        # More rays; and two more tags on 7 rays, or two more rays of 5 tags.
        (rays(28), rays(36), [-1] * 36, "New: sensor 'RayPerceptionSensor' (36)"),
        (rays(28, name="Eyes"), rays(36, name="Eyes"), [-1] * 36, "New: sensor 'Eyes' (36)"),
        (rays(21), rays(35), [-1] * 35, "New: sensor 'RayPerceptionSensor' (35)"),
    ],
)
def test_rays_are_mapped_one_by_one_or_called_new(tmp_path, caplog, before, now, first_places, words):
    caplog.set_level(logging.INFO)
    assert kept_values(tmp_path, before, now)[: len(first_places)] == first_places
    assert words in caplog.text


@pytest.mark.parametrize("hidden", [False, True])
def test_a_sensor_that_is_gone_counts_as_its_mean(tmp_path, caplog, hidden):
    network = {"normalize": True}
    old, path = trained(tmp_path, "fast_ppo", OLD, network=network)
    spec, keys = (OLD, {"hidden_sensors": ["Rays"]}) if hidden else (replace(OLD, sensors=(VECTOR,)), {})
    new = started(path, "fast_ppo", spec, network=network, **keys)
    seen = random_observations(spec, 4, np.random.default_rng(0))
    usual = old.actor.normaliser.moments[0].mean.repeat(4, 1).numpy()
    torch.testing.assert_close(outputs(new, seen).mean, outputs(old, [usual, seen[-1]]).mean)
    assert "Not carried over, so it may play worse at first: sensor 'Rays' (4)." in caplog.text


@pytest.mark.parametrize(
    ("trainer_type", "keys"),
    [("fast_ppo", {}), ("fast_sac", {}), ("fast_poca", {}), ("dqn", {}), ("dqn", {"dueling": True})],
)
def test_new_actions_are_tried_and_never_the_best_at_first(tmp_path, trainer_type, keys):
    size = int(trainer_type != "dqn")
    old, path = trained(tmp_path, trainer_type, BehaviorSpec(OLD.sensors, size, (3, 2)), **keys)
    new = started(path, trainer_type, BehaviorSpec(OLD.sensors, 2 * size, (5, 2, 4)), **keys)
    seen = random_observations(OLD, 200, np.random.default_rng(0))
    before, now = outputs(old, seen), outputs(new, seen)
    assert now.best().discrete[:, :2].equal(before.best().discrete)
    assert not now.best().discrete[:, 2].any()
    if trainer_type == "dqn":
        torch.testing.assert_close(now.scores[:, [0, 1, 2, 5, 6]], before.scores)
        assert new.target.weights.equal(new.optimiser.weights)
    else:
        torch.testing.assert_close(now.mean, torch.hstack([before.mean, torch.zeros(200, 1)]))
        assert set(now.sample().discrete[:, 0].tolist()) == set(range(5))
        assert new.critic_warm_up_left > 0


def test_categorical_values_outlast_new_actions_and_need_their_setting(tmp_path):
    keys = {"preset": "sample_efficient"}
    old, path = trained(tmp_path, "dqn", BehaviorSpec(OLD.sensors, 0, (3, 2)), **keys)
    new = started(path, "dqn", BehaviorSpec(OLD.sensors, 0, (5, 2, 4)), **keys)
    seen = random_observations(OLD, 20, np.random.default_rng(0))
    torch.testing.assert_close(outputs(new, seen).scores[:, [0, 1, 2, 5, 6]], outputs(old, seen).scores)
    with pytest.raises(DojoError, match="categorical is True there"):
        started(path, "dqn", old.actor.spec, **keys, categorical=False)


@pytest.mark.parametrize(
    ("first", "second", "continuous", "keeps_critic"),
    [
        ("reinforce", "fast_ppo", 1, True),
        ("fast_ppo", "reinforce", 1, True),
        ("fast_ppo", "fast_poca", 1, False),
        ("fast_poca", "fast_ppo", 1, False),
        ("fast_sac", "fast_ppo", 0, False),
        ("fast_ppo", "fast_sac", 0, False),
    ],
)
def test_another_trainer_takes_the_same_kind_of_policy(tmp_path, first, second, continuous, keeps_critic):
    spec = replace(OLD, continuous_size=continuous)
    old, path = trained(tmp_path, first, spec)
    new, seen = started(path, second, spec), random_observations(spec, 8, np.random.default_rng(0))
    torch.testing.assert_close(outputs(new, seen)[:3], outputs(old, seen)[:3])
    assert new.critic_warm_up_left == (0 if keeps_critic else 500)  # a quarter of max_steps
    if keeps_critic:
        torch.testing.assert_close(values(new, seen), values(old, seen))


def test_the_log_lists_what_is_kept_new_and_lost(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    _, path = trained(tmp_path, "fast_ppo", replace(OLD, continuous_size=3))
    sensors = EYE, replace(RAYS, name="Whiskers"), Sensor("VectorSensor_size5", (5,))
    started(path, "fast_ppo", BehaviorSpec(sensors, 1, (4,)))
    assert caplog.messages[-4:] == [
        "Kept: sensor 'Whiskers' (4), which was 'Rays' (4); sensor 'VectorSensor_size5' (5), which was "
        "'VectorSensor_size3' (3); continuous actions (0); actions of branch 0 (0 to 2); the critic.",
        "New: sensor 'Eye' (1x20x20); 2 of the values of 'VectorSensor_size5'; actions of branch 0 (3); "
        "the optimiser's state.",
        "Not carried over, so it may play worse at first: continuous actions (1 to 2).",
        "For 500 steps only the critic learns.",
    ]


def test_the_new_values_of_a_vector_are_normalised_at_once_also_after_a_resume(tmp_path):
    network, longer = (
        {"normalize": True},
        replace(OLD, sensors=(RAYS, Sensor("VectorSensor_size4", (4,)))),
    )
    old, path = trained(tmp_path, "fast_ppo", OLD, network=network)
    resumed = new_learner("fast_ppo", longer, network=network)
    saved = Checkpoint.of(started(path, "fast_ppo", longer, network=network), "Agent", "fast_ppo", 0)
    saved.load_into(resumed, "fast_ppo", path)
    before, moments = old.actor.normaliser.moments[1], resumed.actor.normaliser.moments[1]
    moments.update(torch.hstack([before.mean.repeat(100, 1), torch.linspace(490, 510, 100)[:, None]]))
    torch.testing.assert_close(
        moments.mean, torch.cat([before.mean, torch.tensor([500.0])]), atol=0.1, rtol=0
    )
    assert moments.count.tolist() == [5101, 5101, 5101, 101]


@pytest.mark.parametrize(("first", "second"), [("fast_poca", "fast_ppo"), ("fast_ppo", "fast_sac")])
def test_only_the_critic_learns_until_it_is_warm_also_across_a_resume(tmp_path, caplog, first, second):
    caplog.set_level(logging.INFO)
    spec = replace(OLD, continuous_size=0)
    keys = {"critic_warm_up_steps": 192, "batch_size": 2}
    keys |= {"buffer_init_steps": 0, "steps_per_update": 1} if second == "fast_sac" else {}
    learner = started(trained(tmp_path, first, spec)[1], second, spec, **keys)
    experience = random_experience(learner.actor, [64])
    size, start = sum(each.numel() for each in trainable(learner.actor)), learner.optimiser.weights.clone()
    learner.learn(experience, 64)
    resumed, saved = new_learner(second, spec, **keys), Checkpoint.of(learner, "Agent", second, 64)
    saved.load_into(resumed, second, tmp_path)
    resumed.restore_progress(saved.progress)

    moved = []
    for step in (128, 192, 256):
        resumed.learn(experience, step)
        changed = resumed.optimiser.weights != start
        moved.append((bool(changed[:size].any()), bool(changed[size:].any())))
    assert moved == [(False, True), (False, True), (True, True)]
    assert "update runs as machine code" in caplog.text


@pytest.mark.parametrize(
    ("trainer_type", "spec", "keys", "words"),
    [
        ("fast_ppo", OLD, {"network": {"hidden_units": 8}}, "hidden_units is 16 there and 8 here"),
        ("fast_ppo", OLD, {"activation": "tanh"}, "activation is None there and tanh here"),
        ("fast_sac", OLD, {}, "Use trainer_type: fast_ppo"),
        ("dqn", replace(OLD, continuous_size=0), {}, "dqn learns action values"),
        ("fast_ppo", replace(OLD, sensors=(EYE,)), {}, "knows none of the sensors. It read 'Rays'"),
        ("fast_ppo", replace(OLD, sensors=(RAYS, GOAL)), {}, "Set goal_conditioning_type: none"),
    ],
)
def test_what_cannot_keep_the_skill_is_refused(tmp_path, trainer_type, spec, keys, words):
    with pytest.raises(DojoError, match=f"Cannot start from .*old.pt: .*{words}"):
        started(trained(tmp_path, "fast_ppo", OLD)[1], trainer_type, spec, **keys)


def test_stock_layers_stay_on_without_being_written(tmp_path):
    spec = replace(OLD, sensors=(RAYS, GOAL))
    _, path = trained(tmp_path, "fast_ppo", spec, stock_layers=True)
    assert started(path, "fast_ppo", spec).task.network.stock_layers
    folder = RunFolder(tmp_path / "run", True).behavior("Agent")
    write_whole(folder.checkpoint, path.read_bytes())
    settings = parse_behavior("Agent", quick_entry("fast_ppo"))
    assert [
        with_inherited_layers(settings, spec, folder, resume).network_settings.stock_layers
        for resume in (0, 1)
    ] == [
        0,
        1,
    ]


def test_a_checkpoint_alone_imports_no_encoder(tmp_path):
    _, path = trained(tmp_path, "fast_ppo", OLD)
    checkpoint = Checkpoint.read(path)
    checkpoint.blueprint["network"]["custom_encoders"] = {"Rays": "absent:Encoder"}
    path.write_bytes(checkpoint.encode())
    with pytest.raises(DojoError, match="uses the custom encoder absent:Encoder"):
        started(path, "fast_ppo", OLD)
