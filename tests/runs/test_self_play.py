"""Self-play with real commands: through the ghost trainer of mlagents-learn, and on the direct bridge."""

import re

import pytest

from tests.runs.commands import DIRECT, LEARN
from tests.runs.games import DUELS, Side
from tests.runs.setups import config_of, curriculum
from tests.self_play.games import PaidDuel
from tests.training import TRAINERS, quick_entry, score

SELF_PLAY = {
    "save_steps": 800,
    "swap_steps": 30,
    "team_change": 400,
    "window": 10,
    "play_against_latest_model_ratio": 0,
}


def duel(trainer, max_steps):
    entry = quick_entry(
        trainer, max_steps=max_steps, summary_freq=256, learning_rate=0.06, self_play=SELF_PLAY
    )
    return config_of({DUELS[trainer]: entry})


@pytest.mark.plugin
@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_trainer_learns_to_beat_its_past_selves(project, trainer):
    game, results = DUELS[trainer], project.results(DUELS[trainer])
    output = project.train(LEARN, duel(trainer, 1100), "--debug", games=[game], agents=64)
    assert score(results.model, Side) == 1
    swaps = re.findall(r"Swapping snapshot (\w+) to id \S+ with team (\d) learning", output)
    assert {snapshot for snapshot, _ in swaps} == {"0", "1"}
    assert {team for _, team in swaps} == {"0", "1"}
    # Up to here the opponent is the untrained snapshot. One that followed the learner would draw.
    assert results.statistics()["Environment/Cumulative Reward"][768] > 0.25
    assert results.status[game.spec.behavior]["elo"] > 1210
    assert not results.best_model.exists()


@pytest.mark.plugin
def test_without_self_play_the_same_duel_stays_a_draw(project):
    game, results = DUELS["fast_ppo"], project.results(DUELS["fast_ppo"])
    config = duel("fast_ppo", 1100)
    del config["behaviors"][game.spec.behavior]["self_play"]
    project.train(LEARN, config, games=[game], agents=64)
    assert results.statistics()["Environment/Cumulative Reward"][768] == pytest.approx(0, abs=0.1)
    assert "elo" not in results.status[game.spec.behavior]


@pytest.mark.plugin
def test_a_killed_run_resumes_with_its_rating(project):
    game, results = DUELS["fast_ppo"], project.results(DUELS["fast_ppo"])
    config = duel("fast_ppo", 10**9)
    [entry] = config["behaviors"].values()
    entry["checkpoint_interval"] = 1000
    command = project.start(LEARN, config, games=[game], agents=64)
    command.wait_until(results.checkpoint_file.exists)
    command.kill()
    step, rating = results.checkpoint.step, results.checkpoint.elo
    assert results.checkpoint.elo > 1210
    results.status_file.unlink()

    entry["max_steps"] = step + 32
    project.train(LEARN, config, "--resume", games=[game], agents=64)
    assert results.checkpoint.step == step + 32
    assert results.status[game.spec.behavior]["elo"] == pytest.approx(rating, abs=5)
    assert score(results.model, Side) == 1


def test_the_direct_bridge_plays_it_with_several_players_a_thread_and_a_curriculum(project):
    entry = quick_entry("fast_ppo", learning_rate=0.06, summary_freq=256, threaded=True, self_play=SELF_PLAY)
    lessons = curriculum(1.0, 3.0, threshold=0.2, min_lesson_length=64, require_reset=True)
    config, results = config_of({PaidDuel: entry}, **lessons), project.results(PaidDuel)
    output = project.train(DIRECT, config, "--num-envs=2", games=[PaidDuel], wire=True)
    assert score(results.best_model, Side) == 1
    assert "against the best" in output
    assert results.status["pay"]["lesson_num"] == 1
    statistics = results.statistics()
    assert max(statistics["Environment/Cumulative Reward"].values()) > 0.6  # at a pay of 1, half is the most
    assert max(statistics["Self-play/ELO"].values()) > 1230
