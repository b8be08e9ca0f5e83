from functools import cache

import numpy as np
import pytest

from dojo_sims.catalog import make_game
from dojo_trainers.core.spec import Sensor
from dojo_trainers.storage.compressed import CompressedImages
from dojo_trainers.storage.pictures import compact, concatenate, expand
from tests.storage.crowd import Crowd, numbers_in
from tests.storage.replays import DEPTH, STACK, Camera, add, batches, new_replay

HALF_A_BYTE_STEP = 0.5 / 255
SINGLE = Sensor("camera", STACK.shape)
COLOUR_STACK = Sensor(STACK.name, (3 * DEPTH, 2, 3))


def check_samples(replay, crowd, tolerance, n_step=1):
    """Says how many batches there were to check."""
    drawn = batches(replay, size=100, n_step=n_step)
    for batch in drawn:
        for inputs in (batch.now, batch.later):
            seen = np.stack([crowd.pictures[number] for number in numbers_in(inputs.observations)])
            assert np.abs(expand(inputs.observations[1].numpy()) - seen).max() <= tolerance
    return len(drawn)


@cache
def played(seed, start):
    """Playing takes most of the time, and is the same for every replay."""
    sensor = COLOUR_STACK if seed % 2 else STACK
    crowd = Crowd(seed, camera=Camera(seed, start, sensor.shape, black_share=(0, 0.2, 0.7)[seed % 3]))
    return sensor, crowd, list(crowd.experiences(25))


@pytest.mark.parametrize("start", Camera.STARTS)
@pytest.mark.parametrize("capacity", [9, 60, 250])
@pytest.mark.parametrize("seed", range(9))
def test_sampled_stacks_equal_what_was_seen(seed, capacity, start, compressed):
    sensor, crowd, experiences = played(seed, start)
    replay, checked = new_replay(capacity, sensor, sequence_length=3 if seed % 4 == 3 else None), 0
    for experience in experiences:
        add(replay, experience)
        checked += check_samples(replay, crowd, HALF_A_BYTE_STEP, n_step=1 + seed % 2)
    assert checked
    assert replay.written > capacity or capacity == 9
    assert (replay.stores[1].values.dtype, replay.stores[1].compressed) == (np.uint8, compressed)


@pytest.mark.parametrize("start", ["cleared", "uncleared", "repeated"])
def test_each_frame_of_a_stack_is_stored_once(start):
    crowd, replay = Crowd(0, camera=Camera(0, start), end_share=0.02), new_replay(5000, STACK)
    for experience in crowd.experiences(30):
        add(replay, experience)
    episodes = len(set(map(id, crowd.episode_of)))
    assert replay.stores[1].written <= replay.written + (start != "cleared") * (DEPTH - 1) * episodes


@pytest.mark.parametrize("sensor", [STACK, SINGLE], ids=["stacked", "single"])
@pytest.mark.parametrize("pictures_first", [0, 30, 200])
def test_a_rank_3_sensor_that_is_no_picture_is_stored_without_loss(sensor, pictures_first, compressed):
    camera = Camera(0, "cleared")

    def grid(agent, starts_episode):
        """Like a grid sensor that shows only 0 and 1 until something else comes into view."""
        values = camera(agent, starts_episode)
        return values.round() if len(crowd.pictures) < pictures_first else values * np.float32(-40.1)

    crowd, replay = Crowd(0, camera=grid), new_replay(120, sensor)
    for experience in crowd.experiences(25):
        add(replay, experience)
        check_samples(replay, crowd, tolerance=0)
    assert replay.start_count
    assert replay.stores[1].values.dtype == np.float32


def test_flat_rendered_and_noisy_images_all_come_back_exactly():
    rendered = make_game("race-vision", 1).reset().deciding.observations[0][0]
    noise = np.random.default_rng(0).integers(256, size=rendered.shape, dtype=np.uint8)
    images = np.stack([np.full_like(rendered, 7), rendered, noise, np.zeros_like(rendered)])
    stored = CompressedImages(4, rendered.shape, "Test")
    stored[np.arange(3)] = images[:3]
    slots = np.array([[3, 2], [1, 0]])
    assert np.array_equal(stored.take(slots), images[slots])
    assert [bytes(each[:1]) for each in stored.arrays(4)][1:] == [b"L", b"Z", b"P", b""]


@pytest.mark.parametrize("levels", [255, 765])
def test_colour_and_grey_pictures_become_bytes(levels):
    pictures = (np.arange(levels + 1, dtype=np.float32) / levels).reshape(1, 1, 1, -1)
    assert compact(pictures).dtype == np.uint8
    assert np.abs(expand(compact(pictures)) - pictures).max() <= (HALF_A_BYTE_STEP if levels == 765 else 0)


@pytest.mark.parametrize("value", [-1 / 255, 256 / 255, 2.0, 0.5, 1e-4, np.nan])
def test_one_value_that_no_picture_has_keeps_a_batch_float(value):
    observations = np.zeros((2, 1, 3, 3), np.float32)
    observations[1, 0, 2, 1] = value
    assert compact(observations) is observations


@pytest.mark.parametrize("shape", [(2, 4), (2, 4, 4)])
def test_sensors_of_other_ranks_stay_float(shape):
    assert compact(np.ones(shape, np.float32)).dtype == np.float32


def test_bytes_beside_floats_become_floats():
    joined = concatenate([np.full((1, 1, 1, 1), 255, np.uint8), np.full((1, 1, 1, 1), 7, np.float32)])
    assert joined.dtype == np.float32
    assert joined.ravel().tolist() == [1, 7]
