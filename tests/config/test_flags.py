import argparse

from mlagents_dojo.commands.train_flags import add_stock_flags, given_flags


def flags_of(line):
    parser = argparse.ArgumentParser()
    add_stock_flags(parser)
    return given_flags(parser.parse_args(line.split()))


def test_only_the_flags_that_were_typed_are_given_even_at_their_defaults():
    assert flags_of("config.yaml") == {}
    assert flags_of("--seed -1 --run a --torch-device cpu --load") == {
        "seed": -1,
        "run_id": "a",
        "device": "cpu",
        "load_model": True,
    }


def test_all_after_env_args_goes_to_the_player():
    assert flags_of("--env game --env-args --seed 3") == {"env_path": "game", "env_args": ["--seed", "3"]}


def test_a_removed_flag_is_logged(caplog):
    assert flags_of("--tensorflow") == {}
    assert "--tensorflow has no effect" in caplog.text
