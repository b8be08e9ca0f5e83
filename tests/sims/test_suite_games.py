"""The benchmark's games as users write them. Scripted players see only what a trainer sees."""

import numpy as np
import pytest

from benchmarks.suite.battleship import HIT, Battleship
from benchmarks.suite.blocks import Blocks
from benchmarks.suite.courier import Courier
from benchmarks.suite.crossing import Crossing
from benchmarks.suite.golf import Golf
from benchmarks.suite.jumper import Jumper
from benchmarks.suite.kart import FORWARDS, GATES, Kart
from benchmarks.suite.knight import Knight
from benchmarks.suite.lander import Lander
from benchmarks.suite.mines import Mines
from benchmarks.suite.parking import Parking
from benchmarks.suite.pellets import Pellets
from benchmarks.suite.pong import Pong
from benchmarks.suite.roller import Roller
from benchmarks.suite.shooter import Shooter
from benchmarks.suite.snake import Snake
from benchmarks.suite.tiles import Tiles
from dojo_sims.game import Actions


def acting(continuous=(), discrete=()):
    """Actions from their columns."""
    rows = np.size([*continuous, *discrete][0])
    return Actions(
        np.array(continuous, np.float32).reshape(-1, rows).T, np.array(discrete, int).reshape(-1, rows).T
    )


def started(kind, agents=1, **state):
    game = kind(agents, seed=0)
    game.reset()
    for name, value in state.items():
        getattr(game, name)[:] = value
    return game


def random_player(spec):
    random = np.random.default_rng(1)

    def player(asking):
        draws = random.random((len(asking.agents), sum(spec.branches)))
        if asking.masks is not None:
            draws += asking.masks
        branches = np.split(draws, np.cumsum(spec.branches, dtype=int), axis=1)[:-1]
        continuous = random.uniform(-1, 1, (spec.continuous_size, len(draws)))
        return acting(continuous, [branch.argmax(axis=1) for branch in branches])

    return player


def mean_score(kind, player, agents=64):
    """Over each agent's first episode."""
    game = kind(agents, seed=0)
    tick, scores, playing = game.reset(), np.zeros(agents), np.ones(agents, bool)
    for _ in range(kind.longest_episode):
        tick = game.step(player(tick.deciding))
        if tick.ended:
            scores[tick.ended.agents] += tick.ended.rewards * playing[tick.ended.agents]
            playing[tick.ended.agents] = False
        scores[tick.deciding.agents] += tick.deciding.rewards * playing[tick.deciding.agents]
        if not playing.any():
            break
    return scores.mean()


def roll(asking):
    seen = asking.observations[0].T
    return acting(seen[[0, 2]] - seen[[3, 5]] - 0.6 * seen[6:])


def jump(asking):
    _, _, speed, distance, height, *_ = asking.observations[0].T
    return acting(discrete=[(height == 0) & (distance < 0.5 * speed), 0 * speed])


def slide(asking):
    """Keeps to the top left corner, along the axis with more to merge."""
    board = asking.observations[0].reshape(-1, 4, 4)
    across, down = (
        (b[:, 1:] * (b[:, 1:] == b[:, :-1])).sum(axis=(1, 2)) for b in (board.swapaxes(1, 2), board)
    )
    liking = np.stack([4 + across, 2 + 0 * across, 3 + down, 1 + 0 * down], axis=1)
    return acting(discrete=[(liking * asking.masks).argmax(axis=1)])


def park(asking):
    """Heads for a point on the bay's axis, a little further on than the car."""
    x, z, bay_x, bay_z, ahead_x, ahead_z, speed = asking.observations[1].T
    bearing = np.angle((bay_x - x + 2j) / (ahead_x + 1j * ahead_z))
    return acting([-3 * bearing, np.where(bay_z - z > 3, 3, 1.5) - speed])


def rally(asking):
    """Waits where the ball will arrive."""
    paddle, _, x, y, speed_x, speed_y = asking.observations[0].T
    arrival = y + speed_y * (-8 - x) / speed_x
    gap = (abs((arrival - 4.75) % 19 - 9.5) - 4.75) * (speed_x < 0) - paddle
    return acting(discrete=[(gap > 0.5) + 2 * (gap < -0.5)])


def shoot(asking):
    """Turns to the nearest zombie in sight, or to the right, and backs away when it is close."""
    rays = asking.observations[0].reshape(-1, 15, 4)
    ranges = np.where(rays[..., 0] == 1, rays[..., 3] * 20, 99)
    nearest, ray = ranges.min(axis=1), ranges.argmin(axis=1)
    degrees = np.where(ray % 2, 1, -1) * ((ray + 1) // 2) * 90 / 7
    turn = np.where(nearest < 99, degrees / 24, 1)
    return acting([turn], [2 * (nearest < 1), turn == 0])


def race(asking):
    """Steers to the side with more room, and slows down before a wall."""
    room, speed = asking.observations[0][:, 2::3], asking.observations[1][:, 0]
    return acting(
        [4 * (room[:, 1:6:2] - room[:, 2:7:2]).mean(axis=1), 6 + 8 * room[:, 0] - speed], [0 * speed]
    )


def deliver(asking):
    """Waits beside the lane while the forklift is near."""
    seen = asking.observations[0].T
    place, (forklift, _, carrying) = seen[[0, 2]], seen[9:]
    way = np.where(carrying, seen[[6, 8]], seen[[3, 5]]) - place
    way[:, abs(place[1]) < 1.5] *= [[0], [1]]
    way[1, (abs(abs(place[1]) - 1.8) < 0.31) & (abs(place[0] - forklift) < 3.5) & (way[1] * place[1] < 0)] = 0
    return acting(discrete=[*((way < -0.3) + 2 * (way > 0.3)), 1 - carrying])


def chip(asking):
    seen = asking.observations[0].T
    return acting((seen[4:6] - seen[:2]) / 12, [1 + 0 * seen[0]])


def hunt(asking):
    """Fires beside a hit, and else at every second cell."""
    hits = np.pad(asking.observations[0].reshape(-1, 8, 8) == HIT, [(0, 0), (1, 1), (1, 1)])
    beside = hits[:, :-2, 1:-1] | hits[:, 2:, 1:-1] | hits[:, 1:-1, :-2] | hits[:, 1:-1, 2:]
    wishes = 1 + 2 * beside + np.indices((8, 8)).sum(axis=0) % 2
    return acting(discrete=[(wishes.reshape(-1, 64) * asking.masks).argmax(axis=1)])


def leap(asking):
    """Jumps to the square that is the fewest jumps from the mark."""
    rows, columns = np.divmod(np.arange(36), 6)
    jumps = np.abs((rows[:, None] - rows) * (columns[:, None] - columns)) == 2
    nearness = sum(np.linalg.matrix_power(jumps + np.eye(36), count) > 0 for count in range(6))
    marks = (asking.observations[0][:, 2:] @ [1, 6]).astype(int)
    return acting(discrete=[(nearness[marks] * asking.masks).argmax(axis=1)])


def stack(asking):
    """Drops each piece unturned where the two columns at its left are lowest."""
    heights = asking.observations[0][:, :10]
    wishes = 20 - np.maximum(heights, np.roll(heights, -1, axis=1))
    return acting(discrete=[(wishes * asking.masks[:, :10]).argmax(axis=1)])


def sweep(asking):
    """Opens the closed cell with the smallest numbers around it."""
    numbers = np.pad(asking.observations[0].reshape(-1, 6, 6).clip(0), [(0, 0), (1, 1), (1, 1)])
    around = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3), (1, 2)).sum((-2, -1))
    return acting(discrete=[((99 - around.reshape(-1, 36)) * asking.masks).argmax(axis=1)])


def land(asking):
    x, height, speed_x, speed_y, degrees, spin = asking.observations[0].T
    wanted = np.clip(0.04 * x + 0.1 * speed_x, -0.4, 0.4)
    return acting([0.1 - (speed_y + 1 + 0.15 * height), 6 * (wanted - np.radians(degrees)) - 2 * spin])


def slither(asking):
    seen = asking.observations[0]
    way, heading = seen[:, 2] + 1j * seen[:, 3], seen[:, 4] + 1j * seen[:, 5]
    distances = abs(way[:, None] - heading[:, None] * [1, 1j, -1j])
    return acting(discrete=[(distances + 99 * seen[:, 6:]).argmin(axis=1)])


def cross(asking):
    """Waits between two lanes while a car is near in the next."""
    rays, z = asking.observations[0][:, 33:].reshape(-1, 11, 3), asking.observations[1][:, 1]
    degrees = np.array([0, *(side * 24 * step for step in range(1, 6) for side in (1, -1))])
    hits = 12 * rays[..., 2] * np.exp(1j * np.radians(degrees))
    near = (rays[..., 0] == 1) & (hits.real > 0.2) & (hits.real < 1.7) & (abs(hits.imag) < 3.5)
    return acting(discrete=[~(near.any(axis=1) & (z % 2 == 1))])


def collect(asking):
    """Turns to the nearest pellet in sight, or on the spot."""
    rays = asking.observations[0].reshape(-1, 7, 4)
    ranges = np.where(rays[..., 0] == 1, rays[..., 3], 9)
    ray, seen = ranges.argmin(axis=1), ranges.min(axis=1) < 9
    return acting([np.where(seen, np.where(ray % 2, 0.5, -0.5) * ((ray + 1) // 2), 0.8), seen])


# The scripted player, a score that random play stays under, and one that the script passes.
PLAYERS = {
    Roller: (roll, 0.6, 0.99),
    Jumper: (jump, 0.005, 0.05),
    Tiles: (slide, 1300, 2300),
    Parking: (park, 5, 80),
    Pong: (rally, -0.5, 0.8),
    Shooter: (shoot, 10_000, 80_000),
    Kart: (race, 0, 25),
    Courier: (deliver, 100, 450),
    Golf: (chip, 0.15, 0.95),
    Battleship: (hunt, 3, 5),
    Knight: (leap, 0.3, 0.99),
    Blocks: (stack, 13, 15),
    Mines: (sweep, -0.5, -0.4),
    Lander: (land, -40, 100),
    Snake: (slither, 0, 120),
    Crossing: (cross, 0.05, 0.6),
    Pellets: (collect, -5, 28),
}


@pytest.mark.parametrize("kind", PLAYERS)
def test_a_script_scores_far_above_random_play(kind):
    script, low, high = PLAYERS[kind]
    assert mean_score(kind, random_player(kind.spec)) < low
    assert mean_score(kind, script) > high


@pytest.mark.parametrize("agents", [1, 1000])
@pytest.mark.parametrize("kind", PLAYERS)
def test_ticks_fit_the_spec_and_depend_on_the_seed_alone(kind, agents):
    def play(game):
        player, ticks = random_player(kind.spec), [game.reset()]
        for _ in range(40):
            ticks.append(game.step(player(ticks[-1].deciding)))
        return ticks

    used = kind(agents, seed=3)
    other = play(used)
    used.reseed(4)
    ticks = play(kind(agents, seed=4))
    np.testing.assert_equal(play(used), ticks)
    assert not np.array_equal(other[-1].deciding.observations[0], ticks[-1].deciding.observations[0])
    for part in (part for tick in ticks for part in tick if part):
        shapes = [(len(part.agents), *sensor.shape) for sensor in kind.spec.sensors]
        assert [seen.shape for seen in part.observations] == shapes
        assert all(each.dtype == np.float32 for each in (part.rewards, *part.observations))
        assert all(np.isfinite(seen).all() for seen in part.observations)
    assert not any(tick.ended.interrupted.any() for tick in ticks if tick.ended)


def test_the_roller_is_paid_at_the_target_and_put_back_only_after_a_fall():
    game = started(Roller, 3, position=[1, 4.9, 0], velocity=[2, 2, 0], target=[2.5, -4, 4j])
    tick = game.step(acting([[0, 0, 1], [0, 0, 0]]))
    assert tick.ended.agents.tolist() == [0, 1]
    assert tick.ended.rewards.tolist() == [1, 0]
    assert not tick.deciding.rewards.any()
    # x and its speed: three ticks at 2 m/s, the platform's centre, and ten ticks at 50/7 m/s².
    expected = [[16.12, 2], [15, 0], [15 + 50 / 7 * 55 * 0.02**2, 10 / 7]]
    np.testing.assert_allclose(tick.deciding.observations[0][:, [3, 6]], expected, rtol=1e-6)


def test_the_jumper_must_be_above_a_crate_and_below_a_bird():
    game = started(Jumper, 5, since_jump=[40, 15, 40, 15, 40], bird=[0, 0, 1, 1, 0])
    game.distance[0] = [1, -0.1, -0.1, 1, 10]
    tick = game.step(acting(discrete=[[0, 1, 0, 0, 1], [0] * 5]))
    assert tick.ended.agents.tolist() == [0, 3]
    assert tick.ended.rewards == pytest.approx([-0.001, -0.001])
    assert tick.deciding.rewards == pytest.approx([0, 0.0006, 0.0006, 0, 0.0001])
    assert tick.deciding.observations[0][4, :4] == pytest.approx([0.7, 6, 8.025, 9.2])


def test_tiles_merge_once_a_move_and_their_board_asks_later():
    game = started(Tiles, 2, board=0)
    game.board[0, :8] = [1, 1, 2, 2, 10, 0, 10, 10]
    game.board[1, 3] = 5
    first = game.step(acting(discrete=[[0, 3]])).deciding
    assert (first.agents.tolist(), first.rewards.tolist(), first.observations[0][0, 15]) == ([1], [0], 32)
    second = game.step(acting(discrete=[[0]])).deciding
    assert second.rewards[0] == 4 + 8 + 2048
    assert second.observations[0][0, [0, 1, 4, 5]].tolist() == [4, 8, 2048, 1024]
    assert np.count_nonzero(second.observations[0][0]) == 5


def test_tiles_mask_what_cannot_move_and_end_when_nothing_can():
    game = started(Tiles, board=[0, 3, 4, 5, 6, 7, 8, 9, 3, 4, 5, 6, 7, 8, 9, 10])
    assert game.step(acting(discrete=[1])).deciding.masks.tolist() == [[True, False, True, False]]
    tick = game.step(acting(discrete=[0]))
    assert tick.ended.observations[0].all()
    assert np.count_nonzero(tick.deciding.observations[0]) == 2


def test_parking_pays_for_metres_and_for_stopping_straight_in_the_bay():
    # Parks, is too fast, stands across the bay, hits a car, hits a wall, and runs out of time.
    game = started(Parking, 6, bay=6.5j, parked_cars=3.5 + 6.5j, age=[0, 0, 0, 0, 0, 199])
    game.position[:] = [6j, 6j, 6.5j, 3.5 + 2.6j, -8.1j, 0]
    game.heading[:] = [1j, 1j, 1, 1j, 1j, 1j]
    game.speed[:] = [1, 5, 0, 0, 0, 0]
    tick = game.step(acting([[0] * 6, [0] * 6]))
    assert tick.ended.agents.tolist() == [0, 3, 4, 5]
    assert tick.ended.rewards == pytest.approx([100.082, -10.01, -10.01, -0.01], abs=1e-4)
    assert not tick.ended.interrupted.any()
    assert tick.deciding.rewards == pytest.approx([0, 0.45, -0.01, 0, 0, 0], abs=1e-4)
    assert tick.ended.observations[0][1, :4] == pytest.approx([1, 0, 0, 1.9 / 15])
    assert tick.ended.observations[1][3].tolist() == [12, 10, 12, 16.5, 0, 1, 0]


def test_pong_pays_for_returns_and_points():
    # A return, a miss, the opponent's return, its miss, and a bounce off the wall.
    game = started(Pong, 5, ball=[-7.5, -7.5 + 2j, 7.5, 7.5 + 2j, 4.5j], velocity=[-8, -8, 8, 8, 8 + 5j])
    tick = game.step(acting(discrete=[[0, 2, 0, 0, 1]]))
    assert (tick.ended.agents.tolist(), tick.ended.rewards.tolist()) == ([1, 3], [-1, 1])
    assert tick.deciding.rewards == pytest.approx([0.1, 0, 0, 0, 0])
    expected = [[0, 0, -8, 0, 8.4, 0], [0, 0, 8, 0, -8.4, 0], [0.8, 0.35, 0.8, 4.5, 8, -5]]
    np.testing.assert_allclose(tick.deciding.observations[0][::2], expected, rtol=1e-6)


def test_the_shooter_is_paid_for_the_last_zombie_alone():
    # Kills the last, kills the nearer of two, has to wait for its gun, and is bitten from behind.
    game = started(Shooter, 4, cooldown=[0, 0, 1, 0], alive=[[1, 1, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]])
    game.zombies[:2] = [[5j, 8j, 5j, -1.3j], [3j] * 4]
    tick = game.step(acting([[0] * 4], [[0] * 4, [1] * 4]))
    assert (tick.ended.agents.tolist(), tick.ended.rewards.tolist()) == ([0, 3], [100_000, 0])
    assert not tick.deciding.rewards.any()
    rays, gun = tick.deciding.observations
    assert gun[1:3].tolist() == [[0, 1], [1, 1]]
    assert rays[1, :4] == pytest.approx([1, 0, 0, (7.9 - 1.25) / 20])


def test_the_kart_is_paid_for_checkpoints_in_order_and_ends_at_a_wall_or_the_lap():
    gates = [1, 2, 0, 0]
    places = GATES[gates] + FORWARDS[gates] * [-0.5, -0.5, -0.5, -0.5 + 4.5j]
    game = started(Kart, 4, position=places, heading=FORWARDS[gates], speed=10, passed=[0, 0, 23, 0])
    tick = game.step(acting([[0] * 4, [0.6] * 4], [[0] * 4]))
    assert tick.deciding.rewards[0] == pytest.approx(0.995, abs=1e-5)  # it is as far beyond as it was before
    assert abs(tick.deciding.rewards[1]) < 0.03
    assert tick.ended.agents.tolist() == [2, 3]
    assert tick.ended.rewards == pytest.approx([0.995, -1.005], abs=0.02)
    assert tick.deciding.observations[1][:, 0] == pytest.approx([10, 10, 0, 0])


def test_the_courier_must_pick_the_parcel_up_and_is_paid_only_for_delivering_it():
    state = {"position": [4j, 4j, 1.5j, 4j], "parcel": 5j, "depot": 1.8 + 4j, "forklift": 0}
    game = started(Courier, 4, **state, age=[0, 0, 0, 199])
    tick = game.step(acting(discrete=[[2, 2, 0, 0], [0, 0, 1, 0], [1, 0, 1, 1]]))
    assert tick.ended.agents.tolist() == [0, 2, 3]  # delivered, run over, and out of time
    assert tick.ended.rewards.tolist() == [500, 0, 0]
    assert tick.deciding.observations[0][1, [0, 2, 3, 5, 11]] == pytest.approx([0.6, 4, 0, 5, 0])


def test_a_chip_clears_the_pond_and_a_fast_ball_rolls_over_the_hole():
    game = started(Golf, 4, ball=4 + 2j, pond=[4 + 6j, 4 + 6j, 0, 0], hole=[4 + 11j, 4 + 11j, 4 + 3j, 0])
    game.strokes[3] = 5
    tick = game.step(acting([[0] * 4, [0.75, 1, 0.9, 0]], [[1, 0, 0, 0]]))
    assert tick.ended.agents.tolist() == [0, 1, 3]  # holed, in the pond, and out of strokes
    assert tick.ended.rewards.tolist() == [1, 0, 0]
    assert game.ball[2] == pytest.approx(4 + 7.4j)


def test_a_golf_ball_rebounds_and_asks_later_after_a_long_stroke():
    game = started(Golf, 2, ball=4 + 2j)
    first = game.step(acting([[0.75, -0.75], [0, 0]], [[1, 0]])).deciding
    assert (first.agents.tolist(), first.observations[0][0, 0]) == ([1], 0.5)
    second = game.step(acting([[0], [0]], [[0]])).deciding
    assert second.observations[0][:, [0, 6]].tolist() == [[3, 1], [0.5, 2]]


def test_battleship_masks_each_shot_and_ends_with_the_fleets_last_cell():
    game = started(Battleship)
    fleet, water = np.flatnonzero(game.ships[0]), np.flatnonzero(~game.ships[0])
    ticks = [game.step(acting(discrete=[cell])) for cell in [water[0], *fleet]]
    assert [tick.deciding.rewards[0] for tick in ticks[:-1]] == pytest.approx([-0.2] + [1] * 11)
    assert np.flatnonzero(~ticks[1].deciding.masks).tolist() == sorted([water[0], fleet[0]])
    assert ticks[-1].ended.rewards.tolist() == [1]
    assert ticks[-1].deciding.masks.all()


def test_a_knight_in_a_corner_has_two_jumps_and_is_paid_on_the_mark():
    game = started(Knight, square=8, goal=13)
    cornered, arrived = (game.step(acting(discrete=[square])) for square in (0, 13))
    assert np.flatnonzero(cornered.deciding.masks).tolist() == [8, 13]
    assert (cornered.deciding.rewards[0], arrived.ended.rewards[0]) == (0, 1)


def test_five_squares_clear_two_rows_and_the_seventh_on_a_pile_ends_the_game():
    def drop(game, column):
        game.piece[:] = 1
        return game.step(acting(discrete=[column]))

    game = started(Blocks)
    ticks = [drop(game, column) for column in (0, 0, 2, 4, 6, 8)]
    assert [tick.deciding.rewards[0] for tick in ticks] == [1, 1, 1, 1, 1, 21]
    assert ticks[-1].deciding.observations[0][0, :10].tolist() == [2, 2] + [0] * 8
    assert [drop(game, 0).ended is not None for _ in range(6)] == [False] * 5 + [True]


def test_a_zero_opens_the_cells_around_it_and_the_last_safe_cell_wins():
    game = started(Mines, mines=np.isin(np.arange(36), [1, 6, 7]))
    flooded, won = (game.step(acting(discrete=[cell])) for cell in (35, 0))
    assert np.flatnonzero(flooded.deciding.masks).tolist() == [0, 1, 6, 7]
    assert flooded.deciding.observations[0][0, :4].tolist() == [-1, -1, 2, 0]
    assert (flooded.deciding.rewards[0], won.ended.rewards[0]) == (pytest.approx(0.1), 1)
    assert started(Mines, mines=True).step(acting(discrete=[0])).ended.rewards[0] == -1
