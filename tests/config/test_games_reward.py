"""When the game's own reward is on."""

import pytest
import yaml

from dojo_trainers.config.run_config import read_config
from tests.tasks import Cue
from tests.training import QUICK, play, quick_entry, score, start, train

GAIL = {"demo_path": "shown.demo"}
OFF = {"extrinsic": {"strength": 0}}


@pytest.mark.parametrize("section", ["default_settings", "behaviors"])
@pytest.mark.parametrize(
    ("signals", "on"),
    [
        ({"curiosity": None}, True),
        ({"rnd": {"strength": 0.01}}, True),
        ({"gail": GAIL, "curiosity": {}}, True),
        ({"gail": GAIL | {"strength": 0.01}}, True),
        ({"gail": GAIL, "extrinsic": {}}, True),
        ({"gail": GAIL}, False),
        ({"curiosity": {}} | OFF, False),
    ],
)
def test_it_is_off_only_at_strength_0_or_in_pure_imitation_and_the_record_repeats_that(signals, on, section):
    entry = {"trainer_type": "fast_ppo", "reward_signals": signals}
    config = read_config({section: {"A": entry} if section == "behaviors" else entry})
    settings = config.behavior("A")
    assert (settings.reward_signals.uses_extrinsic, settings.reward_signals.extrinsic.strength) == (on, on)
    assert read_config(yaml.safe_load(config.configuration_text({"A": settings}))).behavior("A") == settings


def test_default_settings_keep_it_beside_gail_as_in_mlagents():
    behaviors = {"A": {"trainer_type": "fast_ppo", "reward_signals": {"gail": GAIL}}}
    config = read_config({"default_settings": {"max_steps": 10}, "behaviors": behaviors})
    assert config.behavior("A").reward_signals.uses_extrinsic


def test_a_sweep_over_another_signal_keeps_it():
    config = read_config({"behaviors": {"A": {"trainer_type": "fast_ppo"}}})
    signals = config.settings_with("A", {"reward_signals.curiosity.strength": 0.02}).reward_signals
    assert (signals.extrinsic.strength, signals.curiosity.strength) == (1, 0.02)


@pytest.mark.parametrize("trainer", QUICK)
def test_every_trainer_learns_the_game_when_only_curiosity_is_listed(trainer, tmp_path):
    signals = {"curiosity": {"strength": 0.01, "encoding_size": 8}}
    run = train(Cue, quick_entry(trainer, reward_signals=signals), tmp_path)
    assert score(run.folder.model, Cue) > 0.9


@pytest.mark.parametrize("trainer", QUICK)
def test_a_run_that_had_no_head_for_it_resumes_with_one(trainer, tmp_path):
    signals = {"rnd": {"encoding_size": 8}}
    before = train(Cue, quick_entry(trainer, reward_signals=signals | OFF, max_steps=192), tmp_path)
    game = Cue(32, 0)
    run = start(game, quick_entry(trainer, reward_signals=signals, max_steps=512), tmp_path, resume=True)
    assert run.step == before.step
    play(run, game)
    run.close()
    assert run.learner.signals.names == ("extrinsic", "rnd")
    assert run.learner.updates > before.learner.updates
