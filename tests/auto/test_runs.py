"""Whole runs of `auto`."""

import logging
import re
from contextlib import closing

import numpy as np
import pytest
import yaml

import mlagents_dojo as dojo
from dojo_trainers.config.auto import TUNING_KEYS
from dojo_trainers.core.errors import DivergedError
from dojo_trainers.diagnosis import training
from dojo_trainers.run import pace
from dojo_trainers.selection import plateau
from tests.rewards.demos import record, small
from tests.runs.commands import DIRECT, LEARN, Project, sim
from tests.runs.games import Duel, Side
from tests.runs.setups import config_of, curriculum, side_config
from tests.tasks import AimAndPick, Recall
from tests.training import play, quick_entry, score, start, train

SET_ASIDE = re.compile("|".join([*TUNING_KEYS, "normalize"]))


@pytest.fixture
def run(tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def run(config, game=Side, **options):
        usual = {"run_id": "run", "agents": 32, "seed": 1, "threads": 1, "verbose": False}
        return dojo.train(config, sim=sim(game), results_dir=tmp_path, **usual | options)

    return run


@pytest.mark.parametrize("driver", [pytest.param(LEARN, marks=pytest.mark.plugin), DIRECT])
def test_the_defaults_learn_over_grpc(tmp_path, driver):
    """However slow the learner is, the game waits for some updates after each 2,048 steps."""
    config = config_of({AimAndPick: {"trainer_type": "auto", "max_steps": 10_000}})
    with closing(Project(tmp_path)) as project:
        project.train(driver, config, games=[AimAndPick], agents=64, wire=True)
    assert score(project.results(AimAndPick).model, AimAndPick) > 0.85  # random play earns 0.35


@pytest.mark.plugin
def test_its_memory_learns_under_mlagents_learn(tmp_path):
    config = config_of({Recall: quick_entry("auto", network={"memory": {}})})
    with closing(Project(tmp_path)) as project:
        project.train(LEARN, config, games=[Recall], agents=32, wire=True)
    assert score(project.results(Recall).model, Recall) == 1


def test_the_chosen_pace_is_logged_and_recorded_and_a_repeat_keeps_it(run, monkeypatch, caplog):
    monkeypatch.setattr(pace, "ROUNDS_TO_CHOOSE", 3)
    record = run(side_config("auto", updates_per_step=None, max_steps=1500)).folder / "configuration.yaml"
    [logged] = re.findall(r"Side: a step of the game takes .* so updates_per_step is ([\d.]+)\.", caplog.text)
    chosen = yaml.safe_load(record.read_text())["behaviors"]["Side"]["hyperparameters"]["updates_per_step"]
    assert chosen == float(logged)
    caplog.clear()
    first, second = (
        run(record, force=True, max_steps=640, run_id="a").models["Side"].read_bytes() for _ in "ab"
    )
    assert first == second
    assert "a step of the game" not in caplog.text


def test_with_no_max_steps_it_ends_by_itself_and_the_report_shows_it(run, monkeypatch, caplog, tmp_path):
    for name, value in {"FEWEST_STEPS": 1500, "FEWEST_DECISIONS": 10, "SMALLEST_GAIN": 0.5}.items():
        monkeypatch.setattr(plateau, name, value)
    entry = quick_entry("auto", updates_per_step=0.125, summary_freq=500)
    del entry["max_steps"]
    result = run(config_of({Side: entry}))
    assert "as it has not improved" in caplog.text
    assert 1500 <= result.steps["Side"] < 20_000
    assert score(result.models["Side"], Side) == 1
    assert "auto" in dojo.report(result.folder, tmp_path / "report.html", sim=sim(Side)).read_text("utf-8")


class Contrary(Side):
    """What `Side` asks for at a `pay` of -1."""

    def earn(self, right):
        return 1.0 * ~right


def test_it_recovers_when_the_rewards_change_at_a_resume(run, caplog):
    assert score(run(side_config("auto", max_steps=960)).models["Side"], Side) == 1
    result = run(side_config("auto", max_steps=2400), Contrary, resume=True)
    assert "other rewards" in caplog.text
    assert score(result.models["Side"], Contrary) == 1


def test_it_recovers_when_a_lesson_pays_otherwise(run, caplog):
    lessons = curriculum(1.0, -1.0, measure="progress", threshold=0.4)
    result = run(side_config("auto", max_steps=2400) | lessons)
    assert "other rewards" in caplog.text
    assert score(result.models["Side"], Contrary) == 1


def test_it_learns_in_self_play(run):
    self_play = {"save_steps": 300, "swap_steps": 200, "team_change": 400}
    result = run(config_of({Duel: quick_entry("auto", max_steps=960, self_play=self_play)}), Duel)
    assert score(result.models["Side"], Side) == 1


def test_it_learns_beside_curiosity(tmp_path):
    entry = quick_entry(
        "auto", max_steps=640, reward_signals={"extrinsic": {}, "curiosity": small(strength=0.02)}
    )
    done = train(Side, entry, tmp_path)
    assert score(done.folder.model, Side) == 1
    assert max(done.logger.statistics["Policy/Curiosity Reward"]) > 0


def test_cloning_teaches_it_a_game_that_pays_nothing(tmp_path):
    class Unpaid(Side):
        def earn(self, right):
            return 0.0 * right

    cloning = {"demo_path": record(Side, tmp_path), "strength": 1, "steps": 50_000}
    done = train(Unpaid, quick_entry("auto", max_steps=800, behavioral_cloning=cloning), tmp_path)
    assert score(done.folder.model, Side, deterministic=False) > 0.7


def test_no_finding_advises_a_key_that_it_sets_aside(tmp_path, monkeypatch):
    """With these thresholds any policy shows both signs. `normalize` is off as after such a checkpoint."""
    monkeypatch.setattr(training, "SATURATED_SHARE", 0)
    monkeypatch.setattr(training, "LOW_DISCRETE_ENTROPY", np.inf)
    monkeypatch.setattr(training, "LOW_CONTINUOUS_ENTROPY", np.inf)

    class Far(AimAndPick):
        def observe(self):
            return [1000 * super().observe()[0]]

    game = Far(32, 0)
    started = start(game, quick_entry("auto", network={"normalize": False}), tmp_path)
    play(started, game, until=320)
    started.monitor._recent_from = 0
    play(started, game, until=384)
    findings = [*started.monitor.findings.values(), *started.monitor._signs_in_policy()]
    assert {each.kind for each in findings} == {"huge-input", "saturated-action", "collapsed-entropy"}
    assert not SET_ASIDE.search(" ".join(map(str, findings)))


def test_nor_does_a_run_that_ends_untrained_or_diverges(tmp_path, caplog):
    learner = train(Side, quick_entry("auto", max_steps=64), tmp_path).learner
    learner.optimiser.weights.fill_(1e6)
    with pytest.raises(DivergedError) as raised:
        learner.check_weights()
    assert "untrained" in caplog.text
    assert not SET_ASIDE.search(f"{caplog.text} {raised.value}")


@pytest.mark.plugin
def test_a_stock_run_goes_on_with_one_word_changed_and_resumes_under_the_other_command(tmp_path):
    stock = quick_entry("fast_ppo", max_steps=700) | {"trainer_type": "ppo"}
    config, scene = config_of({AimAndPick: stock | {"trainer_type": "auto"}}), {"games": [AimAndPick]}
    with closing(Project(tmp_path)) as project:
        project.train(LEARN, config_of({AimAndPick: stock}), run_id="stock", **scene)
        assert "keeps the layers" in project.train(LEARN, config, "--initialize-from=stock", **scene)
        project.train(DIRECT, config, "--resume", "--max-steps=800", **scene)
    before, after = (score(project.results(AimAndPick, run).model, AimAndPick) for run in ("stock", "run"))
    assert after > 0.9 * before > 0.5
