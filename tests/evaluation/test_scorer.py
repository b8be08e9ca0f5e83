import numpy as np
import pytest
from scipy import stats

from dojo_bridge.envs.interface import Message
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_bridge.evaluation.score import normalised_score
from dojo_bridge.evaluation.scorer import EpisodeScorer, Moment
from dojo_bridge.evaluation.watchers import ActionChanges
from dojo_bridge.judging import Score, play_sim
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import GROUP_REWARD
from tests.evaluation import models

UNEVEN = "tests.evaluation.games:Uneven"
SPEC = GameSpec("Walker", (Sensor("one", (1,)),), branches=(3,))


@pytest.fixture
def echo(tmp_path):
    return models.echo(1).save(tmp_path / "echo.onnx")


def message(deciding, ended=None, fresh=False, spec=SPEC, group=None):
    """`deciding` and `ended` map agents to rewards."""

    def columns(rewards):
        return np.array(list(rewards), int), [np.zeros((len(rewards), 1))], np.array(list(rewards.values()))

    endings = Endings(*columns(ended), np.zeros(len(ended), bool), group) if ended else None
    return Message(0, fresh, [TeamTick(spec, 0, Tick(Decisions(*columns(deciding)), endings))], {})


def scorer_after(episodes, messages, **options):
    scorer = EpisodeScorer(RandomPolicy(0), episodes, **options)
    scorer.answer(messages)
    return scorer


def test_an_agent_with_short_episodes_gets_no_more_than_its_share(echo):
    score = play_sim(echo, UNEVEN, episodes=6, agents=2, deterministic=True)
    assert score.rewards == score.lengths == [1, 10] * 3
    assert score.mean_stats == {"Ends": 1.0}


@pytest.mark.parametrize(("episodes", "agents"), [(1, 5), (7, 3), (5, 5), (4, 1)])
def test_exactly_the_episodes_asked_for_are_counted(echo, episodes, agents):
    assert len(play_sim(echo, UNEVEN, episodes=episodes, agents=agents).rewards) == episodes


def test_memory_is_kept_for_each_agent_and_cleared_with_its_episode(tmp_path):
    score = play_sim(models.counter().save(tmp_path / "m.onnx"), UNEVEN, episodes=4, agents=2)
    assert score.rewards == [1, 55, 1, 55]


def test_endless_episodes_are_cut_and_the_game_is_reset(echo):
    endless = "tests.evaluation.games:Endless"
    score = play_sim(echo, endless, episodes=6, agents=2, deterministic=True, max_steps=7)
    assert (sorted(score.rewards), score.cut_off, score.timed_out) == ([1, 1, 1, 7, 7, 7], 3, 3)


def test_the_games_own_time_limit_is_a_time_out_and_no_cut():
    last = message({0: 0, 1: 0}, {0: 1, 1: 1})
    last.ticks[0].tick.ended.interrupted[1] = True
    score = scorer_after(2, [message({0: 0, 1: 0}), last]).score
    assert (score.timed_out, score.cut_off) == (1, 0)


def test_changes_of_action_are_counted_within_each_agents_episode():
    changes = ActionChanges()
    played = [(0, 0, 0.0, 2), (1, 0, 1.0, 0), (0, 1, 0.1, 2), (0, 2, 0.6, 2), (0, 3, 0.6, 1), (0, 0, -1, 0)]
    for agent, step, steer, gear in [*played, (1, 1, 0.0, 1)]:
        actions = Actions(np.array([steer]), np.array([gear]))
        changes(Moment(SPEC, 0, step, agent, [], None, 0.0, False, actions=actions))
    assert (changes.share, changes.shares.tolist()) == (0.75, [0.5, 0.5])
    assert changes.distances[0] == pytest.approx(0.4)


def test_an_episode_that_never_ends_is_cut_off_by_default(echo):
    score = play_sim(echo, "tests.evaluation.games:Endless", episodes=2, agents=2, deterministic=True)
    assert (score.rewards, score.cut_off) == ([1, 10_000], 1)


def test_an_agent_that_falls_silent_ends_the_evaluation(monkeypatch):
    monkeypatch.setattr("dojo_bridge.evaluation.scorer.LONGEST_SILENCE", 5)
    with pytest.raises(DojoError, match="stopped asking"):
        scorer_after(1, [message({1: 0}), *[message({0: 0})] * 9])


def test_parameters_reach_the_game_and_unknown_ones_are_refused(echo):
    assert play_sim(echo, UNEVEN, episodes=1, agents=1, deterministic=True, parameters={"level": 4}).mean == 4
    with pytest.raises(DojoError, match=r"no environment parameter 'levle'\. Did you mean 'level'"):
        play_sim(echo, UNEVEN, episodes=1, parameters={"levle": 4})


def test_epsilon_is_the_share_of_random_decisions(echo):
    score = play_sim(echo, UNEVEN, episodes=1500, agents=1, deterministic=True, epsilon=0.2)
    assert np.mean(np.array(score.rewards) != 1) == pytest.approx(0.2, abs=0.035)


def test_a_model_for_another_game_is_refused(tmp_path):
    with pytest.raises(DojoError, match=r"does not fit 'Uneven'.*gives 1, but the model's obs_0 takes 16"):
        play_sim(models.maze_solver().save(tmp_path / "m.onnx"), UNEVEN, episodes=1)


def test_agents_may_come_and_go_and_skip_ticks():
    messages = [
        message({1: 99, 2: 0}),  # reward before the first action
        message({}, ended={1: 1}),
        message({2: 2, 3: 0}),
        message({4: 0}, ended={3: 5, 9: 99}),  # 4 begins after the three that count, and 9 never acted
        message({}, ended={4: 99}),
        message({}, ended={2: 2}),
    ]
    score = scorer_after(3, messages).score
    assert (score.rewards, score.lengths) == ([1, 4, 5], [1, 2, 1])


def test_episodes_lost_to_a_restart_are_played_again():
    messages = [message({1: 0}), message({1: 99}), message({1: 0}, fresh=True), message({}, ended={1: 3})]
    assert scorer_after(1, messages).score.rewards == [3]


def test_statistics_of_episodes_that_do_not_count_are_left_out():
    messages = [message({1: 0, 2: 0}), message({2: 0}, {1: 0}), message({}, {2: 0})]  # only 2 counts
    for value, each in enumerate(messages):
        each.stats["Height"] = [(value, None)]
    assert scorer_after(1, messages).score.stats == {"Height": [0, 2]}


def test_group_rewards_are_averaged_over_all_episodes():
    messages = [message({1: 0}), message({1: 0}, {1: 0}), message({1: 0}, {1: 0}, group=np.array([3.0]))]
    score = scorer_after(2, messages).score
    assert (score.rewards, score.mean_stats) == ([0, 3], {GROUP_REWARD: 1.5})


def test_one_of_several_behaviors_must_be_chosen():
    other = GameSpec("Runner", SPEC.sensors, continuous_size=2)
    messages = [
        message({1: 0}),
        message({2: 0}, spec=other),
        message({}, {2: 9}, spec=other),
        message({}, {1: 1}),
    ]
    assert scorer_after(1, messages, behavior="Walker").score.rewards == [1]
    with pytest.raises(DojoError, match="--behavior"):
        scorer_after(1, messages)
    with pytest.raises(DojoError, match="Did you mean 'Walker'"):
        scorer_after(1, messages * 500, behavior="Waker")


def test_random_play_is_uniform_over_the_allowed_actions():
    spec = GameSpec("Any", SPEC.sensors, branches=(3, 2))
    deciding = Decisions(
        np.arange(3000), [], np.zeros(3000), np.tile([True, False, True, False, True], (3000, 1))
    )
    first, second = RandomPolicy(0).act(spec, deciding, np.ones(3000, bool)).discrete.T
    assert np.bincount(first) / 3000 == pytest.approx([0.5, 0, 0.5], abs=0.03)
    assert (second == 1).all()


@pytest.mark.parametrize("count", [2, 3, 30, 5000])
def test_the_interval_is_students(count):
    rewards = np.random.default_rng(count).normal(size=count)
    expected = stats.t.interval(0.95, count - 1, rewards.mean(), stats.sem(rewards))
    assert Score(list(rewards)).interval == pytest.approx(expected, rel=1e-4)


def test_games_of_unequal_size_keep_the_mean_of_the_episodes():
    score = Score([1.0, 1.0, 1.0, 5.0], games=[0, 0, 0, 1])
    assert (score.mean, score.by_game) == (2, [0.5, 3.5])


def test_the_normalised_score_of_the_dqn_papers_breakout():
    assert normalised_score(Score([401.2]), Score([1.7]), Score([31.8])) == pytest.approx(1327.2, abs=0.05)
    assert normalised_score(Score([5.0]), Score([1.0]), Score([1.0])) is None
