"""Configs and flags: what is refused and in which words, and what is only logged."""

import shlex
from pathlib import Path

import pytest

from dojo_trainers.config.changed import changed_settings
from dojo_trainers.config.keys import overridden
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from tests.runs.setups import curriculum, side_config
from tests.training import TRAINERS, quick_entry

ROOT = Path(__file__).parents[2]


def settings_of(config, name="Side", **flags):
    return read_config(config, flags).behavior(name)


def with_entry(**keys):
    return {"behaviors": {"Side": {"trainer_type": "dqn", **keys}}}


def with_sampler(kind, **parameters):
    sampler = {"sampler_type": kind, "sampler_parameters": parameters}
    return with_entry() | {"environment_parameters": {"pay": sampler}}


REFUSED = {
    "upgrade_config": {"default": {"trainer": "ppo"}},
    "unknown key 'behaviours'. Did you mean 'behaviors'?": {"behaviours": {}},
    "unknown key 'max_step'. Did you mean 'max_steps'?": with_entry(max_step=1),
    "hyperparameters: unknown key 'batchsize'. Did you mean 'batch_size'?": side_config(batchsize=1),
    "network_settings: unknown key 'hiden_units'": side_config(network={"hiden_units": 1}),
    "memory: unknown key 'memorysize'": side_config(network={"memory": {"memorysize": 2}}),
    "normalize: should be a valid boolean": side_config(network={"normalize": "flase"}),
    "learning_rate: should be greater than 0": side_config(learning_rate=-1),
    "batch_size 5000 is above buffer_size 4000": side_config(batch_size=5000),
    "buffer_init_steps 5000 is above buffer_size 4000": side_config(buffer_init_steps=5000),
    "even_checkpoints needs a keep_checkpoints": side_config(even_checkpoints=True, keep_checkpoints=0),
    "Did you mean 'fast_ppo'?": with_entry(trainer_type="fastppo"),
    "Did you mean 'dqn'?": {"behaviors": {"A": {"trainer_type": "dqn"}, "B": {"trainer_type": "DQN"}}},
    "pay.curriculum.1.value: should be a valid number": with_entry() | curriculum(1, "much"),
    "unknown key 'curiousity'. Did you mean": with_entry(reward_signals={"curiousity": {}}),
    "gail.demo_path: is missing": with_entry(reward_signals={"gail": {}}),
    "rnd.learning_rate: should be greater than 0": with_entry(reward_signals={"rnd": {"learning_rate": 0}}),
    "engine_settings.no_graphics: should be a valid boolean": with_entry()
    | {"engine_settings": {"no_graphics": "flase"}},
    "env_settings.env_args: should be a valid list": with_entry() | {"env_settings": {"env_args": "--fast"}},
    "debug: should be a valid boolean": with_entry() | {"debug": "flase"},
    "32 bits": with_entry() | {"env_settings": {"seed": 2**31}},
    "environment_parameters: should hold keys": with_entry() | {"environment_parameters": ["pay"]},
    "unknown key 'treshold'. Did you mean 'threshold'?": with_entry() | curriculum(1, 2, treshold=1),
    "require_reset: should be a valid boolean": with_entry() | curriculum(1, 2, require_reset="flase"),
    "would never end, as it waits for the behavior 'Sid'": with_entry() | curriculum(1, 2, behavior="Sid"),
    "as it waits for the behavior 'Sde'": with_entry()
    | curriculum(1, 2, behavior="Sde")
    | {"default_settings": {"max_steps": 10}},
    "memory_size 7 should be even": side_config(network={"memory": {"memory_size": 7}}),
    "sequence_length 65 is above batch_size 64": side_config(network={"memory": {"sequence_length": 65}}),
    "pay.curriculum: List should have at least 1 item": with_entry() | curriculum(),
    "behaviors.Side: should hold keys": {"behaviors": {"Side": None}},
    "B has trainer_type 'xyz'": {"behaviors": {"A": {"trainer_type": "dqn"}, "B": {"trainer_type": "xyz"}}},
    "self_play always trains to max_steps": side_config(self_play={}, stop_reward=1),
    "--inference needs a trained model": with_entry() | {"checkpoint_settings": {"inference": True}},
    "there is no such run": with_entry() | {"checkpoint_settings": {"initialize_from": "absent"}},
    "num_areas: should be greater than 0": with_entry() | {"env_settings": {"num_areas": 0}},
    "a threshold of progress": with_entry() | curriculum(1, 2, measure="progress", threshold=2),
    "lesson a needs completion_criteria": with_entry()
    | {"environment_parameters": {"pay": {"curriculum": [{"name": "a", "value": 1}] * 2}}},
    "pay.sampler_type: should be 'constant', 'uniform'": with_sampler("normal"),
    "pay: unknown key 'stdev'. Did you mean 'st_dev'?": with_sampler("gaussian", stdev=1),
    "min_value 2.0 is above max_value 1.0": with_sampler("uniform", min_value=2),
    "should start with its lower end": with_sampler("multirangeuniform", intervals=[[0, 1], [3, 2]]),
    "fits Unity's float": with_sampler("constant", value=1e39),
    "would both write P-best.onnx": {"behaviors": dict.fromkeys(["P", "P-best"], quick_entry("dqn"))},
    "too long for a file's name": {"behaviors": {"P" * 240: quick_entry("dqn")}},
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_config_is_refused_before_anything_starts(words):
    with pytest.raises(DojoError) as refusal:
        read_config(REFUSED[words]).refuse_unsupported()
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("config", "key"),
    [
        (side_config(num_epoch=3), "num_epoch"),
        (side_config("fast_ppo", tau=0.1), "tau"),
        (side_config(time_horizon=5), "time_horizon"),
        (side_config(priority_exponent=0.1), "priority_exponent"),
        (side_config(layer_norm=True, layer_sizes=[]), "layer_norm"),
        (side_config(even_checkpoints=True, checkpoint_interval=9), "checkpoint_interval"),
    ],
)
def test_a_key_without_effect_is_logged(caplog, config, key):
    settings_of(config)
    assert f"Side: {key} has no effect" in caplog.text


def test_quoted_words_mean_what_they_say():
    quoted = side_config(threaded="false", even_checkpoints="no", network={"normalize": "false"})
    assert settings_of(quoted) == settings_of(side_config())


def test_the_default_warm_up_shrinks_to_fit_a_small_replay():
    assert (
        settings_of(with_entry(hyperparameters={"buffer_size": 500})).hyperparameters.buffer_init_steps == 500
    )


@pytest.mark.parametrize("defaults", [None, {"max_steps": 10}])
def test_it_is_the_config_that_is_told_to_follow_the_scenes_spelling(defaults):
    config = {"behaviors": {"Keydoor": quick_entry("dqn")}, "default_settings": defaults}
    with pytest.raises(DojoError, match="If 'Keydoor' means it, rename that to 'KeyDoor' in the config"):
        settings_of(config, "KeyDoor")


def test_a_behavior_that_falls_to_default_settings_is_pointed_out(caplog):
    config = side_config(max_steps=7) | {"default_settings": {"trainer_type": "dqn"}}
    assert settings_of(config, "Side2").max_steps == 500_000
    assert "Side2 is not under behaviors, and takes default_settings. If 'Side' means it" in caplog.text
    with pytest.raises(DojoError, match="would train without the settings under 'Side'"):
        settings_of(config, "side")


def test_a_lesson_that_waits_for_another_spelling_of_the_scenes_behavior_is_refused(caplog):
    config = {"default_settings": {"trainer_type": "dqn"}} | curriculum(1, 2, behavior="Keydoor")
    with pytest.raises(DojoError, match=r"lesson Pays1 would never end.*Write 'KeyDoor'"):
        settings_of(config, "KeyDoor")
    settings_of(config, "Keydoor")
    settings_of(config, "Guard")
    assert caplog.text == ""
    settings_of(config, "Keydoor2")  # may be a second behavior
    assert "waits for the behavior 'Keydoor', and not for 'Keydoor2'" in caplog.text


def test_default_settings_with_no_trainer_type_bring_none_of_ppos_values():
    assert settings_of(with_entry() | {"default_settings": {"max_steps": 32}}) == settings_of(
        with_entry(max_steps=32)
    )


def test_a_parameter_may_be_a_quoted_number_or_a_switch():
    config = with_entry() | curriculum("1", "2.5")
    config["environment_parameters"] |= {"size": "3", "walls": True}
    parameters = read_config(config).environment_parameters.values()
    assert [lesson.value.value for each in parameters for lesson in each.curriculum] == [1, 2.5, 3, 1]


def test_a_key_beside_sampler_parameters_counts_if_the_sampler_has_it(caplog):
    config = with_sampler("uniform")
    config["environment_parameters"]["pay"] |= {"max_value": 3, "mean": 2}
    assert read_config(config).environment_parameters["pay"].curriculum[0].value.max_value == 3
    assert "ignores the unknown key 'mean'" in caplog.text


@pytest.mark.parametrize(
    "name", ["Red/Blue", "..", ".", "", " ", "a\0", "a\nb", "\x1b[2J", "configuration.yaml", "é" * 120]
)
def test_a_behavior_name_that_cannot_be_a_folders_is_refused(name):
    with pytest.raises(DojoError, match="Rename it in Behavior Parameters"):
        settings_of({"default_settings": {"trainer_type": "dqn"}}, name)


@pytest.mark.parametrize(("first", "second"), [("P", "P-best"), ("P-best", "P"), ("P", "P.onnx")])
def test_two_behaviors_may_not_share_a_file(first, second):
    config = read_config({"default_settings": {"trainer_type": "dqn"}})
    config.behavior(first)
    with pytest.raises(DojoError, match="would both write"):
        config.behavior(second, beside=[first])


@pytest.mark.parametrize("run_id", ["..", "", ".", " ", "a/..", "../..", "/", "a" * 256])
def test_a_run_id_that_names_no_folder_of_its_own_is_refused(run_id):
    with pytest.raises(DojoError, match="run_id: should name a folder of the run's own"):
        read_config(with_entry(), {"run_id": run_id})


def test_a_run_id_may_hold_a_folder():
    checkpoints = read_config(
        with_entry(), {"run_id": "race/1", "results_dir": Path("out")}
    ).checkpoint_settings
    assert checkpoints.run_folder == Path("out/race/1")


def test_a_number_can_name_a_behavior_or_a_run():
    config = {"behaviors": {2048: quick_entry("dqn")}, "checkpoint_settings": {"run_id": 7}}
    assert settings_of(config, "2048").max_steps == 2000
    assert read_config(config).checkpoint_settings.run_id == "7"


def test_flags_win_over_the_config():
    config = with_entry() | {"env_settings": {"seed": 1, "num_areas": 3}}
    environment = read_config(config, {"seed": 2}).env_settings
    assert (environment.seed, environment.num_areas) == (2, 3)


def test_an_unknown_flag_is_refused():
    with pytest.raises(DojoError, match="Did you mean 'run_id'"):
        read_config(with_entry(), {"runid": "a"})


@pytest.mark.parametrize(
    ("written", "flags", "start"),
    [
        ({"resume": True}, {"initialize_from": "a"}, (False, "a")),
        ({"initialize_from": "a"}, {"resume": True}, (True, None)),
        ({"initialize_from": "a", "resume": True}, {}, (True, None)),
        ({}, {"initialize_from": "a", "resume": True}, (True, None)),
        ({}, {"load_model": True}, (True, None)),
    ],
)
def test_resume_wins_over_initialize_from_unless_only_that_is_a_flag(written, flags, start):
    checkpoints = read_config({"checkpoint_settings": written}, flags).checkpoint_settings
    assert (checkpoints.resume, checkpoints.initialize_from) == start


@pytest.mark.parametrize(("written", "file"), [(None, "checkpoint.pt"), ("Side-64.pt", "Side-64.pt")])
def test_initialize_from_finds_the_file_in_that_run(tmp_path, written, file):
    config, flags = with_entry(init_path=written), {"results_dir": tmp_path, "initialize_from": "old"}
    (tmp_path / "old/Side").mkdir(parents=True)
    with pytest.raises(DojoError, match="Could not initialize from"):
        settings_of(config, **flags)
    (tmp_path / "old/Side" / file).touch()
    assert settings_of(config, **flags).init_path == str(tmp_path / "old/Side" / file)


def test_a_further_behavior_starts_untrained_and_a_renamed_one_is_refused(tmp_path, caplog):
    (tmp_path / "old/Side").mkdir(parents=True)
    (tmp_path / "old/Side/checkpoint.pt").touch()
    entry, flags = {"trainer_type": "dqn"}, {"results_dir": tmp_path, "initialize_from": "old"}
    assert (
        read_config({"behaviors": {"Side": entry, "More": entry}}, flags).behavior("More").init_path is None
    )
    assert "has only Side, so More starts untrained" in caplog.text
    with pytest.raises(DojoError, match=r"it has Side, and no More. If it was renamed, set init_path"):
        read_config({"behaviors": {"More": entry}}, flags).behavior("More")


def test_only_a_missing_seed_is_drawn():
    assert read_config({}, {"seed": 0}).with_seed().env_settings.seed == 0
    seeds = {read_config({}).with_seed().env_settings.seed for _ in range(20)}
    assert len(seeds) > 1
    assert seeds <= set(range(10_000))


def test_changed_settings_are_those_that_differ_from_the_trainers_defaults():
    config = with_entry(hyperparameters={"batch_size": 128, "dueling": True}, network_settings={"memory": {}})
    assert changed_settings(settings_of(config)) == {
        "trainer_type": "dqn",
        "dueling": True,
        "sequence_length": 64,
        "memory_size": 128,
    }


EXAMPLES = sorted(set((ROOT / "config").rglob("*.yaml")) - {ROOT / "config/sweep.yaml"})


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_and_its_configuration_yaml_mean_the_same_and_have_no_idle_key(path, tmp_path, caplog):
    config = read_config(path, {"run_id": "1e3"}).with_seed()
    config.refuse_unsupported()
    used = {name: config.behavior(name) for name in config.behaviors or ["Any"]}
    assert {settings.trainer_type for settings in used.values()} <= {*TRAINERS, "fast_poca"}

    (tmp_path / "configuration.yaml").write_text(config.configuration_text(used))
    again = read_config(tmp_path / "configuration.yaml")
    assert {name: again.behavior(name) for name in used} == used
    assert again.configuration_text({}) == config.configuration_text(used)
    assert again.env_settings == config.env_settings
    assert again.environment_parameters == config.environment_parameters
    assert caplog.text == ""


def test_configuration_yaml_records_the_game_in_a_comment_that_no_flag_can_leave(tmp_path):
    config = read_config(with_entry())
    command = ["--sim", "my games:Ball; rm", "--agents", "256"]
    assert shlex.split(config.configuration_text({}, command).splitlines()[0])[-4:] == command
    (tmp_path / "written.yaml").write_text(config.configuration_text({}, ["\ndebug: 1\u2028a:\x07"]), "ascii")
    assert not read_config(tmp_path / "written.yaml").debug


@pytest.mark.parametrize(
    ("key", "owners"), [("scale_rewards", "auto, dqn and fast_sac"), ("export_epsilon", "dqn")]
)
def test_a_key_of_another_trainer_is_refused_with_its_owner(key, owners):
    with pytest.raises(DojoError, match=f"'{key}' is a key of {owners}, and not of fast_ppo"):
        read_config({"behaviors": {"A": {"trainer_type": "fast_ppo", "hyperparameters": {key: 1}}}})


def test_hyperparameters_are_parted_by_their_reader_and_dumped_as_they_were_written():
    keys = {"dueling": True, "layer_sizes": [8], "stop_reward": 2}
    settings = settings_of(with_entry(hyperparameters=keys, network_settings={"normalize": True}))
    assert settings.hyperparameters.dueling
    assert settings.network_settings.layer_sizes == [8]
    assert settings.selection.stop_reward == 2
    assert settings.model_dump(exclude_defaults=True) == {
        "trainer_type": "dqn",
        "hyperparameters": keys,
        "network_settings": {"normalize": True},
    }
    with pytest.raises(DojoError, match="unknown key 'selection'"):
        settings_of(with_entry(selection={"stop_reward": 2}))


def test_a_dotted_key_is_set_for_one_behavior_though_an_anchor_shares_its_section():
    entry = {"trainer_type": "fast_ppo", "hyperparameters": {"beta": 0.1, "epsilon": 0.3}}
    written = {"behaviors": {"A": entry, "B": entry}}
    values = {"hyperparameters.beta": 0.2, "environment_parameters.a.b": 3}
    config = read_config(overridden(written, "A", values))
    first, second = (config.behavior(name).hyperparameters for name in "AB")
    assert (first.beta, first.epsilon, second.beta) == (0.2, 0.3, 0.1)
    assert config.environment_parameters["a.b"].curriculum[0].value.value == 3
    assert read_config(written).settings_with("A", values) == config.behavior("A")
