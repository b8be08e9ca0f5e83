"""Self-play with real commands: under mlagents-learn and on the direct bridge."""

import re

import pytest

from dojo_trainers.self_play.snapshots import SNAPSHOTS_FORMAT
from tests.runs.commands import DIRECT, LEARN
from tests.runs.games import DUELS, Side
from tests.runs.setups import config_of, curriculum
from tests.self_play.games import PAYING, Attack, Defence, PaidDuel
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
    swaps = re.findall(r"Team (\d) of \S+ plays its model of step (\d+)", output)
    assert {team for team, _ in swaps} == {"0", "1"}
    assert len({step for _, step in swaps}) == 2
    # Up to here the opponent is the untrained snapshot. One that followed the learner would draw.
    assert results.statistics()["Environment/Cumulative Reward"][768] > 0.25
    assert results.status[game.spec.behavior]["elo"] > 1210
    assert score(results.best_model, Side) == 1
    assert "against the best" in output


@pytest.mark.plugin
def test_under_mlagents_learn_the_rating_rises_though_the_winner_ends_below_0(project):
    game = PAYING[-0.05, -1]
    entry = quick_entry("fast_poca", max_steps=1100, learning_rate=0.06, self_play=SELF_PLAY)
    project.train(LEARN, config_of({game: entry}), "--num-envs=2", games=[game], agents=32, wire=True)
    assert project.results(game).checkpoint.elo > 1230


@pytest.mark.plugin
@pytest.mark.parametrize("defender", ["dqn", "ppo"])
def test_under_mlagents_learn_two_behaviors_take_turns_also_with_a_stock_trainer(project, defender):
    keys = {"max_steps": 1100, "learning_rate": 0.06, "self_play": SELF_PLAY}
    defence = quick_entry("dqn", **keys) if defender == "dqn" else stock_entry(**keys)
    entries = {Attack: quick_entry("fast_ppo", **keys), Defence: defence}
    output = project.train(LEARN, config_of(entries), games=[Attack, Defence], agents=32)
    assert score(project.results(Attack).model, Side) == 1
    assert project.results(Defence).model.exists()
    assert ("against the best" in output) == (defender == "dqn")


def stock_entry(learning_rate, **keys):
    hyperparameters = {"batch_size": 64, "buffer_size": 256, "learning_rate": learning_rate}
    return {"trainer_type": "ppo", "hyperparameters": hyperparameters, **keys}


@pytest.mark.plugin
def test_without_self_play_the_same_duel_stays_a_draw(project):
    game, results = DUELS["fast_ppo"], project.results(DUELS["fast_ppo"])
    config = duel("fast_ppo", 1100)
    del config["behaviors"][game.spec.behavior]["self_play"]
    project.train(LEARN, config, games=[game], agents=64)
    assert results.statistics()["Environment/Cumulative Reward"][768] == pytest.approx(0, abs=0.1)
    assert "elo" not in results.status[game.spec.behavior]


@pytest.mark.plugin
def test_a_killed_run_resumes_with_its_rating_and_snapshots(project):
    game, results = DUELS["fast_ppo"], project.results(DUELS["fast_ppo"])
    config = duel("fast_ppo", 10**9)
    [entry] = config["behaviors"].values()
    entry["checkpoint_interval"] = 1000
    snapshots = results.checkpoint_file.with_name("snapshots.pt")
    command = project.start(LEARN, config, games=[game], agents=64)
    command.wait_until(results.numbered_steps)
    command.kill()
    step, rating = results.checkpoint.step, results.checkpoint.elo
    assert results.checkpoint.elo > 1210
    results.status_file.unlink()

    entry["max_steps"] = step + 32
    project.train(LEARN, config, "--resume", games=[game], agents=64)
    assert results.checkpoint.step == step + 32
    assert results.status[game.spec.behavior]["elo"] == pytest.approx(rating, abs=5)
    assert score(results.model, Side) == 1
    assert SNAPSHOTS_FORMAT.read(snapshots)["snapshots"][0]["step"] == 0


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
