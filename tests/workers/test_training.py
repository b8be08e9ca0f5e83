"""Whole runs of `train`, judged from what they export."""

import logging
import tempfile
import time
from itertools import count
from types import SimpleNamespace

import pytest

import mlagents_dojo as dojo
from dojo_bridge.training.workers.driver import WorkerDriver
from dojo_bridge.training.workers.logs import PlayerLogReader, PlayerLogWriter
from dojo_bridge.training.workers.worker import _own_seed
from dojo_trainers.core.errors import DojoError
from dojo_trainers.results.checkpoint import Checkpoint
from tests.ports import free_port
from tests.processes import launch_script
from tests.runs.games import Duel, Outlier, Side, copies
from tests.runs.setups import config_of, curriculum, side_config
from tests.runs.test_critic_sensors_and_smoothness import ToldDuel, assert_goes_by_the_side_alone, told_duel
from tests.tasks import Cue
from tests.training import QUICK, quick_entry, score


class FarCue(Cue):
    """Which only a normalised policy can tell apart."""

    offset = 1000


class Broken(Side):
    def play(self, actions):
        return 1 / 0


class Stalls(Side):
    """In the worker of the second launch."""

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.stalls = seed == _own_seed(1, launch=1)

    def play(self, actions):
        if self.stalls and self.ticks == 5:
            time.sleep(4)
        return super().play(actions)


class NotesItsDraws(Side):
    first_draws = []  # noqa: RUF012

    def earn(self, right):
        if self.ticks == 1:
            self.first_draws.append(tuple(self.parameter("pay", 1.0, 4)))
        return super().earn(right)


class LongerSide(Side):
    """A fault found in the scene, such as episodes of one step, would hide any sign in the policy."""

    def play(self, actions):
        rewards, _, cut_off = super().play(actions)
        return rewards, self.ticks % 10 == 0, cut_off


class NotesItsSeed(Side):
    seeds = []  # noqa: RUF012

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.seeds.append(seed)


CUES = copies(FarCue, tuple(QUICK))


def test_every_trainer_learns_and_resumes_with_more_workers_and_with_none(train):
    def config(max_steps):
        keys = {"network": {"normalize": True}, "max_steps": max_steps, "summary_freq": 500}
        entries = {game: quick_entry(trainer, **keys) for trainer, game in CUES.items()}
        rnd = {"strength": 0.001, "network_settings": {"normalize": True}}  # or the far cue's bonus is huge
        entries[CUES["fast_ppo"]]["reward_signals"]["rnd"] = rnd
        entries[CUES["fast_sac"]]["threaded"] = entries[CUES["fast_poca"]]["threaded"] = True
        return config_of(entries)

    first = train(config(2000), *CUES.values())
    assert {name: score(model, FarCue) for name, model in first.models.items()} == dict.fromkeys(
        first.steps, 1
    )
    assert first.best_models.keys() == first.models.keys()
    assert all(
        {"Policy/Lag", "Environment/Cumulative Reward"} <= each.keys() for each in first.curves.values()
    )
    assert "Policy/Rnd Reward" in first.curves["FarCue_fast_ppo"]

    for workers, max_steps in (3, 2600), (None, 3200):
        result = train(config(max_steps), *CUES.values(), workers=workers, resume=True)
        for name, path in result.checkpoints.items():
            assert max_steps <= Checkpoint.read(path).step < max_steps + 300
            assert result.curves[name]["Environment/Cumulative Reward"].values[0] > 0.65


def test_self_play_learns_rates_and_plays_its_matches(train):
    self_play = {
        "team_change": 400,
        "save_steps": 10**6,
        "swap_steps": 30,
        "play_against_latest_model_ratio": 0,
    }
    result = train(config_of({Duel: quick_entry("fast_ppo", self_play=self_play, summary_freq=200)}), Duel)
    curves = result.curves["Side"]
    assert score(result.best_models["Side"], Side) == 1
    assert curves["Self-play/ELO"].values[-1] > 1220
    assert "Self-play/Match Score" in curves


def test_lessons_and_evaluations_reach_the_workers(train):
    lessons = curriculum(1.0, 5.0, threshold=0.8, min_lesson_length=50, require_reset=True)
    curves = train(side_config("fast_ppo", eval_interval=500, summary_freq=200) | lessons, Side).curves[
        "Side"
    ]
    assert curves["Side/Pay"].values[[0, -1]].tolist() == [1, 5]
    assert curves["Evaluation/Cumulative Reward"].values[-1] == 5


@pytest.mark.parametrize(
    ("fate", "words"), [("lost", "was lost: Its node is gone."), ("silent", "has been silent for 1 seconds.")]
)
def test_a_worker_is_replaced(train, cluster, caplog, fate, words):
    def strike(summary):
        if "Worker 1 on thread has started." in caplog.messages:
            cluster.actors[1].fate = fate
        return caplog.messages.count("Worker 1 on thread has started.") >= 2

    caplog.set_level(logging.INFO)
    limits = {"timeout_wait": 1, "max_lifetime_restarts": -1} if fate == "silent" else {}
    train(side_config(max_steps=10**7, summary_freq=100), Side, callbacks=[strike], **limits)
    assert f"Worker 1 on thread {words} Replacing it." in caplog.messages
    assert [actor.arguments[0].launch for actor in cluster.actors] == list(range(len(cluster.actors)))


def test_a_worker_whose_game_stalls_is_replaced(train, caplog):
    def is_replaced(summary):
        return "Worker 1 on thread has waited 1 seconds for its game. Replacing it." in caplog.messages

    limits = {"timeout_wait": 1, "max_lifetime_restarts": -1}
    train(side_config(max_steps=200_000, summary_freq=100), Stalls, callbacks=[is_replaced], **limits)
    assert is_replaced(None)


def test_the_run_is_saved_while_all_its_workers_are_silent(train, cluster, tmp_path, monkeypatch):
    def fall_silent(summary):
        reached.append(summary.step)
        cluster.actors[0].fate = "silent"

    def is_saved(driver):
        return bool(reached) and path.exists() and Checkpoint.read(path).step >= reached[-1]

    reached, path = [], tmp_path / "run/Side/checkpoint.pt"
    monkeypatch.setattr("dojo_bridge.training.workers.pool.STALL_SECONDS", 0.5)
    monkeypatch.setattr(WorkerDriver, "finished", property(is_saved))
    config = side_config(max_steps=10**7, summary_freq=300, checkpoint_interval=10**7)
    train(config, Side, workers=1, callbacks=[fall_silent], max_lifetime_restarts=0)
    assert Checkpoint.read(path).step >= 300


def test_each_worker_draws_its_own_values_of_a_randomised_parameter(train):
    pay = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 1, "max_value": 2}}
    config = side_config(max_steps=10**7, summary_freq=100) | {"environment_parameters": {"pay": pay}}
    draws = NotesItsDraws.first_draws
    train(config, NotesItsDraws, workers=3, callbacks=[lambda summary: len(draws) == 3])
    assert len(set(draws)) == 3
    assert all(1 < value < 2 for each in draws for value in each)


def test_the_runs_of_several_seeds_share_no_game(train):
    train(side_config(max_steps=50), NotesItsSeed, workers=3, seed=None, seeds=[1, 2, 3])
    assert len(set(NotesItsSeed.seeds)) == len(NotesItsSeed.seeds) == 9


def test_stale_steps_are_no_sign_of_a_collapsed_policy(train, monkeypatch, caplog):
    monkeypatch.setattr("dojo_trainers.run.lag.MOST_LAG", -1)
    result = train(side_config("fast_ppo", max_steps=8000, summary_freq=1000, buffer_size=1024), LongerSide)
    assert set(result.curves["Side"]["Policy/Stale Share"].values) == {1}
    assert "collapsed-entropy" not in caplog.text


def test_an_encoder_of_the_users_script_is_refused(train):
    with pytest.raises(DojoError, match="Workers cannot import __main__:Eye"):
        train(side_config(custom_encoders={"side": "__main__:Eye"}), Side)


def test_the_run_is_saved_when_workers_are_lost_too_often(train, cluster, tmp_path):
    def strike(summary):
        cluster.actors[-1].fate = "lost"

    config = side_config(max_steps=10**7, summary_freq=300)
    with pytest.raises(DojoError, match="It is not replaced, as --max-lifetime-restarts is 1"):
        train(config, Side, workers=1, callbacks=[strike], max_lifetime_restarts=1)
    assert Checkpoint.read(tmp_path / "run/Side/checkpoint.pt").step >= 600


def test_a_fault_in_a_workers_scene_ends_the_run_with_its_cause(train):
    config = side_config(max_steps=10**7) | {"environment_parameters": {"reward": 1e12}}
    with pytest.raises(DojoError, match=r"Worker \d on thread: Behavior 'Side', agent 2, sent 1e\+12"):
        train(config, Outlier)
    with pytest.raises(DojoError, match=r"Worker \d on thread: .*mace"):
        train(config, "mace", force=True)
    with pytest.raises(ZeroDivisionError):
        train(config, Broken, force=True)


def test_the_whole_log_of_a_player_that_cannot_start_is_kept_in_the_run_alone(train, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    log = "open(sys.argv[sys.argv.index('-logFile') + 1], 'w')"
    game = launch_script(tmp_path, f"print(*range(1, 51), sep=chr(10), file={log}, flush=True); sys.exit(1)")
    kept = tmp_path / "run/run_logs/Player-0-failed-start.log"
    for _ in range(2):  # the same command can be given again
        with pytest.raises(DojoError, match=r"Its log ends:\s+31\s[\s\d]+\s50\nThe whole log is ") as fault:
            train(side_config(), env=str(game), workers=1, agents=None)
        assert str(fault.value).endswith(str(kept))
    assert kept.read_text().split() == list(map(str, range(1, 51)))
    assert list((tmp_path / "run").rglob("*.log")) == [kept]
    assert not list(temporary.iterdir())


def test_the_logs_of_a_crashed_player_and_of_a_lost_worker_are_kept(tmp_path):
    (node := tmp_path / "node").mkdir()
    reader, writer = PlayerLogReader(node), PlayerLogWriter(run := tmp_path / "run", first_player=4)
    (node / "Player-1.log").write_text("first")
    assert writer.add(reader.take(last=True, has_played=True)) == []
    (node / "Player-1-crash-1.log").write_text("first, then a crash")
    (node / "Player-1.log").write_text("second, and longer")
    assert writer.add(reader.take(last=True, has_played=True)) == [run / "Player-5-crash-1.log"]
    writer.keep_as_crashes()
    assert {path.name: path.read_text() for path in run.iterdir()} == {
        "Player-5-crash-1.log": "first, then a crash",
        "Player-5-crash-2.log": "second, and longer",
    }


def test_unpacking_deliveries_is_not_counted_as_waiting(train, monkeypatch):
    told, answer = [], WorkerDriver.answer

    def note(driver, event):
        before, update = driver.answering_seconds, answer(driver, event)
        told.append(driver.answering_seconds - before)
        return update

    clock = SimpleNamespace(monotonic=time.monotonic, perf_counter=count(step=1000).__next__)
    monkeypatch.setattr("dojo_bridge.training.workers.pool.time", clock)
    monkeypatch.setattr(WorkerDriver, "answer", note)
    train(side_config(max_steps=300), Side, workers=1)
    assert {seconds // 1000 for seconds in told[1:]} == {2}  # one packing and one unpacking


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"workers": 0, "sim": "maze"}, "from 1 to 512, not 0"),
        ({"workers": "2", "sim": "maze"}, "a whole number"),
        ({"workers": 2}, "the Editor cannot run several times"),
        ({"workers": 2, "env": "Game", "listen": "127.0.0.1"}, "--listen has no use with --workers"),
        ({"workers": 2, "env": "Game", "num_envs": 100}, "each worker's players"),
        ({"workers": 2, "env": "Game", "sim": "maze"}, "Choose one"),
        ({"workers": 2, "sim": "__main__:Mine"}, "Move it to a module"),
        ({"address": "auto", "sim": "maze"}, "--address needs --workers"),
        ({"workers": 2, "address": "nowhere", "sim": "maze"}, "takes HOST:PORT"),
        ({"workers": 2, "address": f"127.0.0.1:{free_port()}", "sim": "maze"}, "No Ray cluster answers"),
    ],
)
def test_wrong_keywords_are_refused_before_anything_starts(cluster, tmp_path, keywords, message):
    with pytest.raises(DojoError, match=message):
        dojo.train(side_config(), results_dir=str(tmp_path), **keywords)
    assert not cluster.actors


def test_workers_send_the_critic_its_own_sensors(train):
    assert_goes_by_the_side_alone(train(told_duel("fast_ppo", 1500), ToldDuel).models["Side"])
