import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from dojo_sims.catalog import make_game
from dojo_sims.game import Actions, GameError, Sensor


class Echo(gymnasium.Env):
    """Always shows one observation, and remembers its last action."""

    def __init__(self, observation_space, observation, action_space):
        self.observation_space, self.observation, self.action_space = (
            observation_space,
            observation,
            action_space,
        )

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        self.action = action
        return self.observation, 0, False, False, {}


@pytest.fixture
def echo():
    def make(observation_space=None, observation=0, action_space=None):
        spaces_given = (
            observation_space or spaces.Discrete(2),
            observation,
            action_space or spaces.Discrete(2),
        )
        gymnasium.register("Echo-v0", lambda: Echo(*spaces_given))
        return make_game("gym:Echo-v0", 1)

    yield make
    del gymnasium.registry["Echo-v0"]


def choose(*rows):
    return Actions(np.zeros((len(rows), 0), np.float32), np.array(rows))


def push(*rows):
    return Actions(np.float32(rows), np.zeros((len(rows), 0), int))


def until_an_ending(game, actions):
    while not (tick := game.step(actions)).ended:
        pass
    return tick


def test_a_fallen_pole_ends_for_good_with_its_last_observation():
    game = make_game("gym:CartPole-v1", 1)
    game.reset()
    tick = until_an_ending(game, choose([1]))
    assert game.spec.behavior == "CartPole-v1"
    assert (tick.ended.interrupted.tolist(), tick.ended.rewards.tolist()) == ([False], [1])
    assert abs(tick.ended.observations[0][0, 2]) > np.radians(12)
    assert abs(tick.deciding.observations[0]).max() <= 0.05
    assert tick.deciding.rewards.tolist() == [0]


def test_a_time_limit_interrupts():
    game = make_game("gym:Pendulum-v1", 2)
    game.reset()
    assert until_an_ending(game, push([0], [0])).ended.interrupted.tolist() == [True, True]


def test_the_seed_decides_the_starts_and_agents_differ():
    first, again, other = (
        make_game("gym:CartPole-v1", 2, seed).reset().deciding.observations[0] for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()
    assert first[0].tolist() != first[1].tolist()


@pytest.mark.parametrize(
    ("space", "actions", "received"),
    [
        (spaces.Box(np.float32([0, -4, 0]), np.float32([10, 2, 1])), push([-1, 0, 7]), [0, -1, 1]),
        (spaces.Discrete(3, start=-1), choose([0]), -1),
        (spaces.MultiDiscrete([2, 5]), choose([1, 4]), [1, 4]),
    ],
)
def test_actions_are_translated(echo, space, actions, received):
    game = echo(action_space=space)
    game.reset()
    game.step(actions)
    assert np.asarray(game.environments[0].unwrapped.action).tolist() == received


@pytest.mark.parametrize("space", [spaces.Box(-np.inf, np.inf), spaces.Box(0, 9, dtype=int), spaces.Text(3)])
def test_actions_that_unity_cannot_give_are_refused(echo, space):
    with pytest.raises(GameError, match="Actions must be"):
        echo(action_space=space)


def test_nested_observations_become_sensors_in_name_order(echo):
    picture = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    parts = spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-9, 9, (2, 2))])
    game = echo(
        spaces.Dict([("view", spaces.Box(0, 255, picture.shape, np.uint8)), ("body", parts)]),
        {"view": picture, "body": (3, np.array([[1, 2], [3, 4.0]]))},
    )
    assert game.spec.sensors == (
        Sensor("Observation_body_0", (3,)),
        Sensor("Observation_body_1", (4,)),
        Sensor("Observation_view", (3, 2, 4), picture=True),
    )
    expected = [[[0, 0, 1]], [[1, 2, 3, 4]], [picture.transpose(2, 0, 1).tolist()]]
    assert [observation.tolist() for observation in game.reset().deciding.observations] == expected


def test_an_unknown_id_is_refused_with_the_near_one():
    with pytest.raises(GameError, match="Did you mean: `CartPole`"):
        make_game("gym:CartPol-v1")


def test_minatar_is_a_picture_of_black_and_white_planes():
    game = make_game("gym:MinAtar/Breakout-v1", 1)
    [picture] = game.reset().deciding.observations
    assert game.spec.behavior == "MinAtar-Breakout-v1"
    assert (picture.shape, picture.dtype, np.unique(picture).tolist()) == ((1, 4, 10, 10), np.uint8, [0, 255])
    assert picture[0, 3, 1:4].all()  # the three rows of bricks


@pytest.mark.parametrize(("life_ends_episode", "episodes"), [(0, 1), (1, 5)])
def test_a_lost_life_in_atari_may_end_the_episode_but_never_the_game(life_ends_episode, episodes):
    game, random = make_game("gym:ALE/Breakout-v5", 1), np.random.default_rng(0)
    game.parameters["life_ends_episode"] = lambda count: np.full(count, life_ends_episode)
    assert game.spec.sensors == (Sensor("StackingSensor_size4_Screen", (4, 84, 84), picture=True),)
    [stack] = game.reset().deciding.observations[0]
    endings, score = 0, 0
    while not game.stats:
        tick = game.step(choose([random.integers(4)]))
        report = tick.ended or tick.deciding
        score += report.rewards[0]
        assert np.array_equal(report.observations[0][0, :3], stack[1:])
        [stack] = tick.deciding.observations[0]
        if tick.ended:
            endings += 1
            assert [frame.any() for frame in stack] == [False, False, False, True]
    assert endings == episodes
    assert game.stats == [("Game/Score", score)]
