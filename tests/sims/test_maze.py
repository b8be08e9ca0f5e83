import numpy as np
import pytest

from dojo_sims import maze
from dojo_sims.game import Actions

UP, RIGHT, DOWN, LEFT = range(4)
SOLUTION = [RIGHT, DOWN, DOWN, RIGHT, RIGHT, DOWN]


def walk(game, *steps):
    """Each step is one action for all agents, or one for each."""
    shape = (len(game.agents), 1)
    rows = (np.broadcast_to(np.reshape(step, (-1, 1)), shape) for step in steps)
    return [game.step(Actions(np.zeros((len(row), 0), np.float32), row)) for row in rows]


def started(agents=1, **parameters):
    game = maze.Maze(agents, seed=0)
    game.parameters = {name: lambda count, v=value: np.full(count, v) for name, value in parameters.items()}
    game.reset()
    return game


def test_the_shortest_path_has_six_steps():
    path = maze.follow(maze.BEST_ACTIONS)
    assert path == [0, 1, 5, 9, 10, 11, 15]
    assert maze.BEST_ACTIONS[path[:-1]].tolist() == SOLUTION


def test_following_a_policy_that_goes_round_stops_at_the_repeat():
    assert maze.follow(np.full(16, DOWN)) == [0, 4, 8, 12, 12]


def test_every_door_opens_from_both_sides():
    for cell, action in zip(*maze.OPEN.nonzero(), strict=True):
        assert maze.NEXT_CELL[maze.NEXT_CELL[cell, action], (action + 2) % 4] == cell


def test_it_shows_the_cell_and_masks_the_walls():
    tick = walk(started(), RIGHT, DOWN)[-1]
    assert tick.deciding.observations[0].tolist() == [[float(cell == 5) for cell in range(16)]]
    assert tick.deciding.masks.tolist() == [[True, True, True, False]]


def test_the_goal_ends_one_agents_episode_and_starts_its_next():
    game = started(agents=2)
    *before, last = walk(game, *([UP, action] for action in SOLUTION))
    assert all(tick.ended is None for tick in before)
    assert (last.ended.agents.tolist(), last.ended.interrupted.tolist()) == ([1], [False])
    assert last.ended.observations[0].argmax() == 15
    assert last.ended.rewards == pytest.approx([0.99])
    assert last.deciding.rewards == pytest.approx([-0.01, 0])
    assert last.deciding.observations[0].argmax(axis=1).tolist() == [0, 0]
    assert game.stats == [("Maze/Steps to goal", 6)]


def test_the_textbook_reward_is_one_over_the_steps():
    ticks = walk(started(textbook_reward=1), DOWN, UP, *SOLUTION)
    assert not any(tick.deciding.rewards.any() for tick in ticks)
    assert ticks[-1].ended.rewards.tolist() == [1 / 8]


def test_the_thousandth_step_interrupts_unless_it_arrives():
    ticks = walk(started(agents=2), *[UP] * 994, *([UP, action] for action in SOLUTION))
    assert [tick.ended is not None for tick in ticks] == [False] * 999 + [True]
    assert ticks[-1].ended.interrupted.tolist() == [True, False]


def test_the_scripted_player_arrives_in_six_steps():
    game = started()
    assert [game.step(game.scripted_actions()).ended is not None for _ in range(6)] == [False] * 5 + [True]


def test_the_picture_follows_the_walker():
    game = started()
    before = game.render(0)
    walk(game, RIGHT)
    assert game.render(0)[27, 75].tolist() == before[27, 27].tolist() != before[27, 75].tolist()
