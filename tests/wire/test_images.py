"""Cameras that have no graphics, and pictures that come in the wrong order, under both drivers."""

from contextlib import closing

import numpy as np
import pytest

from dojo_sims.catalog import make_game
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.diagnosis.cameras import BlankCameraCheck
from dojo_trainers.protocol.descriptions import looks_scrambled
from tests.runs.commands import DIRECT, LEARN, Project
from tests.wire.games import Scrambled, Unlit
from tests.wire.harness import Recorder, launched


def refusal(folder, driver, game, *flags):
    config = {"behaviors": {game.spec.behavior: {"trainer_type": "fast_ppo", "max_steps": 100}}}
    with closing(Project(folder)) as project:
        return project.refusal(driver, config, *flags, games=[game], agents=2, wire=True)


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_a_camera_with_no_graphics_is_refused(tmp_path, driver):
    assert "is blank, as Unity draws nothing under --no-graphics." in refusal(
        tmp_path, driver, Unlit, "--no-graphics"
    )


def test_the_players_that_no_graphics_monitor_hides_are_blank(tmp_path):
    launched(tmp_path, "Unlit", no_graphics_monitor=True).play(Recorder(2))
    with pytest.raises(DojoError, match="under --no-graphics-monitor"):
        launched(tmp_path, "Unlit", no_graphics_monitor=True, num_envs=2).play(Recorder(10**9))


def test_games_that_draw_for_themselves_need_no_graphics(tmp_path):
    scene = launched(tmp_path, "arcade", "race-vision", agents=1, no_graphics=True)
    scene.play(controller := Recorder(3))
    assert len(controller.messages) == 3


@pytest.mark.parametrize(
    ("name", "channels", "shows_at", "refused_at"),
    [
        ("RenderTextureSensor", 1, None, 1),
        ("Eyes", 3, None, 500),
        ("Eyes", 3, 499, None),
        ("GridSensor-OneHot", 3, None, None),
        ("Surroundings", 5, None, None),
    ],
)
def test_a_sensor_of_another_name_has_time_to_show_something(name, channels, shows_at, refused_at):
    check = BlankCameraCheck("Cube", [Sensor(name, (channels, 2, 2))], "--no-graphics")

    def first_refusal():
        for report in range(1, 600):
            images = np.zeros((1, channels, 2, 2))
            images[0, 0, 0, 0] = report == shows_at
            try:
                check.check([images])
            except DojoError:
                return report
        return None

    assert first_refusal() == refused_at


def test_a_cameras_picture_shows_that_it_is_scrambled_and_no_right_one_seems_so():
    for name in "arcade", "race-vision":
        game = make_game(name, 4)
        game.reset()
        for _ in range(10):
            pictures = game.step(game.scripted_actions()).deciding.observations[0] / 255
            assert not looks_scrambled(pictures)
    assert looks_scrambled(pictures.transpose(0, 2, 3, 1).reshape(pictures.shape))


def test_noise_and_blanks_are_not_scrambled():
    noise = np.random.default_rng(0).random((2, 3, 20, 20))
    assert not any(map(looks_scrambled, [noise, 1.0 * (noise > 0.99), 0 * noise]))


@pytest.mark.plugin
def test_scrambled_pictures_are_refused_under_mlagents_learn(tmp_path):
    assert "arrive scrambled" in refusal(tmp_path, LEARN, Scrambled)
