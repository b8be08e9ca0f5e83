"""The learner and its workers, with the test deciding who is heard when."""

import threading
import time
from contextlib import ExitStack
from copy import deepcopy

import numpy as np
import pytest
import torch

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.training.driver import Driver
from dojo_bridge.training.workers.collector import RolloutCollector
from dojo_bridge.training.workers.driver import WorkerDriver, WorkerEvent
from dojo_bridge.training.workers.messages import PlayedBatch, SceneVersion, WorkerReply, decode, encode
from dojo_sims.escape import Escape
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.statistics import GROUP_REWARD, REWARD
from dojo_trainers.experience import Ending
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.maths.losses import importance_weights
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.lag import MOST_LAG, POLICY_LAG, STALE_SHARE
from dojo_trainers.run.start import Launch
from dojo_trainers.tape import SWITCH
from tests.runs.games import Busy, Duel, Side
from tests.runs.setups import config_of, curriculum, side_config
from tests.self_play.games import Attack, Defence, HomeWins
from tests.tasks import Endless, Mixed
from tests.training import quick_entry

AGENTS = 12


class Values(LogOutput):
    def __init__(self):
        self.of = {}

    def add(self, behavior, name, value, aggregation):
        self.of.setdefault(name, []).append(value)


class Worker:
    def __init__(self, driver, games, index, launch):
        self.games = [game(AGENTS, launch) for game in games]
        self.collector = RolloutCollector(LocalEnvironment(self.games), launch)
        self._driver, self._numbers = driver, (index, launch)
        self._tell(None)
        self._thread = threading.Thread(target=self.collector.play)
        self._thread.start()
        while not self.exchange().arrivals:
            pass

    def exchange(self):
        reply = decode(encode(self.collector.reply()))
        self._tell(reply)
        return reply

    def stop(self):
        self.collector.stop()
        self._thread.join()

    def _tell(self, reply):
        self.collector.apply(decode(encode(self._driver.answer(WorkerEvent(*self._numbers, reply)))))


class Training:
    def __init__(self, path, ending, config, *games, workers=1):
        torch.set_num_threads(1)
        self._games, self._ending, self.values = games, ending, Values()
        start = Launch(policy_lags=True), RunFolder(path, False), [self.values]
        self.driver = WorkerDriver(workers, read_config(config), *start)
        self.workers = [self.launch(index, index) for index in range(workers)]
        self.run = self.driver.runs[0]

    def launch(self, index, launch):
        worker = Worker(self.driver, self._games, index, launch)
        self._ending.callback(worker.stop)
        return worker

    def play(self, until, worker=0):
        while not until():
            self.workers[worker].exchange()


@pytest.fixture
def training(tmp_path, monkeypatch):
    monkeypatch.setenv(SWITCH, "1")  # these runs are too short for tapes to pay
    with ExitStack() as ending:
        yield lambda *arguments, **keywords: Training(tmp_path / "workers", ending, *arguments, **keywords)


def keep_experiences(run):
    """In the place of learning."""
    kept = []
    run.learner.learn = lambda experience, step: kept.append(experience) or {}
    return kept


def whole_episodes(experience):
    ended = experience.endings != Ending.OPEN
    bounds = zip(experience.first_rows[ended], experience.last_rows[ended] + 1, strict=True)
    rows = [experience.rows.take(slice(*each)) for each in bounds]
    return dict(
        zip(experience.episodes[ended], zip(rows, experience.endings[ended], strict=True), strict=True)
    )


def wait_until(condition):
    while not condition():
        time.sleep(0.001)


@pytest.mark.parametrize(
    ("game", "trainer"), [(Busy, "fast_ppo"), (Mixed, "fast_ppo"), (Escape, "fast_poca")]
)
def test_the_learner_gets_the_rows_and_statistics_of_a_run_without_workers(tmp_path, training, game, trainer):
    network = {"deterministic": True, "memory": {"memory_size": 4, "sequence_length": 4}}
    entry = quick_entry(
        trainer, network=network, buffer_size=1500 if game is Escape else 128, max_steps=10**5
    )
    config = config_of({game: entry})
    remote = training(config, game)
    sent = keep_experiences(remote.run)
    remote.play(lambda: sent)

    environment, values = LocalEnvironment([game(AGENTS, 0)]), Values()
    driver = Driver(environment, read_config(config), Launch(), RunFolder(tmp_path, False), [values])
    actions = driver.answer(environment.reset())
    played = keep_experiences(driver.runs[0])
    while not played:
        actions = driver.answer(environment.step(actions))

    expected, found = whole_episodes(played[0]), whole_episodes(sent[0])
    assert len(expected) >= AGENTS
    for number, (rows, ending) in expected.items():
        assert found[number][1] == ending
        for column, same in zip(rows, found[number][0], strict=True):
            np.testing.assert_equal(same, column)
    for name in (REWARD, *[GROUP_REWARD] * (game is Escape)):
        assert remote.values.of[name][: len(values.of[name])] == pytest.approx(values.of[name])


@pytest.mark.parametrize(("trainer", "allowance"), [("fast_ppo", 128 // 4), ("dqn", 256)])
def test_workers_wait_for_a_slow_learner(training, trainer, allowance):
    training = training(side_config(trainer), Side, workers=2)
    (game,), ticks = training.workers[0].games, -(-allowance // AGENTS)
    wait_until(lambda: game.ticks >= ticks)
    time.sleep(0.1)
    assert game.ticks == ticks
    training.workers[0].exchange()
    wait_until(lambda: game.ticks >= 2 * ticks)


def test_an_off_policy_learner_keeps_its_steps_per_update(training):
    training = training(side_config("dqn", steps_per_update=8, buffer_init_steps=128), Side, workers=2)
    while not training.driver.finished:
        for worker in training.workers:
            worker.exchange()
    learner = training.run.learner
    assert learner.updates == (learner.replay.steps_added - 128) // 8
    assert learner.replay.steps_added >= 2000 - 32 - 2 * AGENTS


def test_importance_weights_worked_by_hand():
    now, played = (
        torch.tensor([[0.5, 0.5], [0.9, 0.9], [0.2, 0.5]]),
        torch.tensor([[0.5, 0.4], [0.3, 0.3], [0.4, 0.5]]),
    )
    assert importance_weights(now.log(), played.log(), 2).flatten().tolist() == pytest.approx([1.25, 2, 0.5])


@pytest.mark.parametrize("trainer", ["fast_ppo", "fast_poca", "reinforce"])
def test_a_stalled_worker_holds_nobody_up_and_its_stale_steps_move_no_policy(training, trainer):
    training = training(side_config(trainer, beta=0, learning_rate_schedule="constant"), Side, workers=2)
    (late,), run = training.workers[1].games, training.run
    wait_until(lambda: late.ticks > 2)
    training.play(lambda: run.learning.rounds > MOST_LAG)
    assert max(training.values.of[POLICY_LAG]) <= 2
    assert not any(training.values.of[STALE_SHARE])

    run.recorder.take()
    step, run.learner.steps_wanted = run.step, 10**6
    training.play(lambda: run.step > step, worker=1)
    assert training.values.of[POLICY_LAG][-1] == run.learning.rounds
    assert training.values.of[STALE_SHARE][-1] == 1

    before = deepcopy(run.actor.state_dict())
    run.learner.optimiser.mean.zero_()  # its momentum
    assert run.learner.learn(run.recorder.take(), run.step)
    assert all(tensor.equal(before[name]) for name, tensor in run.actor.state_dict().items())


def test_a_lagging_update_is_clipped_around_the_newest_policy(training):
    """With one minibatch the ratios are all 1, though another policy played."""
    training = training(
        side_config("fast_ppo", num_epoch=1, batch_size=128, learning_rate=0.1), Side, workers=2
    )
    (late,), run = training.workers[1].games, training.run
    wait_until(lambda: late.ticks > 2)
    training.play(lambda: run.learning.rounds == 2)
    training.play(lambda: run.learning.rounds == 3, worker=1)
    assert max(training.values.of[POLICY_LAG]) == 2
    assert max(training.values.of["Policy/Approximate KL"]) < 1e-9


def test_episodes_of_an_earlier_lesson_do_not_complete_the_next(training):
    lessons = curriculum(1.0, 0.0, 3.0, threshold=0.1, min_lesson_length=20, signal_smoothing=False)
    training = training(side_config("dqn") | lessons, Side, workers=2)
    slow = training.workers[1].games[0]
    wait_until(lambda: slow.ticks > 10)
    training.play(lambda: training.run.checkpoint().lessons != {"pay": 0})
    training.workers[1].exchange()  # all of it from the first lesson
    training.play(lambda: training.values.of["Side/Pay"][-1] != 1, worker=1)
    assert training.run.checkpoint().lessons == {"pay": 1}
    assert training.values.of["Side/Pay"][-1] == 0


def test_the_best_model_is_one_that_played_the_episodes(training):
    training = training(side_config("fast_ppo"), Side, workers=2)
    run, untrained = training.run, training.run.checkpoint()
    wait_until(lambda: training.workers[1].games[0].ticks > 2)
    training.play(lambda: run.learning.rounds == 2)
    step = run.step
    training.play(lambda: run.step > step, worker=1)
    assert run.lag.earlier_model.progress["updates"] == 0 < run.learner.updates
    assert all(
        tensor.equal(untrained.tensors[name]) for name, tensor in run.lag.earlier_model.tensors.items()
    )


def test_the_workers_share_an_evaluation(training):
    entry = quick_entry("dqn", eval_interval=100, judge_episodes=2 * AGENTS - 1, max_steps=10**5)
    training = training(config_of({Endless: entry}), Endless, workers=2)
    training.play(lambda: training.run.evaluation is not None)
    evaluation = training.run.evaluation
    training.workers[1].exchange()
    training.play(lambda: evaluation.rewards)
    assert evaluation.rewards == [10] * AGENTS
    training.play(lambda: not evaluation.missing, worker=1)
    assert evaluation.rewards == [10] * (2 * AGENTS - 1)


def test_an_episode_that_outlasts_its_evaluation_counts_with_its_whole_reward(training, monkeypatch):
    monkeypatch.setattr("dojo_trainers.selection.model_selection.LONGEST_EPISODE", 4)
    entry = quick_entry("dqn", eval_interval=100, judge_episodes=AGENTS, max_steps=10**5)
    training = training(config_of({Endless: entry}), Endless)
    training.play(lambda: training.run.evaluation is not None)
    evaluation = training.run.evaluation
    training.play(lambda: not evaluation.missing)
    step = training.run.step
    training.play(lambda: training.run.step > step + 20 * AGENTS)
    assert evaluation.cut_rewards == [3] * AGENTS
    assert set(training.values.of[REWARD]) == {10}


def test_the_most_recent_value_of_a_statistic_comes_from_the_first_worker_that_plays(training):
    def report(level):
        stats = [(0, {"Level": [(level, Aggregation.MOST_RECENT)]})]
        training.driver.answer(
            WorkerEvent(1, 1, WorkerReply(batches=[PlayedBatch(SceneVersion(), {}, [], stats)]))
        )

    training = training(side_config(), Side, workers=2)
    report(3)
    training.driver.answer(WorkerEvent(0, 2))  # a replacement, which waits for a node
    report(4)
    assert training.values.of["Level"] == [4]


def test_a_lost_worker_costs_its_unfinished_episodes_and_hands_on_its_evaluation(training):
    config = config_of(
        {Endless: quick_entry("dqn", eval_interval=100, judge_episodes=20 * AGENTS, max_steps=10**5)}
    )
    training = training(config, Endless, workers=2)
    run = training.run
    training.play(lambda: run.evaluation is not None)
    training.workers[0].stop()
    step, evaluation = run.step, run.evaluation
    training.workers[0] = training.launch(0, 2)
    assert (run.step, run.slots.by_agent) == (step, {})
    training.play(lambda: not evaluation.missing)
    assert evaluation.rewards == [10] * 20 * AGENTS


def test_a_match_ends_though_the_worker_with_its_games_is_lost(training):
    self_play = {"team_change": 300, "save_steps": 100}
    entry = quick_entry("fast_ppo", self_play=self_play, judge_episodes=4000, max_steps=10**5)
    training = training(config_of({HomeWins: entry}), HomeWins, workers=2)
    matches = training.driver.self_play
    training.play(lambda: matches.challenge is not None and matches.challenge.legs[0])
    training.workers[0].stop()
    training.workers[0] = training.launch(0, 2)
    challenge = matches.challenge
    training.play(lambda: len(challenge.legs) == 2)
    assert len(challenge.legs[0]) == 2000 * AGENTS // 2  # an outcome for each agent of the team


def test_auto_finds_the_teams_and_plays_its_matches(training):
    entry = quick_entry("auto", updates_per_step=0.125, judge_episodes=4, max_steps=10**5)
    training = training(config_of({Duel: entry}), Duel)
    matches = training.driver.self_play
    training.play(lambda: matches.challenge is not None)
    challenge = matches.challenge
    training.play(lambda: matches.challenge is not challenge)
    assert challenge.tally.games >= 4
    assert challenge.tally.draws < challenge.tally.games  # as those of an abandoned match would be


def test_only_the_learning_team_sends_steps(training):
    entry = quick_entry("fast_ppo", self_play={"team_change": 300}, max_steps=10**5)
    training = training(config_of({Attack: entry, Defence: entry}), Attack, Defence)
    attack, defence = training.driver.runs
    training.play(lambda: attack.step > 100)
    assert defence.step == 0
    training.play(lambda: defence.step > 0)
    step = attack.step
    training.play(lambda: defence.step > 100)
    assert attack.step == step
