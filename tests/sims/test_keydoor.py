import numpy as np
import pytest

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_sims import keydoor, plane
from dojo_sims.keydoor import KeyDoor

FAR = np.array([500j])


def game_at(place, key=None):
    game = KeyDoor(1, 0)
    game.reset()
    game.places[:] = place
    game.keys[:] = game.keys if key is None else key
    return game


def walk(game, direction):
    return game.step(plane.steer(np.array([direction]), 1.0))


def test_a_ray_reports_the_nearest_thing_as_unitys_sensor_does():
    """The first ray leaves the first room's middle at 15 degrees, through the doorway 4 to the right."""
    place, along = keydoor.ROOMS[:1], np.cos(np.radians(15))
    rays = keydoor.cast_rays(place, FAR, FAR).reshape(12, 5)
    assert rays[6] == pytest.approx([1, 0, 0, 0, 3.5 / along / 12])  # the opposite one meets the outer wall
    assert rays[0] == pytest.approx([1, 0, 0, 0, 11.5 / along / 12])
    key, door = place + 3 * keydoor.RAYS[0], place + 6 * keydoor.RAYS[0]
    assert keydoor.cast_rays(place, key, door)[0, :5] == pytest.approx([0, 1, 0, 0, (3 - 0.8 / along) / 12])
    assert keydoor.cast_rays(place, FAR, door)[0, :5] == pytest.approx([0, 0, 1, 0, (6 - 0.8 / along) / 12])
    assert keydoor.cast_rays(place - 2 - 1.5j, FAR, FAR)[0, :5] == pytest.approx([0, 0, 0, 1, 1])


def test_an_agent_slides_along_a_wall_and_never_crosses_one():
    game = game_at(keydoor.ROOMS[0] + 3j)
    walk(game, 1 + 1j)
    assert game.places[0] == pytest.approx(keydoor.ROOMS[0] + 3j + 0.5**0.5)


def test_only_the_door_pays_and_only_with_the_key():
    game = game_at(0)
    game.places[:] = game.doors
    assert walk(game, 0).ended is None

    game = game_at(keydoor.ROOMS[3], key=keydoor.ROOMS[3] + 2)
    tick = walk(game, 1)
    assert (tick.deciding.rewards[0], tick.deciding.observations[1][0, 2]) == (0, 1)
    game.places[:] = game.doors
    ended = walk(game, 0).ended
    assert (ended.rewards[0], ended.interrupted[0], game.has_key[0]) == (1, False, False)


def test_the_scripted_player_always_wins_and_chance_never_does():
    game = KeyDoor(100, 0)
    assert play_game("scripted", game, episodes=100).mean == 1
    assert play_game(RandomPolicy(0), KeyDoor(50, 0), episodes=50).mean == 0
