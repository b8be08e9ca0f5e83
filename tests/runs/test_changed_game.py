"""Resuming a game whose rewards may have been changed in its code, which no setting shows."""

import shutil

import numpy as np
import pytest

from dojo_sims.ball import Ball
from dojo_sims.game import Tick
from dojo_sims.maze import Maze
from dojo_trainers.algorithms.learner import Learner
from tests.runs.commands import DIRECT
from tests.runs.games import SIDES, Side, copies
from tests.runs.setups import config_of, every_trainer
from tests.training import play, quick_entry, score, start


class Swapped(Side):
    """The other side pays, and less than the old best model ever scored."""

    def earn(self, right):
        return 0.5 * ~right


SWAPPED = {
    trainer: type(game.__name__, (game,), {"spec": SIDES[trainer].spec, "__module__": __name__})
    for trainer, game in copies(Swapped).items()
}
globals().update({game.__name__: game for game in SWAPPED.values()})


def test_after_a_change_of_rewards_the_best_model_is_one_of_todays_game(project, driver):
    keys = {"learning_rate_schedule": "constant"}
    project.train(DIRECT, every_trainer(max_steps=384, **keys), games=SIDES.values())
    assert [score(project.results(game).best_model, Side) for game in SIDES.values()] == [1] * 4
    output = project.train(driver, every_trainer(max_steps=4800, **keys), "--resume", games=SWAPPED.values())
    assert output.count("the saved replay is dropped") == 2
    for game in SWAPPED.values():
        assert score(project.results(game).model, Swapped) == 0.5
        assert score(project.results(game).best_model, Swapped) == 0.5


def test_stop_patience_counts_from_todays_scores(tmp_path):
    entry = quick_entry("dqn", max_steps=640, stop_patience=300, learning_rate_schedule="constant")
    play(start(game := Side(32, seed=0), entry, tmp_path), game)
    run = start(game := Swapped(32, seed=0), entry | {"max_steps": 10**4}, tmp_path, resume=True)
    play(run, game)
    assert score(run.folder.best_model, Swapped) == 0.5


def test_a_new_play_is_judged_like_a_resume(tmp_path):
    entry = quick_entry("dqn", max_steps=4800, learning_rate_schedule="constant")
    play(run := start(game := Side(32, seed=0), entry, tmp_path), game, until=640)
    run.meet_new_play()
    assert score(run.folder.best_model, Side) == 1
    play(run, Swapped(32, seed=0))
    assert run.learner.replay.start_count < 4800 - 600
    assert score(run.folder.best_model, Swapped) == 0.5


class Dozer(Side):
    """Agent 0 asks for one decision, and neither asks again nor ends."""

    def step(self, actions):
        if len(actions.discrete) < len(self.agents):
            actions = type(actions)(*(np.concatenate([each[:1], each]) for each in actions))
        deciding, ended = (
            each._replace(**{name: _without_first(value) for name, value in each._asdict().items()})
            for each in super().step(actions)
        )
        return Tick(deciding, ended)


def _without_first(column):
    return (
        [each[1:] for each in column]
        if isinstance(column, list)
        else column
        if column is None
        else column[1:]
    )


def test_an_agent_that_stops_asking_does_not_hold_up_an_evaluation(tmp_path, monkeypatch):
    monkeypatch.setattr("dojo_trainers.selection.evaluation.LONGEST_SILENCE", 20)
    play(start(game := Side(8, seed=0), quick_entry("fast_ppo", max_steps=640), tmp_path), game)
    run = start(game := Dozer(8, seed=0), quick_entry("fast_ppo", max_steps=10**4), tmp_path, resume=True)
    play(run, game, until=640 + 7 * 50)
    assert game.ticks > 40
    assert run.evaluation is None


def unlearn_from_step_960():
    learn = Learner.learn

    def learn_the_opposite(learner, experience, step):
        if step > 960:
            experience.rows.rewards[:] = 0.5 - 1.5 * experience.rows.rewards
        return learn(learner, experience, step)

    Learner.learn = learn_the_opposite


def test_in_the_same_game_the_best_model_survives_a_collapse_and_a_resume(project, driver):
    def config(max_steps):
        keys = {"keep_checkpoints": 2, "checkpoint_interval": 400, "learning_rate_schedule": "constant"}
        config = every_trainer(max_steps=max_steps, **keys)
        for name in ("Side_dqn", "Side_fast_sac"):  # so that they forget
            config["behaviors"][name]["hyperparameters"] |= {"buffer_size": 256, "steps_per_update": 16}
        return config

    project.train(driver, config(1920), games=SIDES.values(), prepare=unlearn_from_step_960)
    for game in SIDES.values():
        results = project.results(game)
        assert score(results.best_model, Side) == 1
        assert results.best.step < min(results.numbered_steps())
    assert score(project.results(SIDES["dqn"]).model, Side) == 0

    project.train(driver, config(2240), "--resume", games=SIDES.values(), prepare=unlearn_from_step_960)
    assert [score(project.results(game).best_model, Side) for game in SIDES.values()] == [1] * 4
    assert score(project.results(SIDES["dqn"]).model, Side) == 0


class Door(Side):
    """Naming the side pays 1 and ends the episode. Until then nothing changes, and each try costs 0.01."""

    def play(self, actions):
        right = actions.discrete[:, 0] == self.kinds
        return np.where(right, 1.0, -0.01), right, self.steps == 60


def test_dqns_best_model_is_judged_as_it_will_play(project, driver):
    """Exploration gets a stuck model through the door, so its training episodes still read above 0.9."""
    keys = {"exploration_steps": 1, "exploration_final_eps": 0.4, "buffer_size": 256, "gamma": 0.1}
    entry = quick_entry("dqn", max_steps=3200, learning_rate_schedule="constant", **keys)
    project.train(driver, config_of({Door: entry}), games=[Door], prepare=unlearn_from_step_960)
    results = project.results(Door)
    assert score(results.model, Door) < 0
    assert results.best.score == score(results.best_model, Door) == 1


def paying(game, change):
    """The game with other rewards for the same play."""

    class Changed(game):
        def step(self, actions):
            tick = super().step(actions)
            deciding, ended = (
                each and each._replace(rewards=np.float32(change(each.rewards)))
                for each in (tick.deciding, tick.ended)
            )
            return tick._replace(deciding=deciding, ended=ended)

    return Changed


CHANGES = {
    "none": lambda rewards: rewards,
    "halved": lambda rewards: rewards / 2,
    "no cost": lambda rewards: rewards.clip(min=0),
    "no gain": lambda rewards: rewards.clip(max=0),
    "larger gain": lambda rewards: np.where(rewards > 0, 3 * rewards, rewards),
}


@pytest.fixture(scope="module", params=[("dqn", Maze), ("fast_sac", Ball)], ids=["dqn", "fast_sac"])
def saved_replay(request, tmp_path_factory):
    """A run's game, entry and folder, and the number of steps in its replay."""
    (trainer, game), folder = request.param, tmp_path_factory.mktemp("replay")
    entry = {"trainer_type": trainer, "hyperparameters": {"steps_per_update": 200}, "max_steps": 6000}
    play(run := start(played := game(16, seed=0), entry, folder), played)
    return game, entry, folder, run.learner.replay.start_count


@pytest.mark.parametrize("change", CHANGES)
def test_the_replay_is_kept_by_default_unless_the_rewards_have_changed(tmp_path, saved_replay, change):
    game, entry, folder, saved_steps = saved_replay
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    played = paying(game, CHANGES[change])(16, seed=1)
    run = start(played, entry | {"max_steps": 10_000}, tmp_path, resume=True)
    assert run.learner.replay.start_count == saved_steps > 5000
    play(run, played)
    assert (run.learner.replay.start_count > 9000) == (change == "none")


@pytest.mark.parametrize("fault", ["damaged", "of another size"])
def test_a_replay_that_cannot_be_used_does_not_stop_a_resume(tmp_path, caplog, fault):
    play(first := start(game := Side(32, seed=0), quick_entry("dqn", max_steps=640), tmp_path), game)
    entry = quick_entry("dqn", max_steps=960, buffer_size=4000 if fault == "damaged" else 3000)
    if fault == "damaged":
        first.folder.replay.write_bytes(first.folder.replay.read_bytes()[:-9] + bytes(9))
    run = start(game, entry, tmp_path, resume=True)
    assert "The run goes on without it" in caplog.text
    assert run.learner.replay.written == 0
    play(run, game)
    assert score(run.folder.model, Side) == 1
