import copy

import numpy as np
import pytest

from dojo_sims.ball import Ball
from dojo_sims.game import Actions

X, HEIGHT, Z, SPEED_X, SPEED_Y, SPEED_Z = range(2, 8)


def turn(*rows):
    return Actions(np.float32(rows), np.zeros((len(rows), 0), dtype=int))


def centred(tilt_degrees=(0, 0), **parameters):
    game = Ball(1, seed=0)
    game.parameters = {name: lambda count, v=value: np.full(count, v) for name, value in parameters.items()}
    game.reset()
    game.tilt[:, 0], game.position[:] = np.radians(tilt_degrees), 0
    return game


def wait(game, decisions):
    return [game.step(turn((0, 0))) for _ in range(decisions)][-1]


def seen(tick):
    return tick.deciding.observations[0][0]


def episode_rewards(game, policy, decisions):
    game.reset()
    totals, finished = np.zeros(len(game.agents)), []
    for _ in range(decisions):
        tick = game.step(policy())
        totals += tick.deciding.rewards
        if tick.ended:
            done = tick.ended.agents
            finished += (totals[done] - tick.deciding.rewards[done] + tick.ended.rewards).tolist()
            totals[done] = 0
    return finished


def test_starts_are_those_of_unitys_scene():
    [start] = Ball(2000, seed=0).reset().deciding.observations
    reach = [np.sin(np.radians(5))] * 2 + [1.5, 4, 1.5, 0, 0, 0]
    assert start.dtype == np.float32
    assert start.max(axis=0) == pytest.approx(reach, rel=0.01)
    assert -start.min(axis=0)[[0, 1, X, Z]] == pytest.approx(np.take(reach, [0, 1, X, Z]), rel=0.01)


def test_the_ball_falls_freely_then_rests_on_the_cube():
    game = centred(gravity=10)
    assert seen(wait(game, 4))[[HEIGHT, SPEED_Y]] == pytest.approx([4 - 10 * 0.4**2 / 2, -4])
    assert seen(wait(game, 1)).tolist() == [0, 0, 0, 3, 0, 0, 0, 0]


def test_a_bigger_ball_rests_higher():
    assert seen(wait(centred(scale=3), 10))[HEIGHT] == 4


@pytest.mark.parametrize(("tilt", "speed", "sign"), [((6, 0), SPEED_X, -1), ((0, 6), SPEED_Z, 1)])
def test_it_rolls_downhill_as_a_solid_ball_does(tilt, speed, sign):
    # The landing keeps the speed gained along the slope, so it is as if it had rolled for the whole second.
    along_slope = 5 / 7 * 9.81 * np.sin(np.radians(6))
    observation = seen(wait(centred(tilt), 10))
    assert observation[speed] == pytest.approx(sign * along_slope * np.cos(np.radians(6)), rel=1e-5)
    assert observation[SPEED_Y] == pytest.approx(-along_slope * np.sin(np.radians(6)), rel=1e-5)


def test_actions_are_clamped_and_the_tilt_is_limited():
    game = centred()
    assert seen(game.step(turn((9, 0))))[:2] == pytest.approx([np.sin(np.radians(5)), 0])
    assert seen([game.step(turn((1, 0))) for _ in range(3)][-1])[0] == pytest.approx(0.25)


@pytest.mark.parametrize(("start", "ticks_left"), [(2.99, 4), (2.95, 2), (2.91, 0)])
def test_after_a_drop_the_next_episode_plays_out_the_period_without_actions(start, ticks_left):
    game = centred(gravity=10)
    wait(game, 5)
    game.position[0], game.velocity[0] = start, 1
    tick = game.step(turn((0, 0)))
    assert (tick.ended.rewards.tolist(), tick.ended.interrupted.tolist()) == ([-1], [False])
    assert tick.ended.observations[0][0, X] == pytest.approx(3.01)
    assert seen(tick)[SPEED_Y] == pytest.approx(-10 * 0.02 * ticks_left)
    assert tick.deciding.rewards == pytest.approx([0.1 if ticks_left else 0])
    assert game.stats == [("3DBall/Dropped", 1)]


def test_random_play_scores_about_one_and_the_scripted_player_a_hundred():
    game, random = Ball(64, seed=0), np.random.default_rng(0)
    by_chance = episode_rewards(game, lambda: turn(*random.uniform(-1, 1, (64, 2))), 300)
    assert 0.8 < np.mean(by_chance) < 1.3
    assert episode_rewards(game, game.scripted_actions, 1000) == pytest.approx([100] * 64)


def test_agents_in_a_batch_play_as_they_would_alone():
    batch, random = Ball(7, seed=0), np.random.default_rng(0)
    batch.reset()
    for _ in range(100):
        alone = Ball(1, seed=0)
        for name in ("tilt", "position", "velocity", "age", "landed", "radius", "gravity"):
            setattr(alone, name, getattr(batch, name)[..., [3]])
        actions = random.uniform(-1, 1, (7, 2))
        together, single = batch.step(turn(*actions)), alone.step(turn(actions[3]))
        assert bool(single.ended) == bool(together.ended and 3 in together.ended.agents)
        ours, theirs = (
            (together.ended, single.ended) if single.ended else (together.deciding, single.deciding)
        )
        assert ours.observations[0][ours.agents == 3] == pytest.approx(theirs.observations[0], abs=1e-5)


def test_a_report_is_never_written_to_again():
    game = Ball(4, seed=0)
    game.reset()
    pairs = [(tick := game.step(turn(*[(1, 1)] * 4)), copy.deepcopy(tick)) for _ in range(30)]
    np.testing.assert_equal(*zip(*pairs, strict=True))


def test_the_picture_shows_the_ball_on_the_side_it_rolls_to():
    game = centred((-8, 0))
    wait(game, 15)
    columns = (game.render(0)[:, :160] == (240, 140, 48)).all(axis=2).nonzero()[1]
    assert columns.min() > 80
