"""Reward signals and cloning under both commands, judged from the exported model."""

from dojo_sims.game import Actions
from tests.rewards.demos import KnowsTheKind, record, small
from tests.runs.commands import DIRECT
from tests.runs.games import SIDES, Side
from tests.runs.setups import config_of, side_config
from tests.training import quick_entry, score

STOCK_NAMES = {
    *(
        f"Policy/{name} {what}"
        for name in ("Curiosity", "Rnd", "Gail")
        for what in ("Reward", "Value Estimate")
    ),
    *(
        f"Losses/{name} Loss"
        for name in ("Curiosity Forward", "Curiosity Inverse", "RND", "GAIL", "Pretraining")
    ),
    *(f"Policy/GAIL {name}" for name in ("Policy Estimate", "Expert Estimate", "Grad Mag Loss")),
}


class Contrary(KnowsTheKind):
    """Names the side for which the game pays nothing."""

    def act(self, *arguments):
        continuous, discrete = super().act(*arguments)
        return Actions(continuous, 1 - discrete)


def test_the_demonstrator_is_followed_against_the_game_and_all_is_logged(project, driver):
    path = record(Side, project.folder, Contrary)
    signals = {"extrinsic": {"strength": 0}, "curiosity": small(strength=0.01), "rnd": small(strength=0.01)}
    keys = {
        "reward_signals": signals | {"gail": small(demo_path=path, use_actions=True, strength=0.1)},
        "behavioral_cloning": {"demo_path": path, "strength": 10, "steps": 10**9},
        "max_steps": 512,
        "summary_freq": 256,
    }
    entries = {SIDES[trainer]: quick_entry(trainer, **keys) for trainer in ("fast_ppo", "fast_sac")}
    project.train(driver, config_of(entries), games=entries)
    for game in entries:
        assert score(project.results(game).model, game) == 0
        assert project.results(game).statistics().keys() >= STOCK_NAMES


def test_a_replay_that_was_saved_without_signals_serves_them_after_a_resume(project):
    keys = {"save_replay_buffer": True, "buffer_init_steps": 256, "summary_freq": 64}
    project.train(DIRECT, side_config(max_steps=512, **keys), games=[Side])
    signals = {"extrinsic": {}, "curiosity": small(strength=0.01)}
    project.train(
        DIRECT, side_config(max_steps=640, reward_signals=signals, **keys), "--resume", games=[Side]
    )
    assert 640 in project.results(Side).statistics()["Losses/Curiosity Forward Loss"]
    assert score(project.results(Side).model, Side) == 1
