"""Our settings inside `mlagents-learn`."""

import pickle

import pytest
import yaml
from mlagents.trainers.settings import RunOptions

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from dojo_trainers.plugin.settings import SHELLS, _shell, behavior_settings, host_config
from tests.config.test_auto import TUNED
from tests.plugin.hosts import host
from tests.runs.setups import curriculum, side_config
from tests.training import TRAINERS, quick_entry


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (side_config(network={"hiden_units": 1}), "unknown key 'hiden_units'"),
        (side_config(double="flase"), "double: should be a valid boolean"),
        (side_config() | curriculum(1, 2, treshold=1), "unknown key 'treshold'"),
        (side_config(self_play={}, threaded=True), "self_play does not work with threaded"),
        (side_config() | {"checkpoint_settings": {"run_id": ""}}, "run_id: should name a folder"),
        ({"behaviors": dict.fromkeys(["P", "P-best"], quick_entry("dqn"))}, "would both write"),
        ({"behaviors": {"P" * 240: quick_entry("dqn")}}, "too long"),
    ],
)
def test_what_its_own_parser_lets_through_is_refused_before_play(tmp_path, config, words):
    with pytest.raises(SystemExit, match=words), host(tmp_path, config):
        pass


def test_a_learner_that_inherits_its_settings_leaves_those_of_its_parent_fit_for_the_workers(monkeypatch):
    monkeypatch.setitem(LEARNERS, "my_dqn", type("MyDqn", (LEARNERS["dqn"],), {}))
    for shell in (_shell("my_dqn"), SHELLS["dqn"]):
        assert pickle.loads(pickle.dumps(shell)) is shell


def test_two_behaviors_of_the_scene_may_not_share_a_file(tmp_path):
    with host(tmp_path, {"default_settings": quick_entry("dqn")}) as options:
        behavior_settings("P", options.behaviors["P"])
        with pytest.raises(DojoError, match=r"would both write P-best\.onnx"):
            behavior_settings("P-best", options.behaviors["P-best"])


def test_the_flags_reach_a_behavior_of_default_settings(tmp_path):
    (start := tmp_path / "old/Side/checkpoint.pt").parent.mkdir(parents=True)
    start.touch()
    config = {"default_settings": quick_entry("dqn")}
    flags = ["--deterministic", "--initialize-from=old", f"--results-dir={tmp_path}"]
    with host(tmp_path, config, *flags) as options:
        settings = behavior_settings("Side", options.behaviors["Side"])
        assert host_config().checkpoint_settings.run_folder == tmp_path / "ppo"
    assert (settings.network_settings.deterministic, settings.init_path) == (True, str(start))

    with host(tmp_path, config, *flags, program="tune.py") as options:
        assert host_config().behavior("Side").network_settings.deterministic
        with pytest.raises(DojoError, match="--initialize-from does not reach Side"):
            behavior_settings("Side", options.behaviors["Side"])


def test_settings_that_a_program_made_need_no_file(tmp_path):
    with host(tmp_path, None, program="tune.py"):
        parsed = RunOptions.from_dict(side_config()).behaviors["Side"]
        parsed.hyperparameters.dueling = True
        assert behavior_settings("Side", parsed) == read_config(side_config(dueling=True)).behavior("Side")


@pytest.mark.parametrize("default_type", [None, "ppo", "sac", "dqn"])
def test_a_behavior_takes_only_what_default_settings_say(tmp_path, default_type):
    defaults = {"max_steps": 32} | ({"trainer_type": default_type} if default_type else {})
    config = {"default_settings": defaults, "behaviors": {"Side": {"trainer_type": "dqn"}}}
    alone = read_config({"default_settings": {"trainer_type": "dqn", "max_steps": 32}}).behavior("Side")
    with host(tmp_path, config) as options:
        assert behavior_settings("Side", options.behaviors["Side"]) == alone
        recorded = pickle.loads(pickle.dumps(options)).as_dict()
    assert recorded["behaviors"]["Side"]["hyperparameters"] == alone.model_dump()["hyperparameters"]
    assert read_config(yaml.safe_load(yaml.dump(recorded))).behavior("Side") == alone


def test_of_a_key_that_is_given_twice_the_last_wins_with_a_warning(tmp_path, caplog):
    with host(tmp_path, "default_settings:\n trainer_type: dqn\n max_steps: 1\n max_steps: 2") as options:
        assert behavior_settings("Side", options.behaviors["Side"]).max_steps == 2
    assert "'max_steps' is given again in line 4, which wins." in caplog.text


@pytest.mark.parametrize("defaults", [{}, {"trainer_type": "reinforce"}])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_mlagents_learn_takes_our_configuration_yaml(tmp_path, trainer, defaults):
    written = side_config(trainer, self_play={}, network={"memory": {}}) | curriculum(1, 2)
    written["behaviors"]["Stock"] = {"trainer_type": "ppo", "hyperparameters": {"batch_size": 32}}
    config = read_config(written | {"default_settings": {"time_horizon": 5, **defaults}}).with_seed()
    used = config.behavior("Side")
    with host(tmp_path, config.configuration_text({"Side": used}, ["--sim", "ball"])) as options:
        assert behavior_settings("Side", options.behaviors["Side"]) == used
    assert options.env_settings.seed == config.env_settings.seed
    assert options.behaviors["Stock"].time_horizon == 5


@pytest.mark.parametrize("from_file", [True, False])
def test_a_preset_reaches_the_trainer_and_the_record(tmp_path, monkeypatch, from_file):
    wide = {"hyperparameters": {"batch_size": 512, "n_step": 5}, "network_settings": {"hidden_units": 300}}
    monkeypatch.setattr(LEARNERS["dqn"].Settings, "PRESETS", {"wide": wide})
    entry = {"trainer_type": "dqn", "hyperparameters": {"preset": "wide", "n_step": 3}}
    config = {"behaviors": {"Side": entry}}
    with host(tmp_path, config if from_file else None, program="tune.py") as options:
        parsed = (options if from_file else RunOptions.from_dict(config)).behaviors["Side"]
        settings = behavior_settings("Side", parsed)
    for used in (settings, parsed):
        assert (used.hyperparameters.batch_size, used.hyperparameters.n_step) == (512, 3)
        # Settings made in code have every stock key filled in, and those count as the user's.
        assert used.network_settings.hidden_units == (300 if from_file else 128)


@pytest.mark.parametrize(
    ("trainer", "key", "owners"),
    [("fast_ppo", "export_epsilon", "dqn"), ("dqn", "target_kl", "fast_ppo and fast_poca")],
)
def test_a_key_of_another_trainer_is_refused_with_its_owner(tmp_path, trainer, key, owners):
    config = {"behaviors": {"Side": quick_entry(trainer, **{key: 0.1})}}
    with pytest.raises(SystemExit, match=f"'{key}' is a key of {owners}, and not"), host(tmp_path, config):
        pass


@pytest.mark.parametrize(("signals", "strength"), [({"rnd": {}}, 1), ({"gail": {"demo_path": "a.demo"}}, 0)])
def test_the_record_says_whether_the_games_reward_was_on_and_repeats_the_run(tmp_path, signals, strength):
    with host(tmp_path, side_config(reward_signals=signals)) as options:
        settings = behavior_settings("Side", options.behaviors["Side"])
        recorded = yaml.safe_load(yaml.dump(options.as_dict()))
    assert recorded["behaviors"]["Side"]["reward_signals"]["extrinsic"]["strength"] == strength
    assert read_config(recorded).behavior("Side").reward_signals == settings.reward_signals


@pytest.mark.parametrize(
    "config",
    [
        {"behaviors": {"Side": TUNED}},
        {"default_settings": TUNED},
        {"default_settings": TUNED, "behaviors": {"Side": {"max_steps": 500_000}}},
        {"default_settings": {"summary_freq": 10}, "behaviors": {"Side": {"trainer_type": "auto"}}},
        {"default_settings": {"trainer_type": "sac"}, "behaviors": {"Side": {"trainer_type": "auto"}}},
        {"default_settings": {"trainer_type": "poca"}, "behaviors": {"Side": {"trainer_type": "auto"}}},
    ],
)
def test_auto_has_the_same_settings_under_both_commands(tmp_path, config):
    direct = read_config(config).behavior("Side")
    with host(tmp_path, config) as options:
        assert behavior_settings("Side", options.behaviors["Side"]) == direct
        assert (options.behaviors["Side"].max_steps, options.behaviors["Side"].time_horizon) == (
            direct.max_steps,
            8,
        )
        recorded = yaml.safe_load(yaml.dump(pickle.loads(pickle.dumps(options)).as_dict()))
    assert read_config(recorded).behavior("Side") == direct


def test_auto_plays_itself_without_a_thread(tmp_path):
    with host(tmp_path, {"behaviors": {"Side": {"trainer_type": "auto", "self_play": {}}}}) as options:
        assert not behavior_settings("Side", options.behaviors["Side"]).threaded
        assert not options.behaviors["Side"].threaded
