import numpy as np
import pytest

from dojo_sims.arcade import Arcade, rules, screen
from dojo_sims.arcade.game import MOVE_LEFT, MOVE_RIGHT, STAY
from dojo_sims.arcade.rules import UNIT, Cabinets
from dojo_sims.game import Actions


def moves(*chosen):
    return Actions(np.zeros((len(chosen), 0), dtype=np.float32), np.array(chosen)[:, None])


def game_with_ball(x, y, drift=0, fall=rules.BALL_FALL, **parameters):
    game = Arcade(1, seed=0)
    game.parameters = {name: lambda count, v=value: np.full(count, v) for name, value in parameters.items()}
    game.reset()
    cabinets = game.cabinets
    cabinets.ball_x[:], cabinets.ball_y[:] = x * UNIT, y * UNIT
    cabinets.drift[:], cabinets.fall[:], cabinets.serve_wait[:] = drift, fall, 0
    return game


def mean_score(random_share, decisions):
    game, random = Arcade(32, seed=1), np.random.default_rng(2)
    game.reset()
    for _ in range(decisions):
        scripted = game.scripted_actions().discrete[:, 0]
        game.step(moves(*np.where(random.random(32) < random_share, random.integers(3, size=32), scripted)))
    return np.mean([score for name, score in game.stats if name == "Arcade/Score"])


def test_an_action_moves_the_paddle_for_four_frames_and_the_border_stops_it():
    game = game_with_ball(40, 36)
    game.step(moves(MOVE_RIGHT))
    assert game.cabinets.paddle_x[0] == (34 + 6) * UNIT
    game.cabinets.paddle_x[:] = 5 * UNIT
    game.step(moves(MOVE_LEFT))
    assert game.cabinets.paddle_x[0] == 2 * UNIT


@pytest.mark.parametrize(("row", "points"), [(0, 2), (1, 2), (2, 1), (3, 1)])
def test_a_brick_pays_its_rows_points_and_sends_the_ball_back(row, points):
    game = game_with_ball(25, 21 + 4 * row, fall=-rules.BALL_FALL)
    game.cabinets.bricks[0, row + 1 :] = False
    assert game.step(moves(STAY)).deciding.rewards[0] == points
    assert np.argwhere(~game.cabinets.bricks[0, : row + 1]).tolist() == [[row, 2]]
    assert game.cabinets.fall[0] > 0


@pytest.mark.parametrize(("x", "drift"), [(31, -9), (39, -3), (41, 3), (49, 9)])
def test_the_part_of_the_paddle_that_is_hit_aims_the_ball(x, drift):
    game = game_with_ball(x, 72)
    game.step(moves(STAY))
    assert game.cabinets.fall[0] < 0
    assert abs(game.cabinets.drift[0] - drift) <= 1


@pytest.mark.parametrize("x", [30, 50])
def test_a_missed_ball_costs_a_life_but_not_the_episode(x):
    game = game_with_ball(x, 75)
    assert game.step(moves(STAY)).ended is None
    assert game.cabinets.lives[0] == 2


def test_a_lost_life_can_end_the_episode_while_the_game_goes_on():
    game = game_with_ball(5, 78, life_ends_episode=1)
    game.cabinets.score[:] = 7
    tick = game.step(moves(STAY))
    assert tick.ended.interrupted.tolist() == [False]
    assert (game.cabinets.lives[0], game.cabinets.score[0], game.stats) == (2, 7, [])
    final, first = tick.ended.observations[0][0], tick.deciding.observations[0][0]
    assert final[2].any()
    assert not first[:3].any()
    np.testing.assert_array_equal(first[3], final[3])


def test_the_last_life_ends_the_game_and_reports_its_score():
    game = game_with_ball(5, 78)
    game.cabinets.lives[:], game.cabinets.score[:] = 1, 7
    assert game.step(moves(STAY)).ended.interrupted.tolist() == [False]
    assert game.stats == [("Arcade/Score", 7)]
    assert (game.cabinets.lives[0], game.cabinets.score[0]) == (3, 0)


def test_the_last_brick_wins_and_its_reward_goes_to_the_ending():
    game = game_with_ball(25, 33, fall=-rules.BALL_FALL)
    game.cabinets.score[:] = 47
    tick = game.step(moves(STAY))
    assert (tick.ended.rewards[0], tick.ended.interrupted[0], tick.deciding.rewards[0]) == (1, False, 0)


def test_the_time_limit_interrupts():
    game = game_with_ball(40, 40)
    game.cabinets.frames[:] = rules.TIME_LIMIT_FRAMES - 5
    assert game.step(moves(STAY)).ended is None
    assert game.step(moves(STAY)).ended.interrupted.tolist() == [True]


def test_games_start_after_one_to_thirty_no_ops():
    cabinets = Cabinets(np.arange(1, 1001))
    cabinets.start(np.arange(1000))
    assert set(cabinets.frames) == set(range(1, 31))
    assert set(cabinets.frames + cabinets.serve_wait) == {rules.FIRST_SERVE_FRAMES}


def test_luminance_weighs_the_channels():
    colours = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)], dtype=np.uint8)
    assert screen.luminance(colours).tolist() == [76, 150, 29, 255]


def test_the_fast_grey_screen_is_the_luminance_of_the_maximum_of_two_colour_frames():
    game = Arcade(4, seed=3)
    game.reset()
    cabinets, random = game.cabinets, np.random.default_rng(0)
    for _ in range(500):
        before = cabinets.frame(game.agents)
        cabinets.advance(np.append(game.scripted_actions().discrete[:3, 0], random.integers(3)))
        after = cabinets.frame(game.agents)
        expected = screen.luminance(np.maximum(screen.in_colour(before), screen.in_colour(after)))
        np.testing.assert_array_equal(screen.GREY.paint(before, after), expected)
        cabinets.start(cabinets.over().nonzero()[0])


def test_screens_stack_oldest_first_and_a_forced_reset_keeps_them():
    game = Arcade(1, seed=0)
    stacks = [game.reset().deciding.observations[0][0]]
    assert not stacks[0][:3].any()
    np.testing.assert_array_equal(stacks[0][3], screen.luminance(game.render(0)))
    stacks += [game.step(moves(MOVE_LEFT)).deciding.observations[0][0] for _ in range(2)]
    after_reset = game.reset().deciding.observations[0][0]
    np.testing.assert_array_equal(after_reset[:3], [stack[3] for stack in stacks])


def test_following_the_ball_is_far_better_than_chance():
    assert mean_score(random_share=1, decisions=200) < 2
    assert mean_score(random_share=0.05, decisions=500) > 38
