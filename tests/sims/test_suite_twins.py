"""The benchmark's twins of Unity's examples."""

import numpy as np
import pytest

from benchmarks.suite.ball_hard import BallHard
from benchmarks.suite.basic import Basic
from benchmarks.suite.bouncer import Bouncer
from benchmarks.suite.food_collector import FoodCollector
from benchmarks.suite.games import score
from benchmarks.suite.hallway import Hallway
from benchmarks.suite.match3 import SWAPS, Match3, lined_up, matching_swaps
from benchmarks.suite.penguin import Penguin
from benchmarks.suite.push_block import PushBlock
from benchmarks.suite.rays import Rays, Stack, to_boxes, to_discs, to_rounded_boxes, to_segments, to_walls
from benchmarks.suite.reacher import Reacher
from benchmarks.suite.tennis import Court, Tennis
from benchmarks.suite.vector_grid import VectorGrid
from benchmarks.suite.wall_jump import Area, WallJump
from dojo_sims.game import Actions

# The sensors' sizes, the continuous actions, the branches, and the score that Unity publishes.
# That of Penguin is ours: nearly all of its eight rewards.
PUBLISHED = {
    PushBlock: ([105, 105], 0, (7,), 4.5),
    FoodCollector: ([49, 4], 3, (2,), 10),
    Reacher: ([33], 4, (), 30),
    WallJump: ([210, 210, 24], 0, (3, 3, 3, 2), 0.8),
    BallHard: ([45], 2, (), 100),
    Bouncer: ([18], 3, (), 10),
    Hallway: ([105, 3], 0, (5,), 0.7),
    Tennis: ([24], 2, (), 2.5),
    Penguin: ([25, 8], 0, (2, 3), 7),
}
each_twin = pytest.mark.parametrize("twin", PUBLISHED)


def places(*values):
    return np.array(values, np.complex64)


def test_rays_read_ahead_then_right_then_left():
    rays = Rays(per_side=1, degrees=90, length=10, tags=3)
    directions = rays.aim(places(1j))
    distances = [
        to_discs(places([5j + 0.6]), 1, directions),
        to_boxes(places([3]), 1 + 1j, directions),
        to_walls(places(0), 20 + 8j, directions),
    ]
    reading = rays.read(np.concatenate(distances))
    assert reading.dtype == np.float32
    assert reading[0] == pytest.approx([1, 0, 0, 0, 0.42, 0, 1, 0, 0, 0.2, 0, 0, 0, 1, 1])


def test_a_ray_misses_what_it_starts_in_and_what_lies_behind():
    offsets, ahead = places([0.5], [-3]), places([1])
    assert np.isinf(to_discs(offsets, 1, ahead)).all()
    assert np.isinf(to_boxes(offsets, 1 + 1j, ahead)).all()


def test_a_stack_forgets_an_episode_and_leaves_its_results_alone():
    stack = Stack(agents=2, size=1, depth=3)
    stack.push(np.float32([[1], [2]]))
    before = stack.push(np.float32([[3], [4]]))
    assert stack.restart(np.array([1]), np.float32([[5]])).tolist() == [[0, 1, 3], [0, 0, 5]]
    assert before.tolist() == [[0, 1, 3], [0, 2, 4]]


def test_a_sphere_cast_rounds_the_corners_of_a_box():
    distances = to_rounded_boxes(
        places([5], [5 + 1.3j], [5 + 1.6j], [-5]), places([1 + 1j]), 0.5, places([1])
    )
    assert distances.ravel() == pytest.approx([3.5, 3.6, np.inf, np.inf])


def test_a_ray_meets_a_thin_wall_between_its_ends():
    starts, spans = places([3 - 1j], [3 + 1j], [-3 - 1j], [1j]), places([2 + 2j], [2j], [2j], [5])
    assert to_segments(starts, spans, places([1])).ravel() == pytest.approx([4, np.inf, np.inf, np.inf])


def started(twin, agents=1):
    game = twin(agents, seed=0)
    game.reset()
    return game


def act(continuous=((),), discrete=((),)):
    return Actions(np.array(continuous, np.float32), np.array(discrete, int))


def random_actions(game, count, random):
    spec = game.spec
    return act(
        random.uniform(-1, 1, (count, spec.continuous_size)),
        random.integers(spec.branches or 1, size=(count, len(spec.branches))),
    )


def first_episodes_score(twin, scripted):
    game, random = twin(20, seed=1), np.random.default_rng(0)
    tick, scores, playing = game.reset(), np.zeros(20), np.ones(20, bool)
    while playing.any():
        tick = game.step(
            game.scripted_actions() if scripted else random_actions(game, len(tick.deciding.agents), random)
        )
        if ended := tick.ended:
            scores[ended.agents] += ended.rewards * playing[ended.agents]
            playing[ended.agents] = False
        scores[tick.deciding.agents] += tick.deciding.rewards * playing[tick.deciding.agents]
    return scores.mean()


@each_twin
@pytest.mark.parametrize("agents", [1, 7, 1000])
def test_a_twin_has_its_models_spec_and_repeats_itself_from_a_seed(twin, agents):
    agents += agents % 2 if twin is Tennis else 0
    sizes, continuous_size, branches, _ = PUBLISHED[twin]
    assert [sensor.size for sensor in twin.spec.sensors] == sizes
    assert (twin.spec.continuous_size, twin.spec.branches) == (continuous_size, branches)
    game, plays = twin(agents, seed=0), []
    for _ in range(2):
        game.reseed(5)
        ticks, random = [game.reset()], np.random.default_rng(0)
        for _ in range(8):
            ticks.append(game.step(random_actions(game, len(ticks[-1].deciding.agents), random)))
        for deciding, _ in ticks:
            assert [each.shape for each in deciding.observations] == [
                (len(deciding.agents), size) for size in sizes
            ]
            assert all(each.dtype == np.float32 for each in (*deciding.observations, deciding.rewards))
        plays.append(np.vstack([np.hstack(deciding.observations) for deciding, _ in ticks]))
    assert np.isfinite(plays[0]).all()
    assert np.array_equal(*plays)


@each_twin
def test_a_script_reaches_the_published_score_and_random_play_does_not(twin):
    published = PUBLISHED[twin][3]
    assert first_episodes_score(twin, scripted=True) > 0.9 * published
    assert first_episodes_score(twin, scripted=False) < 0.3 * published


def test_push_block_pays_for_the_block_at_the_strip_and_charges_for_time():
    game = started(PushBlock)
    game.places[:, 0] = -3j, -6.5j
    assert game.step(act(discrete=[[0]])).deciding.rewards == pytest.approx([-0.001])
    ended = next(tick.ended for _ in range(5) if (tick := game.step(act(discrete=[[1]]))).ended)
    assert ended.rewards == pytest.approx([4.999])
    assert not ended.interrupted[0]


def test_max_step_interrupts():
    game = started(PushBlock)
    game.age[:] = 998
    assert game.step(act(discrete=[[0]])).ended is None
    assert game.step(act(discrete=[[0]])).ended.interrupted.tolist() == [True]


@pytest.mark.parametrize(("piece", "reward"), [(0, 1), (25, -1)])
def test_food_pays_once_and_comes_back_elsewhere(piece, reward):
    game = started(FoodCollector)
    game.places[:], game.headings[:], game.food[:] = 0, 1, 40j
    game.food[piece] = 1.8
    assert [game.step(act([[1, 0, 0]], [[0]])).deciding.rewards[0] for _ in range(2)] == [reward, 0]


@pytest.mark.parametrize(("food", "frozen_decisions"), [(40j, 40), (5, 0)])
def test_a_laser_freezes_a_rival_for_four_seconds_unless_food_is_in_the_way(food, frozen_decisions):
    game = started(FoodCollector, agents=2)
    game.places[:], game.headings[:], game.food[:] = (0, 20), 1, food
    ticks = [game.step(act(np.zeros((2, 3)), [[step == 0], [0]])) for step in range(45)]
    assert sum(tick.deciding.observations[1][:, 2] for tick in ticks).tolist() == [0, frozen_decisions]


def test_reacher_swings_as_in_unitys_recording():
    game = started(Reacher)
    for torques in [0.9, -0.65, 1, -0.17], [0.79, -0.3, 0.8, -0.05], [0.83, 0.49, 0.85, 0.05]:
        forearm = game.step(act([torques])).deciding.observations[0][0, 13:26]
    recorded = [-0.19, -9.89, -0.36, 0.99, 0.02, 0.01, -0.12, 1.71, -0.09, -0.04, -0.5, 1.73, -5.26]
    assert forearm == pytest.approx(recorded, abs=0.05)


def test_reacher_pays_for_each_tick_in_the_goal():
    game = started(Reacher, agents=2)
    game.angles[0], game.angles[2] = -0.8, -2.0  # which puts the hand near (0, 0.8, 7)
    game.goal_degrees[:], game.goal_speeds[:] = (0, 180), 0
    game._pose()
    assert game.step(act(np.zeros((2, 4)))).deciding.rewards == pytest.approx([0.04, 0])


def wall_jump_outcome(area, action):
    game = started(WallJump)
    game.areas = [area]
    for _ in range(30):
        if ended := game.step(act(discrete=[action])).ended:
            return ended.rewards[0]
    return None


@pytest.mark.parametrize(
    ("wall_top", "block", "crosses"),
    [(1.55, -8 - 5j, True), (3.55, -8 - 5j, False), (3.55, 6.4 - 0.3j, True)],
)
def test_only_the_big_wall_needs_the_block(wall_top, block, crosses):
    area = Area(6.4 - 4j, 1j, block, wall_top)
    wall_jump_outcome(area, [1, 0, 0, 1])
    assert (area.place.imag > 3) == crosses


def test_wall_jump_pays_at_the_goal_and_charges_for_time_and_for_losing_cube_or_block():
    assert wall_jump_outcome(Area(6.4 - 4j, 1j, -8 - 5j, wall_top=-0.45), [1, 0, 0, 0]) == 1
    assert started(WallJump).step(act(discrete=[[0] * 4])).deciding.rewards == pytest.approx([-0.0025])
    assert wall_jump_outcome(Area(-8j, -1j, 5 - 3j), [1, 0, 0, 0]) == -1
    assert wall_jump_outcome(Area(-8j, 1j, 5 - 3j, block_velocity=20), [0] * 4) == -1


def test_ball_hard_ends_on_the_old_stack_and_begins_a_new_one():
    game = BallHard(1, seed=0)
    tick = game.reset()
    while not tick.ended:
        before, tick = tick.deciding.observations[0], game.step(act([[1, 1]]))
    assert tick.ended.rewards.tolist() == [-1]
    assert np.array_equal(tick.ended.observations[0][:, :40], before[:, 5:])
    assert np.flatnonzero(tick.deciding.observations[0]).tolist() == [40, 41, 42, 43, 44]


def test_bouncer_pays_for_a_catch_less_effort_and_charges_for_leaving():
    game = started(Bouncer)
    game.places[0], game.targets[0] = (8, 1, 0), (13, 3, 0)
    deciding = game.step(act([[1, -1, 0]])).deciding
    assert deciding.rewards == pytest.approx([1 - 0.1 / 3])
    assert deciding.observations[0][0, 12:15] == pytest.approx([18, 1.004, 0])  # after 50 ticks
    assert game.step(act([[1, 0, 0]])).ended.rewards == pytest.approx([-1 - 0.05 / 3])


def test_bouncers_decide_as_they_land_and_end_at_the_twentieth_landing():
    game = started(Bouncer, agents=2)
    assert game.step(act([[0, 1, 0], [0, -1, 0]])).deciding.agents.tolist() == [1]
    game = started(Bouncer)
    assert [game.step(act([[0, 0, 0]])).ended is not None for _ in range(19)] == [False] * 18 + [True]


def in_hallway(place, symbol):
    """Facing up the hall, with the board in its middle and O's pad on the right."""
    game = started(Hallway)
    game.places[0], game.headings[0], game.symbols[0] = place, 1j, symbol
    game.boxes[:, 0] = 7 + 22.52j, -7 + 22.52j, 0
    return game


@pytest.mark.parametrize("symbol", [0, 1])
def test_the_hallways_board_shows_its_symbol_and_is_solid(symbol):
    game = in_hallway(-7j, symbol)
    assert game.sense()[0][0, :7] == pytest.approx([0, 0, 1 - symbol, symbol, 0, 0, 0.5])
    for _ in range(10):
        tick = game.step(act(discrete=[[1]]))
    assert game.places[0] == pytest.approx(-1.01j)
    assert tick.deciding.rewards == pytest.approx([-6 / 3000])


@pytest.mark.parametrize(("symbol", "reward"), [(0, 1), (1, -0.1)])
def test_a_hallways_pad_pays_only_for_the_boards_symbol(symbol, reward):
    ended = in_hallway(7 + 19.5j, symbol).step(act(discrete=[[1]])).ended
    assert ended.rewards == pytest.approx([reward])
    assert not ended.interrupted.any()


@pytest.mark.parametrize(
    ("action", "cells", "total"), [(1, [9, 8, 10], 0.07), (2, [*range(11, 17), 10], 0.93)]
)
def test_basic_pays_little_on_the_left_and_the_published_score_on_the_right(action, cells, total):
    game = started(Basic)
    ticks = [game.step(act(discrete=[[action]])) for _ in cells]
    assert [tick.deciding.observations[0].argmax() for tick in ticks] == cells
    assert sum(tick.deciding.rewards[0] for tick in ticks) + ticks[-1].ended.rewards[0] == pytest.approx(
        total
    )


def test_the_grid_has_a_goal_a_pit_and_walls():
    assert all(len(set(cells)) == 3 for cells in started(VectorGrid, 200).cells)
    game = started(VectorGrid, 3)
    game.cells[:] = 4, 9, 3  # the agent is at (0, 4), the goal at (1, 4) and the pit at (0, 3)
    tick = game.step(act(discrete=[[3], [1], [0]]))
    assert (tick.ended.agents.tolist(), tick.ended.rewards.tolist()) == ([0, 1], [1, -1])
    assert tick.deciding.rewards[2] == pytest.approx(-0.01)
    assert 6 * tick.deciding.observations[0][2] == pytest.approx([0, 4, 1, 4, 0, 3])


def test_match3_allows_just_the_swaps_that_line_three_up():
    game = Match3(20, seed=0)
    masks = game.reset().deciding.masks
    assert masks.shape == (20, 127)
    assert not lined_up(game.pieces.reshape(9, 8, -1)).any()
    for swap, cells in enumerate(SWAPS):
        pieces = game.pieces.copy()
        pieces[cells] = pieces[cells[::-1]]
        assert np.array_equal(lined_up(pieces.reshape(9, 8, -1)).any(axis=(0, 1)), masks[:, swap])


def test_match3_pays_by_special_type_and_drops_the_pieces_above(monkeypatch):
    game = started(Match3)
    board = game.pieces.reshape(9, 8)
    board[:] = 4 * ((np.arange(9)[:, None] + np.arange(8)) % 4)
    board[0, [0, 1, 3]] = 20, 21, 22  # the last colour, as each of the special types
    board[5, [4, 5, 7]] = 16  # so that a swap is left
    above, game.masks = board[1:, :3].copy(), matching_swaps(game.pieces)
    monkeypatch.setattr(game, "_draw", lambda count: np.uint8([16, 20, 16][:count]))
    deciding = game.step(act(discrete=[[2]])).deciding
    assert deciding.rewards == pytest.approx([0.06])
    assert board[:, :3].tolist() == [*above.tolist(), [16, 20, 16]]
    assert [each[0, :6].tolist() for each in deciding.observations] == [
        [0, 1, 0, 0, 0, 0],
        [1, 0, 0, 1, 0, 0],
    ]


def test_random_swaps_score_what_unity_publishes_for_them():
    assert score("match3", None) == pytest.approx(34.2, abs=0.4)


def test_tennis_pays_the_hitter_over_the_net_and_charges_for_a_fault():
    def court(ball, velocity):
        return Court(ball, [-10 - 1.85j] * 2, [0j] * 2, velocity, last_hitter=0)

    still = [[0, 0]] * 2
    assert court(3j, 9).play(still) == ([0.1, 0], False)
    assert court(-1 - 1j, 9).play(still) == ([-0.01, 0], True)  # the net
    assert court(5 - 2.5j, -9j).play(still) == ([0, -0.01], True)  # the other's floor
    served = court(-10 - 0.5j, -9j)
    assert served.play(still) == ([0, 0], False)
    assert served.ball_velocity.real > 5
    assert served.ball_velocity.imag > 0


def test_a_penguin_carries_one_fish_at_a_time_to_its_baby():
    game, rest = started(Penguin), act(discrete=[[0, 0]])
    game.place[:], game.baby[:], game.fish[:], game.fish_strides[:] = -5j, 5j, -5j, 0.05
    assert [game.step(rest).deciding.rewards[0] for _ in range(2)] == pytest.approx([0.999, -0.001])
    assert game.swimming.sum() == 3
    game.place[:], game.swimming[:] = 5j, False
    assert game.step(rest).ended.rewards == pytest.approx([0.999])
