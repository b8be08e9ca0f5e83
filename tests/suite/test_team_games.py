"""The games of the benchmark for groups and self-play."""

import numpy as np
import pytest

import mlagents_dojo as dojo
from benchmarks.suite.twin import discrete
from benchmarks.teams.boards import ConnectFour, Noughts, move_results
from benchmarks.teams.exact import chance_of_loss, positions
from benchmarks.teams.push_together import CUBE, HALVES, STRIDE, PushTogether


def test_the_boards_have_their_known_numbers_of_lines():
    assert (len(Noughts.lines), len(ConnectFour.lines)) == (8, 69)


def test_every_opening_draws_and_only_the_centre_answers_a_corner():
    assert move_results(0, 0) == (0,) * 9
    assert move_results(0, 1) == (-2, -1, -1, -1, 0, -1, -1, -1, -1)


def test_the_tree_gives_the_losses_that_games_against_the_script_show():
    results = np.array([move_results(*position) for position in positions()])
    assert len(results) == 5478 - 958  # the known numbers of positions, and of those that end a game
    assert chance_of_loss(np.eye(9)[results.argmax(axis=1)]) == 0
    sim, free = "benchmarks.teams.boards:Noughts", results > -2
    tally = dojo.evaluate(scripted=True, opponent="random", sim=sim, agents=400, episodes=800, seed=0).tally
    assert chance_of_loss(free / free.sum(axis=1, keepdims=True)) == pytest.approx(tally.wins / 800, abs=0.04)


@pytest.mark.parametrize(("game", "most_losses"), [("Noughts", 0), ("ConnectFour", 10)])
def test_the_script_beats_random_play(game, most_losses):
    sim = f"benchmarks.teams.boards:{game}"
    tally = dojo.evaluate(scripted=True, opponent="random", sim=sim, agents=100, episodes=100, seed=0).tally
    assert tally.wins > 70
    assert tally.losses <= most_losses


def test_a_full_column_is_masked_and_four_in_a_row_end_the_game_for_both():
    game = ConnectFour(2, 0)
    game.reset()
    ticks = [game.step(discrete(np.array([column]))) for column in (0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 3)]
    assert ticks[5].deciding.masks.tolist() == [[False] + [True] * 6]
    assert [tick.deciding.agents.item() for tick in ticks] == [1, 0] * 5 + [0]
    assert all(tick.ended is None for tick in ticks[:-1])
    assert ticks[-1].ended.rewards.tolist() == [1, -1]


@pytest.mark.parametrize("pushers", [1, 2, 3])
@pytest.mark.parametrize(("block", "needs"), [(0, 1), (2, 2), (4, 3)])
def test_a_block_moves_only_for_enough_cubes(block, needs, pushers):
    game = PushTogether(3, 0)
    game.reset()
    game.left[:] = np.arange(6) == block
    game.blocks[0, block], game.cubes[:], game.headings[:] = 0, 1j * (HALVES[block] + CUBE), -1j
    game.step(discrete(np.arange(3) < pushers))
    assert game.blocks[0, block] == pytest.approx(-1j * STRIDE * (pushers >= needs))


def test_the_script_clears_the_court_for_nearly_twelve():
    game, earned = PushTogether(3, 0), 0.0
    tick = game.reset()
    while tick.ended is None:
        earned += tick.deciding.group_rewards[0]
        tick = game.step(game.scripted_actions())
    assert 11.7 < earned + tick.ended.group_rewards[0] < 12
