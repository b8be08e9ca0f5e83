"""How play is scored, and which model becomes the best."""

from dataclasses import replace

import numpy as np
import pytest

from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.algorithms.settings import SelectionSettings
from dojo_trainers.curriculum import Curricula
from dojo_trainers.maths.estimates import Episodes, Estimate, censored_score
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.selection.best_model import BestModelTracker
from dojo_trainers.selection.rounds import TrainingRounds
from tests.runs.games import Side, Tightrope
from tests.runs.setups import curricula_in, side_config
from tests.training import TRAINERS, quick_entry, score, start, train

NONE = np.array([], dtype=np.int64)


def episodes(*pairs):
    """From (reward, length)."""
    return Episodes(np.array([pair[0] for pair in pairs], float), np.array([pair[1] for pair in pairs], int))


def test_with_no_episode_under_way_the_score_is_the_mean():
    assert censored_score(episodes((1, 3), (2, 3), (9, 7)), episodes(), NONE).mean == pytest.approx(4)


def test_episodes_that_have_outlasted_the_ended_ones_count_with_what_they_have_earned():
    # One of four ends at length 2, one of the three left at 5, and the other two go on.
    result = censored_score(episodes((2, 2), (5, 5)), episodes((30, 30), (50, 50)), NONE)
    assert result.mean == pytest.approx(2 / 4 + 5 / 4 + 40 / 2)
    assert result.unfinished_share == pytest.approx(0.5)


def test_a_young_episode_that_has_not_been_paid_yet_does_not_lower_the_score():
    assert censored_score(episodes((1, 6), (1, 6)), episodes((0, 2), (0, 5)), NONE).mean == 1


def test_an_episode_from_before_the_start_says_nothing_of_the_lengths_it_had_passed():
    # Two began here, and one of them ended at length 2. The third was 10 long at the start.
    result = censored_score(episodes((0, 2), (8, 20), (8, 20)), episodes(), np.array([10]))
    assert result.mean == pytest.approx(4)


@pytest.mark.parametrize("seed", range(3))
def test_the_score_of_a_short_stretch_finds_the_true_mean_that_the_plain_one_misses(seed):
    """1 a step, for 10 steps or for 100, at even odds. 2,000 agents play for 100 steps."""
    random, ended, under_way = np.random.default_rng(seed), [], []
    for _ in range(2000):
        left = 100
        while (length := random.choice([10, 100])) <= left:
            ended.append((length, length))
            left -= length
        under_way.append((left, left))
    assert np.mean(ended) < 45
    assert censored_score(episodes(*ended), episodes(*under_way), NONE).mean == pytest.approx(55, abs=2)


def model(step, lessons=None, **fields):
    fields = {"progress": {"updates": 1}, "lessons": lessons or {}} | fields
    return Checkpoint("Side", "dqn", step, {}, {}, {}, **fields)


class Play:
    """Episodes of one step each. The model at each is told by its `step`."""

    def __init__(self, episodes, agents=0, best=None, curricula=None):
        curricula, self.slots, self.step = curricula or Curricula({}, 0), AgentSlots(0), 0
        self.slots.enter(range(agents))
        self.tracker = BestModelTracker(SelectionSettings(), curricula, 0, best)
        self.rounds = TrainingRounds(self.tracker, self.slots, curricula, episodes, 0)

    def earn(self, *rounds):
        for reward in (reward for rewards in rounds for reward in rewards):
            self.wait(1, [reward])
        return self

    def wait(self, steps, ending=()):
        for step in range(steps):
            self.step += 1
            if step == steps - 1:
                self.rounds.add_episodes(np.array(ending, float), np.ones(len(ending), int))
            self.rounds.advance(self.step, lambda: model(self.step))

    def go_on(self, steps, reward):
        """Every agent's episode lasts this much longer."""
        self.slots.decisions[: len(self.slots.by_agent)] += steps
        self.slots.rewards[: len(self.slots.by_agent)] += reward
        self.wait(steps)
        return self

    @property
    def best(self):
        return self.rounds.best(model(self.step))


def test_a_model_that_came_at_the_end_of_a_good_round_gets_no_credit_for_it():
    assert Play(4).earn([1, 1, 1, 1], [9, 9, 9, 9], [0, 0, 0, 0]).best.step == 6


@pytest.mark.parametrize("second_round", [30, 100, 3000])
def test_episodes_that_end_together_credit_a_model_near_their_middle(second_round):
    play = Play(4)
    play.wait(30, [1] * 4)
    play.wait(second_round, [2] * 4)
    assert 0.35 < (play.tracker.best.step - 30) / second_round < 0.65


def test_one_lucky_episode_does_not_beat_a_steady_round():
    assert Play(4).earn([2, 2, 2, 2], [0, 0, 0, 12]).tracker.best.score == 2


def test_a_round_has_an_episode_for_each_agent():
    assert Play(2, agents=8).earn([1] * 7).tracker.best is None
    assert Play(2, agents=8).earn([1] * 8).tracker.best is not None


def test_the_newest_model_is_the_best_while_play_improves():
    assert Play(4).earn([1, 2, 1, 2], [3, 4, 3, 4], [3]).best.step == 9


def test_of_equally_good_models_one_that_has_played_is_the_best():
    assert Play(4).earn([0.1] * 4, [0.1] * 4, [0.1] * 3).best.step == 2


def test_the_newest_model_is_the_best_when_episodes_have_stopped_ending():
    play = Play(4, agents=4).earn([3, 3, 3, 3], [2, 2, 2, 2])
    assert play.best.step == 2
    assert play.go_on(100, reward=100).best.step == 108


def test_after_a_resume_only_a_gain_speaks_for_the_newest_model():
    """Costs so far would look better than any whole episode's."""
    assert Play(4, agents=4, best=model(0, score=-80)).go_on(20, reward=-20).best.step == 0
    assert Play(4, agents=4, best=model(0, score=14)).go_on(10, reward=10).best.step == 0
    assert Play(4, agents=4, best=model(0, score=14)).go_on(20, reward=20).best.step == 20


def test_a_best_model_without_a_score_gives_way_to_any_later_one():
    assert Play(4, agents=4, best=model(0)).go_on(20, reward=-20).best.step == 20


def test_an_untrained_model_is_never_the_best():
    play, untrained = Play(4), model(1, progress={"updates": 0})
    play.tracker.add_result(untrained, Estimate(100, 0), np.array([100]), 1)
    assert play.rounds.best(untrained) is None
    assert Play(4, best=replace(untrained, score=100)).earn([1] * 4).best.score == 1


@pytest.mark.parametrize(
    ("stored", "now", "reward", "replaced"),
    [(1, 0, 100, False), (0, 1, -100, True), (1, 1, 0, False), (1, 1, 2, True)],
)
def test_only_a_later_lesson_overrides_a_score(stored, now, reward, replaced):
    best = model(0, {"pay": stored}, score=1)
    tracker = BestModelTracker(SelectionSettings(), curricula_in(now), 0, best)
    tracker.add_result(model(1, {"pay": now}), Estimate(reward, 0), np.array([reward]), 1)
    assert (tracker.best is not best) == replaced


def test_a_stop_just_after_a_change_of_lesson_does_not_carry_the_old_score_into_the_new_one():
    """After a resume, no model of the harder lesson could beat it."""
    curricula = curricula_in(0)
    play = Play(4, curricula=curricula).earn([100] * 4)
    curricula.lessons["pay"] = 1
    assert play.rounds.best(model(5, {"pay": 1})).score is None


class Frozen:
    """An off-policy run of one agent. Each episode has ten steps, and what it earns is given."""

    def __init__(self, tmp_path):
        self.run = start(Side(1, seed=0), quick_entry("dqn", max_steps=10**9, judge_episodes=10), tmp_path)
        self.selection, self.step = self.run.selection, 0
        self.played = {}  # by step, what the model of that step earns when it is frozen

    def model(self):
        self.run.learner.updates += 1
        return replace(self.run.checkpoint(), step=self.step)

    def train(self, steps, reward, frozen_reward=None):
        for _ in range(steps // 100):
            self.step += 100
            self.played[self.step] = reward if frozen_reward is None else frozen_reward
            self.selection.add_episodes(np.full(10, float(reward)), np.full(10, 10))
            self.selection.advance(self.step, self.model, self.model)
            self._evaluate()
        return self

    def _evaluate(self):
        if evaluation := self.selection.evaluation:
            evaluation.rewards += [self.played[evaluation.plan.model.step]] * evaluation.missing

    def at_a_stop(self):
        return self.played[self.selection.best(self.model()).step]

    def at_the_end(self):
        newest = self.model()
        while not self.selection.advance_last(newest):
            self._evaluate()
        return self.played[self.selection.best(newest).step]


@pytest.mark.parametrize("ending", [Frozen.at_a_stop, Frozen.at_the_end])
def test_a_peak_between_two_evaluations_is_not_lost(tmp_path, ending):
    assert ending(Frozen(tmp_path).train(10_500, 42).train(2000, 100).train(2000, 20)) == 100


def test_at_a_stop_training_counts_where_evaluations_have_borne_it_out(tmp_path):
    assert Frozen(tmp_path).train(10_500, 81).train(2000, 90).at_a_stop() == 90


@pytest.mark.parametrize("ending", [Frozen.at_a_stop, Frozen.at_the_end])
def test_training_that_has_misled_does_not_replace_an_evaluated_model(tmp_path, ending):
    run = (
        Frozen(tmp_path)
        .train(9000, 2.6, frozen_reward=1)
        .train(1500, 2.5)
        .train(2000, 2.9, frozen_reward=0.1)
    )
    assert ending(run) == 2.5


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_run_that_never_updates_has_no_best_model(tmp_path, trainer):
    run = train(Side, quick_entry(trainer, max_steps=96, judge_episodes=1), tmp_path)
    assert run.folder.model.exists()
    assert not run.folder.best_model.exists()


def test_where_good_play_never_ends_the_best_model_plays_on_and_the_console_says_so(project, driver):
    keys = {"learning_rate": 0.05, "beta": 0, "judge_episodes": 200, "time_horizon": 8}
    output = project.train(
        driver, side_config("fast_ppo", max_steps=3200, summary_freq=1600, **keys), games=[Tightrope]
    )
    results = project.results(Side)
    assert results.best_model.read_bytes() == results.model.read_bytes()
    assert score(results.best_model, Side) == 1
    statistics = results.statistics()
    earned = statistics["Environment/Unfinished Episode Reward"][3200]
    assert earned == statistics["Environment/Unfinished Episode Length"][3200] > 40
    assert f"Episodes under way have earned {earned:.3f} in {earned:.0f} decisions." in output
