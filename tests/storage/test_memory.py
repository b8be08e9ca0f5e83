"""What storage costs, and that it says so before it runs out."""

import gc
import logging
import re
import tracemalloc
from contextlib import contextmanager
from unittest.mock import Mock
from weakref import WeakKeyDictionary

import numpy as np
import pytest

from dojo_bridge.training.behavior import Behavior
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.run.start import Launch, build_learner
from dojo_trainers.storage import budget
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.replay_file import load_replay, save_replay
from tests.storage.crowd import Crowd
from tests.storage.replays import STACK, Camera, add, batches, new_replay
from tests.tasks import Mixed
from tests.training import play, quick_entry, start

ATARI = Sensor(STACK.name, (4, 84, 84))
COLOUR = Sensor("camera", (3, 84, 84))


@contextmanager
def traced():
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


def learner_with(sensor, trainer_type, launch=None, **keys):
    settings = parse_behavior("Camera", quick_entry(trainer_type, **keys))
    return build_learner(BehaviorSpec((sensor,), branches=(4,)), settings, launch or Launch())


@pytest.fixture(autouse=True)
def nothing_reserved(monkeypatch):
    monkeypatch.setattr(budget, "_reserved", WeakKeyDictionary())


@pytest.fixture
def four_gigabytes(monkeypatch):
    monkeypatch.setattr(budget, "available_bytes", lambda: 4 * 10**9)


@pytest.mark.parametrize(("sensor", "most_bytes"), [(ATARI, 8000), (COLOUR, 24_000)])
def test_a_step_of_pixels_takes_no_more_than_promised_and_what_is_stated(sensor, most_bytes, caplog):
    """8,000 bytes a step are 8 GB for a million."""
    with caplog.at_level(logging.INFO, budget.logger.name), traced() as memory:
        replay = Replay(BehaviorSpec((sensor,), branches=(18,)), [sensor], 10_000, prioritised=True)
        allocated, _ = memory()
    assert allocated / replay.capacity <= most_bytes
    assert float(re.search(r"needs (\S+) MB", caplog.text)[1]) == pytest.approx(allocated / 1e6, rel=0.01)


@pytest.mark.usefixtures("four_gigabytes")
@pytest.mark.parametrize(
    ("trainer_type", "sensor", "buffer_size", "need"),
    [
        ("dqn", Sensor("small", (3, 24, 24)), 3_000_000, "5.3"),
        ("fast_sac", Sensor("wide", (5000,)), 1_000_000, "20.0"),
        ("fast_ppo", Sensor("camera", (3, 300, 300)), 10_240, "5.5"),
        ("reinforce", Sensor("camera", (3, 300, 300)), 10_240, "5.5"),
    ],
)
def test_a_buffer_that_cannot_fit_is_refused_at_the_start(trainer_type, sensor, buffer_size, need):
    with pytest.raises(DojoError, match=f"buffer_size {buffer_size:,} needs {need} GB .* 4.0 GB is free"):
        learner_with(sensor, trainer_type, buffer_size=buffer_size)


def fill_with(replay, images):
    spec, count = BehaviorSpec((replay.stores[0].sensor,), branches=(4,)), len(images)
    rows = Rows.without_actions(spec, [images], np.zeros((count, 0)), np.zeros(count))
    replay.add(Experience(rows, np.array([count - 1]), np.array([Ending.TIME_LIMIT]), np.array([0])))


@pytest.mark.usefixtures("four_gigabytes")
def test_a_large_replay_of_images_fits_as_well_as_they_compress():
    replay = learner_with(COLOUR, "dqn", buffer_size=1_000_000).replay
    with traced() as memory:
        fill_with(replay, np.full((600, *COLOUR.shape), 7, np.uint8))
        assert memory()[0] < 600 * 300
    noise = np.random.default_rng(0).integers(256, size=(300, *COLOUR.shape), dtype=np.uint8)
    fill_with(replay, noise)
    with pytest.raises(DojoError, match=r"buffer_size 1,000,000, has grown, and needs 8.\d GB .* is free"):
        fill_with(replay, noise)
    assert replay.written == replay.stores[0].written == 900


def test_buffers_that_fit_alone_but_not_together_are_refused(monkeypatch):
    monkeypatch.setattr(budget, "available_bytes", lambda: 100 * 10**9)
    first, second = Mock(), Mock()
    budget.require_memory(first, 60 * 10**9, "One replay")
    with pytest.raises(DojoError, match="free beside the run's other buffers"):
        budget.require_memory(second, 60 * 10**9, "Another")
    del first
    gc.collect()
    budget.require_memory(second, 60 * 10**9, "Another")


@pytest.mark.usefixtures("four_gigabytes")
@pytest.mark.parametrize("trainer_type", ["dqn", "fast_ppo"])
def test_inference_needs_no_room_for_a_buffer(trainer_type):
    with traced() as memory:
        learner_with(COLOUR, trainer_type, Launch(training=False), buffer_size=10**6, buffer_init_steps=10**5)
        assert memory()[1] < 100e6


def test_a_sensor_that_turns_out_to_be_no_picture_is_refused_if_floats_cannot_fit(monkeypatch):
    replay = new_replay(1000, STACK)
    monkeypatch.setattr(budget, "available_bytes", lambda: 1000)
    crowd = Crowd(0, camera=lambda *_: np.full(STACK.shape, 7, np.float32))
    with pytest.raises(DojoError, match="which is not an image, needs"):
        add(replay, next(crowd.experiences(1)))


@pytest.mark.usefixtures("four_gigabytes")
@pytest.mark.parametrize("trainer_type", ["fast_ppo", "reinforce"])
def test_a_rollout_that_fits_only_as_bytes_is_refused_at_the_first_float(trainer_type, tmp_path):
    """Two copies of 200,000 pictures are 2.2 GB, and floats take three times that on top."""
    game = Mixed(4, seed=0)
    run = start(game, quick_entry(trainer_type, buffer_size=200_000), tmp_path)
    play(run, game, until=40)
    deciding = game.reset().deciding
    heights = [np.float32(seen) + 2 if seen.ndim == 4 else seen for seen in deciding.observations]
    with pytest.raises(DojoError, match=r"is not an image. Keeping it as floats needs 6.5 GB"):
        Behavior(run, game.spec).decide([(0, 0, deciding._replace(observations=heights))])


def test_memory_is_flat_once_the_replay_is_full():
    crowd, replay = Crowd(0, camera=Camera(0, "cleared")), new_replay(100, STACK, prioritised=True)
    only_ours = [tracemalloc.Filter(True, "*dojo_trainers*")]
    held = []
    with traced():
        for _ in range(2):
            for experience in crowd.experiences(60):
                add(replay, experience)
                batches(replay)
            del experience
            statistics = tracemalloc.take_snapshot().filter_traces(only_ours).statistics("filename")
            held.append(sum(entry.size for entry in statistics))
    assert held[1] - held[0] < 20_000  # the 1,200 steps between the two would take 150,000


def test_saving_and_loading_need_no_second_copy(tmp_path):
    sensor = Sensor(STACK.name, (4, 64, 64))
    saved, loaded = new_replay(400, sensor), new_replay(400, sensor)
    for experience in Crowd(0, camera=Camera(0, "cleared", sensor.shape)).experiences(25):
        add(saved, experience)
    with traced() as memory:
        save_replay(saved, tmp_path / "replay")
        load_replay(loaded, tmp_path / "replay")
        _, peak = memory()
    assert (loaded.stores[1].values == saved.stores[1].values).all()
    assert peak < (tmp_path / "replay").stat().st_size / 10
