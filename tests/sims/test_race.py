import numpy as np
import pytest

from dojo_sims.game import Actions, GameError
from dojo_sims.race import (
    ALL_CIRCUITS,
    CIRCUITS,
    FEATURE_NAMES,
    HELD_OUT_CIRCUITS,
    Race,
    RaceLabelled,
    RaceVision,
    camera,
    features,
    timed_laps,
)
from dojo_sims.race.cars import GRIP, OFFSET_LIMIT, TICK, Cars
from dojo_sims.race.circuits import HALF_WIDTH, TRAINING_CIRCUITS
from dojo_sims.race.game import EPISODE_DECISIONS


def controls(steering, pedal, cars=1):
    return Actions(np.tile(np.float32([steering, pedal]), (cars, 1)), np.zeros((cars, 0), dtype=int))


def on_the_straight(kind=Race, speed=20.0, offset=0.0, angle=0.0, distance=20.0):
    game = kind(1, seed=0)
    game.reset()
    game.cars.place(game.agents, 0, distance, offset, speed)
    game.cars.heading[:] = angle
    return game


def scattered_cars(count):
    random, cars = np.random.default_rng(0), Cars(count)
    offsets = random.uniform(-OFFSET_LIMIT, OFFSET_LIMIT, count)
    circuits = np.where(np.arange(count) % 2, random.integers(2, size=count), np.arange(count))
    cars.place(np.arange(count), circuits, random.uniform(-900, 900, count), offsets, 0)
    cars.heading[:] = random.uniform(-np.pi, np.pi, count)
    return cars


def test_every_circuit_closes_and_keeps_clear_of_itself_and_of_the_maps_rim():
    for circuit in ALL_CIRCUITS:
        assert abs(circuit.headings[-1] - circuit.headings[0]) == pytest.approx(2 * np.pi)
        np.testing.assert_allclose(np.abs(np.diff(circuit.centre)), circuit.spacing, atol=1e-4)
        points = circuit.centre[:-1:4]
        across_the_infield = np.abs(points - np.array([np.roll(points, n) for n in range(15, 129)]))
        assert across_the_infield.min() > 2 * HALF_WIDTH + 10
        on_the_map = (circuit.centre - camera.MAP_CORNER).view(float)
        assert 16.5 < on_the_map.min() < on_the_map.max() < camera.MAP_CELLS * camera.CELL - 16.5


@pytest.mark.parametrize("index", [0, 1, 50])
def test_the_ground_map_holds_each_cells_distance_from_the_centreline(index):
    ground = camera.ground_map(index)
    assert ground[[0, -1]].min() == ground[:, [0, -1]].min() == camera.LAST_LEVEL
    rows, columns = np.random.default_rng(0).integers(camera.MAP_CELLS, size=(2, 2000))
    spots = camera.MAP_CORNER + camera.CELL * (columns + 0.5 + 1j * (rows + 0.5))
    metres = np.abs(spots[:, None] - ALL_CIRCUITS[index].centre).min(axis=1)
    np.testing.assert_array_equal(ground[rows, columns], np.minimum(16 * metres, 255).astype(int))


def test_the_randomly_made_circuits_differ_turn_both_ways_and_never_change():
    made = ALL_CIRCUITS[2:]
    assert len({round(circuit.length, 6) for circuit in made}) == len(made) == 116
    assert sum(circuit.headings[-1] > circuit.headings[0] for circuit in made) == 58
    assert max(np.abs(circuit.curvatures).max() for circuit in made) < 1 / 15.99
    assert made[-1].length == pytest.approx(767.176, abs=1e-3)  # each depends on all the draws before it


def test_each_episode_draws_a_training_circuit_and_never_a_named_or_held_out_one():
    game = Race(1000, seed=0)
    game.parameters["circuit"] = lambda count: np.where(np.arange(count), -1, 1)
    game.reset()
    first = game.cars.circuit.copy()
    game.reset()
    assert first[0] == game.cars.circuit[0] == 1
    assert np.mean(first == game.cars.circuit) < 0.05
    assert {*first[1:], *game.cars.circuit[1:]} == set(TRAINING_CIRCUITS)
    assert not set(TRAINING_CIRCUITS) & {0, 1, *HELD_OUT_CIRCUITS}


def test_each_car_can_lap_a_circuit_of_its_own():
    numbers = np.array([0, *HELD_OUT_CIRCUITS[:3]])
    for number, lap in zip(numbers, timed_laps(Race(4, seed=0), circuit=numbers), strict=True):
        assert np.abs(lap.positions[[0, -1]] - ALL_CIRCUITS[number].centre[0]).max() < 9


def test_features_on_a_straight_are_plain_trigonometry():
    track = features.track_features(on_the_straight(offset=2).cars.pose())[0]
    named = dict(zip(FEATURE_NAMES, track, strict=True))
    assert len(named) == 27
    ranges = [named[f"range {degrees} deg"] * 50 for degrees in ("+90", "+30", "+0", "-30", "-90")]
    assert ranges == pytest.approx([6, 12, 100, 20, 10], abs=0.01)
    assert track[13:].tolist() == pytest.approx([0.75, 1.25, 0.25, 0] + [0] * 10)


def test_curvature_ahead_shows_the_left_hand_hairpin():
    track = features.track_features(on_the_straight(distance=150).cars.pose())[0]
    assert track[17] == 0
    assert track[26] * features.CURVATURE_UNIT == pytest.approx(1 / 18)


def test_ranges_end_on_a_wall_and_cross_none():
    pose = scattered_cars(100).pose()
    rays = pose.facing[:, None] * np.exp(1j * np.radians(features.RAY_DEGREES))
    for car, ranges in enumerate(features.ranges(pose)):
        points = pose.position[car] + np.linspace(0, ranges, 12) * rays[car]
        from_centre = np.abs(points[..., None] - ALL_CIRCUITS[pose.circuit[car]].centre).min(axis=-1)
        assert from_centre.max() < HALF_WIDTH + 0.25
        assert from_centre[-1, ranges < 100].min() > HALF_WIDTH - 0.25


def test_the_car_never_outdoes_its_grip_and_moves_as_its_velocity_says():
    game, random = Race(16, seed=0), np.random.default_rng(0)
    game.reset()
    cars, hardest, errors = game.cars, 0, []
    for _ in range(60):
        steering, pedal = random.uniform(-1, 1, 16), random.uniform(-0.5, 1, 16)
        for _ in range(10):
            before, velocity = cars.pose(), cars.velocity.copy()
            cars.touched_wall[:] = False
            cars.drive(steering, pedal)
            after, free = cars.pose(), ~cars.touched_wall
            change = cars.velocity * after.facing - velocity * before.facing
            hardest = max(hardest, np.abs(change[free]).max() / TICK)
            moved = (after.position - before.position) / TICK
            errors.extend(np.abs(moved - cars.velocity * after.facing)[free])
    assert np.quantile(errors, 0.97) < 0.3  # the rest are ticks in which a bend begins or ends
    assert GRIP * 0.95 < hardest < GRIP + 0.0012 * 35**2


def test_braking_from_30_metres_a_second_takes_36_metres_and_never_reverses():
    game = on_the_straight(speed=30)
    for _ in range(40):
        game.step(controls(0, -1))
    assert game.cars.distance[0] - 20 == pytest.approx(np.log(1 + 0.0012 * 900 / 12) / 0.0024, abs=0.4)
    assert game.cars.speed[0] == pytest.approx(0, abs=1e-6)


def test_positive_steering_turns_right_and_actions_are_clamped():
    game, overdriven = on_the_straight(), on_the_straight()
    car = game.step(controls(1, 1)).deciding.observations[0][0]
    np.testing.assert_array_equal(overdriven.step(controls(5, 5)).deciding.observations[0][0], car)
    assert game.cars.offset[0] < 0
    assert np.sign(car[[3, 4, 8, 10]]).tolist() == [1, -1, -1, 1]


def test_the_reward_is_progress_less_a_fine_on_the_squared_speed_at_a_wall():
    assert on_the_straight().step(controls(0, 0)).deciding.rewards[0] == pytest.approx(0.2, abs=0.001)
    game = on_the_straight(offset=6.9, angle=0.2)
    decisions = game.step(controls(0, 0)).deciding
    fine = 0.003 * 20**2
    assert decisions.rewards[0] == pytest.approx(0.1 * (game.cars.distance[0] - 20 - fine))
    assert decisions.observations[0][0, 9] == 1
    assert game.cars.offset[0] <= OFFSET_LIMIT
    assert game.cars.speed[0] < 18.5


def test_a_head_on_crash_is_fined_for_the_speed_before_it():
    game = on_the_straight(speed=40, offset=6, angle=np.pi / 2)
    reward = game.step(controls(0, 0)).deciding.rewards[0]
    assert game.cars.speed[0] < 1
    assert reward == pytest.approx(-0.1 * 0.003 * 40**2, abs=0.01)


def test_a_car_that_stands_facing_a_wall_gets_away():
    game = on_the_straight(speed=0, offset=7, angle=np.pi / 2)
    for _ in range(50):
        game.step(controls(0, 1))
    assert game.cars.distance[0] > 50


def test_the_picture_and_its_labels_are_four_ticks_old():
    game, twin = on_the_straight(RaceLabelled, angle=0.3), on_the_straight(angle=0.3)
    picture, _, labels = game.step(controls(1, 1)).deciding.observations
    twin.cars.drive(np.ones(1), np.ones(1))
    pose = twin.cars.pose()
    np.testing.assert_array_equal(
        picture, camera.FRONT_CAMERA.shoot(pose.circuit, pose.position, pose.facing)
    )
    np.testing.assert_array_equal(labels, features.track_features(pose))


def test_the_picture_shows_the_walls_in_perspective():
    pose = on_the_straight(offset=3).cars.pose()
    picture = camera.FRONT_CAMERA.shoot(pose.circuit, pose.position, pose.facing)[0].transpose(1, 2, 0)
    assert tuple(picture[0, 0]) == camera.SKY
    # Row 39 meets the ground at a depth of 14 / (sin 30° + 15.5 / 36 cos 30°) = 16 m.
    # There the middles of the red walls, 5.75 m left and 11.75 m right, are 13 and 26 pixels off centre.
    red = np.all(picture[39] == (224, 48, 40), axis=1).nonzero()[0]
    assert [red[red < 32].mean(), red[red > 32].mean()] == pytest.approx([31.5 - 12.9, 31.5 + 26.4], abs=1)


@pytest.mark.parametrize("kind", [Race, RaceVision, RaceLabelled])
def test_observations_fit_the_spec(kind):
    game = kind(3, seed=0)
    for tick in (game.reset(), game.step(game.scripted_actions())):
        for sensor, observed in zip(game.spec.sensors, tick.deciding.observations, strict=True):
            assert observed.shape == (3, *sensor.shape)
            assert observed.dtype == (np.uint8 if sensor.picture else np.float32)
    assert np.all(game.render(1) == (255, 196, 0), axis=-1).any()


def test_an_episode_is_interrupted_after_100_seconds_and_reports_laps_and_contact():
    game = Race(2, seed=0)
    game.reset()
    ticks = [game.step(game.scripted_actions()) for _ in range(EPISODE_DECISIONS)]
    assert not any(tick.ended for tick in ticks[:-1])
    assert ticks[-1].ended.interrupted.all()
    assert ticks[-1].ended.rewards.all()
    assert not ticks[-1].deciding.rewards.any()
    laps = [value for name, value in game.stats if name == "Race/Lap Time"]
    assert len(laps) >= 4
    assert laps == pytest.approx([30.8] * len(laps), abs=0.4)
    assert [name for name, _ in game.stats].count("Race/Wall Contact") == 2


def test_the_built_in_driver_laps_cleanly_and_its_trace_adds_up_to_the_time():
    for lap in timed_laps(Race(8, seed=5)):
        assert lap.seconds == pytest.approx(30.75, abs=0.1)
        assert lap.wall_contacts == 0
        assert len(lap.speeds) == pytest.approx(10 * lap.seconds + 1, abs=1)
        assert np.abs(np.diff(lap.positions)).sum() == pytest.approx(lap.speeds[1:].sum() / 10, rel=0.005)
        assert np.abs(lap.positions[[0, -1]] - CIRCUITS[0].centre[0]).max() < 9


def test_a_driver_who_never_brakes_hits_the_walls():
    game = Race(2, seed=0)

    def flat_out(observations):
        actions = game.scripted_actions()
        actions.continuous[:, 1] = 1
        return actions

    for lap in timed_laps(game, flat_out):
        assert lap.wall_contacts > 10
        assert lap.seconds > 31


def test_a_driver_who_stops_sets_no_lap():
    assert timed_laps(Race(1, seed=0), lambda observations: controls(0, -1), circuit=1) == [None]


@pytest.mark.parametrize("circuit", [118, -2, 0.5])
def test_an_unknown_circuit_is_refused(circuit):
    with pytest.raises(GameError, match=f"circuit must be a whole number from 0 to 117, .* not {circuit}"):
        timed_laps(Race(1, seed=0), circuit=circuit)
