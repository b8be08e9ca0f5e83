"""What the table of scenes does not reach: forced resets, the keyboard and the views."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from dojo_sims.arcade import rules, screen
from dojo_sims.game import Actions
from dojo_sims.race import CIRCUITS
from tests.unity.parity import assert_same_tick, twins
from tests.unity.scenes import SCENES
from tests.unity.test_keyboard import poses_after

BY_SIM = {scene.sim: scene for scene in SCENES}


@pytest.mark.parametrize(("sim", "changes"), [("arcade", {}), ("race-vision", {"circuit": -1})])
def test_the_twins_agree_after_the_trainer_forces_a_reset(sim, changes, tmp_path):
    scene = BY_SIM[sim]
    with twins(scene, scene.parameters | changes, tmp_path) as (unity, python):
        for decisions in (1, 17, 6):
            for _ in range(decisions):
                actions = Actions(
                    *map(np.vstack, zip(*(game.scripted_actions() for game in python.games), strict=True))
                )
                assert_same_tick(unity.step(actions), python.step(actions), scene.tolerance)
            assert_same_tick(unity.reset(), python.reset(), scene.tolerance)


@pytest.mark.parametrize(("key", "paddle_x"), [("LeftArrow", 22), ("D", 46), ("", 34)])
def test_keys_move_the_paddle_on_a_colour_screen_like_pythons(key, paddle_x):
    png = poses_after("Arcade/Arcade.unity", [key] * 8)["Screen"]["picture"]
    shown = np.array(Image.open(io.BytesIO(base64.b64decode(png))))
    ball_y, ball_x = np.argwhere(np.all(shown == 255, axis=-1))[0]
    bricks = np.ones((rules.ROWS, rules.COLUMNS), dtype=bool)
    frame = rules.Frame(*(np.array([part]) for part in (paddle_x, ball_x, ball_y, bricks, rules.LIVES)))
    np.testing.assert_array_equal(shown, screen.in_colour(frame)[0])


def on_the_ground(point):
    return complex(point["x"], point["z"])


def facing(pose):
    x, y, z, w = (pose["rotation"][axis] for axis in "xyzw")
    direction = complex(2 * (x * z + w * y), 1 - 2 * (x * x + y * y))
    return direction / abs(direction)


def test_keys_drive_the_car_and_the_camera_chases_it():
    coasting, faster, right = (poses_after("Race/Race.unity", [key] * 20) for key in ("", "W", "RightArrow"))
    gained = on_the_ground(faster["Car"]["position"]) - on_the_ground(coasting["Car"]["position"])
    assert gained / facing(coasting["Car"]) == pytest.approx(7 * 0.4**2 / 2, abs=0.1)
    assert np.angle(facing(right["Car"]) / facing(coasting["Car"])) < -0.2

    car, camera = right["Car"], right["Main Camera"]
    assert facing(camera) == pytest.approx(facing(car), abs=1e-4)
    behind = on_the_ground(car["position"]) - on_the_ground(camera["position"])
    assert behind == pytest.approx(13 * facing(car), abs=1e-3)


def test_the_road_covers_the_circuit_and_faces_the_sky():
    mesh = poses_after("Race/RaceVision.unity", [""])["Road"]["mesh"]
    vertices = np.array([[vertex[axis] for axis in "xyz"] for vertex in mesh["vertices"]])
    np.testing.assert_allclose(
        vertices[::2, 0] + 1j * vertices[::2, 2], CIRCUITS[0].left_edge[::2], atol=1e-3
    )
    first, second, third = vertices[np.reshape(mesh["triangles"], (-1, 3)).T]
    upward_areas = np.cross(second - first, third - first)[:, 1] / 2
    assert upward_areas.min() > 0
    assert upward_areas.sum() == pytest.approx(16 * CIRCUITS[0].length, rel=1e-3)
