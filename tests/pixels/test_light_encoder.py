"""The light encoder, the images that it shrinks, and what `auto` chooses for them."""

import numpy as np
import pytest
import torch

from benchmarks.suite.grid_world import GridWorld
from dojo_bridge.judging import Model
from dojo_sims.catalog import make_game
from dojo_trainers.acting.actions import preprocess
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.actor import Actor, ActorConfig
from dojo_trainers.networks.light_encoder import LightEncoder, SpatialSoftmax, profiles
from dojo_trainers.networks.normaliser import PixelMoments
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.storage.pictures import shrunk
from tests.networks.actors import new_learner, random_experience
from tests.training import play, quick_entry, start

CPU = torch.device("cpu")
CAMERA = Sensor("camera", (3, 64, 85), picture=True)


def actor_for(*sensors, **keys):
    spec = BehaviorSpec(sensors, branches=(3,))
    return Actor(ActorConfig(spec=spec, network=NetworkSettings(**keys), head="clipped_policy"))


def test_shrinking_averages_squares_and_drops_an_odd_edge():
    picture = np.array([[[[0, 1, 255, 255, 9], [1, 1, 255, 251, 9], [9, 9, 9, 9, 9]]]], np.uint8)
    assert shrunk(picture, 2).dtype == np.uint8
    assert shrunk(picture, 2).tolist() == [[[[1, 254]]]]
    assert shrunk(-picture.astype(np.float32), 2).tolist() == [[[[-0.75, -254]]]]


@pytest.mark.parametrize(
    ("shape", "stored"),
    [((3, 63, 90), (3, 63, 90)), ((3, 64, 85), (3, 32, 42)), ((1, 256, 300), (1, 64, 75))],
)
@pytest.mark.parametrize("as_floats", [False, True])
def test_training_sees_as_bytes_what_the_model_sees(shape, stored, as_floats):
    actor = actor_for(Sensor("camera", shape), light_encoder=True)
    pictures = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    floats = pictures / np.float32(255)
    [kept] = preprocess(actor, [floats if as_floats else pictures], CPU)
    assert (kept.dtype, kept.shape[1:], actor.stored_sensors[0].shape) == (np.uint8, stored, stored)
    [in_model] = actor.preprocessor([torch.from_numpy(floats)])
    assert np.abs(255 * in_model.numpy() - kept).max() < 0.501


@pytest.mark.parametrize(
    "keys",
    [
        {"vis_encode_type": "nature_cnn"},
        {"custom_encoders": {"camera": "dojo_trainers.networks.minatar:OneConvolution"}},
    ],
)
def test_a_named_encoder_is_kept_and_sees_every_pixel(keys):
    light, plain = (actor_for(CAMERA, light_encoder=each, **keys) for each in (True, False))
    assert light.stored_sensors == (CAMERA,)
    assert not light.normaliser.by_sensor
    assert light.state_dict().keys() == plain.state_dict().keys()


def test_profiles_tell_the_row_and_the_column_of_each_filters_response():
    cells = torch.zeros(1, 2, 3, 2)
    cells[0, 0, 2, 0], cells[0, 1, 0, 1], cells[0, 1, 2, 1] = 1, 2, 3
    assert profiles(cells).view(5, 2).tolist() == [[1, 0], [0, 5], [0, 2], [0, 0], [1, 3]]


def test_a_place_is_where_the_filter_responds_and_the_middle_if_it_does_not():
    cells = torch.zeros(1, 3, 5, 3)
    cells[0, 0, 3, 0] = cells[0, 2, 0, 1] = 100
    assert SpatialSoftmax(3, 5)(cells)[0].tolist() == pytest.approx([-1, 1, 0, 0.5, -1, 0], abs=1e-6)


def test_a_pattern_reads_the_same_in_another_place_and_the_layout_does_not():
    pictures = torch.zeros(2, 1, 46, 46)
    pictures[0, 0, 16:18, 16] = pictures[1, 0, 24:26, 24] = 3
    here, there = LightEncoder(Sensor("camera", (1, 46, 46)), NetworkSettings())(pictures).detach()
    assert here[:64].any()
    assert here[:64].tolist() == pytest.approx(there[:64].tolist(), abs=1e-5)
    assert (here[64:-32] - there[64:-32]).abs().max() > 0.01


def test_the_background_is_taken_from_every_frame_and_black_ones_do_not_move_it():
    moments = PixelMoments(Sensor("StackingSensor_size2_camera", (2, 1, 2)))
    stacks = torch.zeros(10_000, 2, 1, 2, dtype=torch.uint8)
    stacks[:, 1, 0, 0], stacks[::2, 1, 0, 1] = 200, 102
    moments.update(stacks)
    # The variances are 0 and 0.04, so with their mean the pixels are divided by the roots of 0.02 and 0.06.
    seen = torch.tensor([[[[200, 102]], [[251, 0]]]], dtype=torch.uint8)
    expected = [0, 0.2 / 0.06**0.5, 0.2 / 0.02**0.5, -0.2 / 0.06**0.5]
    for form in seen, seen / 255:
        assert moments(form).flatten().tolist() == pytest.approx(expected, abs=0.01)


def test_replayed_images_lose_their_background_before_they_are_shifted():
    learner = new_learner("dqn", BehaviorSpec((CAMERA,), branches=(3,)), preset="sample_efficient")
    experience = random_experience(learner.actor, [3])
    [pictures] = experience.rows.observations
    pictures[:] = pictures[0]
    learner.learn(experience, 3)
    assert learner.sampler.shift_reaches == [1]
    assert next(learner.sampler.batches(1, 20)).now.observations[0].abs().max() < 1e-4


@pytest.mark.parametrize(
    "sides",
    [(3, 90), (6, 7), (27, 43), (64, 84), *((side, side) for side in (1, 5, 8, 19, 20, 27, 35, 40, 191))],
)
def test_any_image_is_read_to_its_corners_by_a_model_near_stocks_size(sides):
    sensor = Sensor("image", (3, *sides))
    stock = "simple" if min(sides) >= 20 else "match3" if min(sides) >= 5 else None
    light = actor_for(sensor, light_encoder=True)
    pictures = torch.rand(8, *light.stored_sensors[0].shape, requires_grad=True)
    light.network.encoder([pictures])[:, 64:-32].square().sum().backward()
    assert pictures.grad.abs().sum((0, 1)).min() > 0
    if stock:
        ours, stocks = (
            sum(each.numel() for each in actor.parameters())
            for actor in (light, actor_for(sensor, vis_encode_type=stock))
        )
        assert ours <= 1.5 * stocks


def test_auto_chooses_for_images_alone_and_keeps_the_users_keys():
    spec, keys = BehaviorSpec((CAMERA, Sensor("vector", (3,))), branches=(3,)), {"batch_size": 128}
    seeing, blind, own = (
        new_learner("auto", spec, **keys, **more)
        for more in ({}, {"hidden_sensors": ["camera"]}, {"n_step": 4, "image_shift": 0})
    )
    assert (seeing.settings.batch_size, seeing.settings.n_step, seeing.fewest_updates) == (32, 3, 0.5)
    assert (blind.settings.batch_size, blind.settings.n_step, blind.fewest_updates) == (128, 3, 0)
    assert (seeing.sampler.shift_reaches, own.sampler.shift_reaches, own.settings.n_step) == (
        [1, 0],
        [0, 0],
        4,
    )


def test_auto_looks_further_ahead_where_frames_are_stacked():
    spec = BehaviorSpec((Sensor("StackingSensor_size2_camera", (2, 20, 20)),), branches=(3,))
    assert new_learner("auto", spec).settings.n_step == 8


@pytest.mark.parametrize("was_light", [False, True])
@pytest.mark.parametrize("trainer_type", ["auto", "dqn", "fast_sac"])
def test_a_resumed_run_keeps_its_encoder(tmp_path, trainer_type, was_light):
    game = make_game("arcade", 4)
    keys = {"max_steps": 48, "batch_size": 8, "buffer_size": 200, "buffer_init_steps": 16}
    keys |= {} if trainer_type == "auto" else {"preset": "sample_efficient", "steps_per_update": 8}
    first = quick_entry(trainer_type, **keys, **({} if was_light else {"light_encoder": False}))
    run = start(game, first, tmp_path)
    play(run, game)
    run.close()
    assert Model(run.folder.model).act(game.reset().deciding.observations).discrete.shape == (4, 1)

    resumed = start(game, quick_entry(trainer_type, **keys), tmp_path, resume=True)
    assert resumed.learner.updates == run.learner.updates > 0
    assert resumed.learner.replay.stores[0].sensor.shape == ((4, 42, 42) if was_light else (4, 84, 84))


def test_grid_worlds_script_beats_unitys_benchmark_and_the_picture_shows_each_thing():
    game, rewards = GridWorld(50, 0), []
    tick = game.reset()
    middles = np.rint((game.cells - 2) * 12.8 + (31.5, 41.5)).astype(int)
    seen = tick.deciding.observations[0][game.agents[:, None], :, middles[..., 0], middles[..., 1]]
    assert (seen == [(33, 150, 243), (130, 200, 70), (240, 70, 50)]).all()
    for _ in range(30):
        actions = game.scripted_actions()
        assert tick.deciding.masks[game.agents, actions.discrete[:, 0]].all()
        tick = game.step(actions)
        rewards += [] if tick.ended is None else tick.ended.rewards.tolist()
    assert len(rewards) > 300
    assert set(rewards) == {1}
