import numpy as np
import pytest

from dojo_sims.catalog import make_game
from dojo_sims.game import Actions, GameError

STAY, RIGHT, LEFT = (0, 0), (1, 0), (2, 0)


def moves(*each):
    return Actions(np.zeros((len(each), 0), np.float32), np.array(each))


def play(name, scripted_teams, steps):
    """The game and all its endings, with random play for the other teams."""
    game, random, endings = make_game(name, 240), np.random.default_rng(0), []
    tick = game.reset()
    for _ in range(steps):
        script = game.scripted_actions()
        scripted = np.isin(game.teams[tick.deciding.agents], scripted_teams)[:, None]
        discrete = np.where(scripted, script.discrete, random.integers(3, size=script.discrete.shape))
        tick = game.step(script._replace(discrete=discrete))
        endings += [tick.ended] * (tick.ended is not None)
    return game, endings


def test_in_escape_the_one_who_opens_the_door_is_gone_before_the_group_is_paid():
    game = make_game("escape", 3)
    game.reset()
    game.places[0], game.trap[0], game.door[0] = (-0.4, 0, 1), -0.85, 1
    assert game.step(moves(STAY, STAY, STAY)).ended is None  # at the door, which is shut

    deciding, ended = game.step(moves(LEFT, STAY, STAY))
    assert (ended.agents.tolist(), ended.group_rewards.tolist(), ended.interrupted.tolist()) == (
        [0],
        [0],
        [0],
    )
    assert deciding.agents.tolist() == [1, 2]
    assert deciding.observations[0][0].tolist() == pytest.approx([0, 0, -0.85, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1])

    deciding, ended = game.step(moves(STAY, STAY))
    assert (ended.agents.tolist(), ended.group_rewards.tolist()) == ([1, 2], [1, 1])
    assert (deciding.groups.tolist(), game.stats) == ([1, 1, 1], [("Escape/Won", 1)])


def test_escape_is_cut_off_after_15_steps():
    game = make_game("escape", 3)
    game.reset()
    *early, last = [game.step(moves(STAY, STAY, STAY)).ended for _ in range(15)]
    assert (early, last.interrupted.tolist(), last.group_rewards.any()) == ([None] * 14, [True] * 3, False)


@pytest.mark.parametrize(("teams", "low", "high"), [([0], 0.99, 1), ([], 0.05, 0.25)])
def test_escape_is_won_by_its_script_and_seldom_by_chance(teams, low, high):
    assert low <= np.mean([won for _, won in play("escape", teams, 100)[0].stats]) <= high


@pytest.mark.parametrize(("team", "paid"), [(0, [0.99, 0.99, -1, -1]), (1, [-1, -1, 0.99, 0.99])])
def test_either_team_scores_by_kicking_to_its_right(team, paid):
    game, forward = make_game("soccer", 4), 1 - 2 * team
    game.reset()
    game.players[0], game.ball[0] = 0, forward * 0.65
    game.players[0, 2 * team] = forward * 0.45
    assert game.step(moves(*[RIGHT] * 4)).ended is None
    ended = game.step(moves(*[STAY] * 4)).ended
    assert (ended.group_rewards.tolist(), ended.groups.tolist()) == (pytest.approx(paid), [1, 1, 2, 2])
    assert not ended.interrupted.any()


def test_a_ball_beside_the_goal_bounces_back():
    game = make_game("soccer", 4)
    game.reset()
    game.ball[0], game.velocity[0] = 0.85 + 0.4j, 0.1
    assert game.step(moves(*[STAY] * 4)).ended is None
    assert (game.ball[0], game.velocity[0]) == pytest.approx((0.86 + 0.4j, -0.09))


def test_both_teams_see_a_mirrored_pitch_alike():
    game = make_game("soccer", 4)
    game.reset()
    game.players[0, 2:], game.ball[0] = -game.players[0, :2], 0
    [seen] = game.step(moves(RIGHT, (2, 1), RIGHT, (2, 1))).deciding.observations
    assert seen[:2].tolist() == seen[2:].tolist()


@pytest.mark.parametrize("team", [0, 1])
def test_soccers_script_beats_chance_from_either_side(team):
    game, endings = play("soccer", [team], 150)
    paid = np.concatenate([ended.group_rewards[game.teams[ended.agents] == team] for ended in endings])
    assert np.mean(paid > 0) > 0.9


@pytest.mark.parametrize("name", ["escape", "soccer"])
def test_a_picture_shows_the_agents_own_game_and_odd_numbers_are_refused(name):
    game = make_game(name, 12)
    game.reset()
    assert np.array_equal(game.render(0), game.render(2))
    assert not np.array_equal(game.render(0), game.render(4))
    with pytest.raises(GameError, match="must be a multiple of"):
        make_game(name, 10)
