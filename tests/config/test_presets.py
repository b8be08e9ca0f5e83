"""A preset is a set of ordinary keys below the user's own."""

import logging

import pytest
import yaml

from dojo_trainers.algorithms.sac import SacSettings
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError

WIDE = {"hyperparameters": {"batch_size": 512, "n_step": 5}, "network_settings": {"hidden_units": 300}}


@pytest.fixture(autouse=True)
def _wide_preset(monkeypatch):
    monkeypatch.setattr(SacSettings, "PRESETS", {"wide": WIDE})


def config(trainer="fast_sac", network={}, **keys):  # noqa: B006
    entry = {"trainer_type": trainer, "hyperparameters": keys, "network_settings": network}
    return read_config({"behaviors": {"Side": entry}})


def test_it_fills_in_both_sections_and_the_users_keys_win_even_at_their_defaults(caplog):
    caplog.set_level(logging.INFO)
    whole = config(preset="wide").behavior("Side")
    assert (whole.hyperparameters.batch_size, whole.hyperparameters.n_step) == (512, 5)
    assert whole.network_settings.hidden_units == 300
    assert not caplog.text

    own = config(preset="wide", n_step=1, network={"hidden_units": 128}).behavior("Side")
    assert (own.hyperparameters.batch_size, own.hyperparameters.n_step) == (512, 1)
    assert own.network_settings.hidden_units == 128
    assert "preset wide in n_step (1 in place of 5), hidden_units (128 in place of 300)." in caplog.text


def test_configuration_yaml_spells_it_out_and_so_outlasts_a_change_of_the_preset(monkeypatch):
    run = config(preset="wide")
    used = run.behavior("Side")
    written = yaml.safe_load(run.configuration_text({"Side": used}))
    monkeypatch.setattr(SacSettings, "PRESETS", {"wide": {"hyperparameters": {"batch_size": 8}}})
    assert read_config(written).behavior("Side").model_dump() == used.model_dump()


def test_a_sweep_can_search_over_it():
    for name, batch_size in [("wide", 512), (None, 128)]:
        settings = config().settings_with("Side", {"hyperparameters.preset": name})
        assert settings.hyperparameters.batch_size == batch_size


@pytest.mark.parametrize(
    ("trainer", "name", "words"),
    [
        ("fast_sac", "wid", r"unknown preset 'wid'. Did you mean 'wide'\? This trainer has wide"),
        ("fast_sac", 3, "unknown preset '3'"),
        ("fast_ppo", "wide", "This trainer has none"),
    ],
)
def test_an_unknown_one_is_refused(trainer, name, words):
    with pytest.raises(DojoError, match=words):
        config(trainer, preset=name)


def dqn_preset(**keys):
    return config("dqn", preset="sample_efficient", **keys)


def test_a_users_tau_replaces_the_presets_target_interval_also_in_configuration_yaml():
    run = dqn_preset(tau=0.05)
    used = run.behavior("Side")
    again = read_config(yaml.safe_load(run.configuration_text({"Side": used}))).behavior("Side")
    assert used.hyperparameters.target_update_interval is again.hyperparameters.target_update_interval is None
    assert dqn_preset().behavior("Side").hyperparameters.target_update_interval == 500
    both = dqn_preset(tau=0.5, target_update_interval=100).behavior("Side")
    assert both.hyperparameters.target_update_interval == 100


def test_the_presets_batch_holds_a_sequence_but_the_users_own_is_refused():
    assert dqn_preset(network={"memory": {}}).behavior("Side").hyperparameters.batch_size == 64
    with pytest.raises(DojoError, match="sequence_length 64 is above batch_size 32"):
        dqn_preset(network={"memory": {}}, batch_size=32).behavior("Side")


@pytest.mark.parametrize(
    ("keys", "others", "idle"),
    [
        ({"scale_rewards": True}, {}, True),
        ({"scale_rewards": True}, {"rnd": {}}, False),
        ({"scale_rewards": True, "reward_clip": 1}, {}, False),
        ({}, {}, False),
    ],
)
def test_a_strength_that_scaling_undoes_is_named(caplog, keys, others, idle):
    signals = {"extrinsic": {"strength": 0.1}, **others}
    entry = {"trainer_type": "dqn", "hyperparameters": keys, "reward_signals": signals}
    read_config({"behaviors": {"Side": entry}}).behavior("Side")
    assert ("extrinsic.strength has no effect" in caplog.text) == idle
