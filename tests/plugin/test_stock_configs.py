"""The parser of mlagents is the oracle: what it takes, the direct bridge takes."""

import copy
import random
import warnings

import pytest
import yaml
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.settings import RunOptions, TrainerSettings

from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from tests.runs.setups import curriculum

ODD_VALUES = [0, -1, 1.5, 3.0, True, None, "3", "flase"]


def stock_reading(config):
    """What mlagents makes of the config, or None if it refuses it."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        patch.setattr(TrainerSettings, "default_override", None)
        try:
            return RunOptions.from_dict(copy.deepcopy(config))
        except Exception:
            return None


def whole_config(trainer):
    """With every key that mlagents has."""
    register_trainer_plugins()
    entry = {
        "trainer_type": trainer,
        "network_settings": {"memory": {"sequence_length": 1}},
        "reward_signals": {"extrinsic": {}, "gail": {"demo_path": "a.demo"}},
        "self_play": {},
        "behavioral_cloning": {"demo_path": "a.demo"},
    }
    ranges = {"sampler_type": "multirangeuniform", "sampler_parameters": {"intervals": [[0, 1]]}}
    options = stock_reading({"behaviors": {"Side": entry}} | curriculum(1, ranges))
    return yaml.safe_load(yaml.dump(options.as_dict()))


def variations(node, path=()):
    """The node with one value made odd, or with one unknown key. Each comes with the key and the value."""
    if isinstance(node, dict) and path:  # the top level is checked by its command, and not its parser
        yield (*path, "unknown"), 1, node | {"unknown": 1}
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            for where, value, changed in variations(node[key], (*path, key)):
                outer = copy.copy(node)
                outer[key] = changed
                yield where, value, outer
    else:
        yield from ((path, value, value) for value in ODD_VALUES)


# Its parser takes these, and they mean nothing: a size below 1, or `true` for a name.
SENSELESS = {
    **{
        key: [0, -1] for key in ("hidden_units", "sequence_length", "encoding_size", "window", "timeout_wait")
    },
    **{key: [0, -1] for key in ("steps_per_update", "reward_signal_steps_per_update")},
    **{key: [-1] for key in ("batch_size", "num_epoch", "strength", "base_port", "init_entcoef")},
    **{
        key: [True] for key in ("init_path", "initialize_from", "results_dir", "run_id", "env_path", "device")
    },
    **{key: [True, None] for key in ("demo_path", "behavior")},
    "seed": [1.5],
}


@pytest.mark.parametrize(("trainer", "cases"), [("ppo", 200), ("sac", 60), ("poca", 60)])
def test_what_mlagents_takes_is_taken(trainer, cases):
    every = [
        case for case in variations(whole_config(trainer)) if trainer == "ppo" or "hyperparameters" in case[0]
    ]
    refused, taken = [], 0
    for path, value, config in random.Random(0).sample(every, cases):
        if value not in SENSELESS.get(path[-1], []) and stock_reading(config):
            try:
                read_config(config)
                taken += 1
            except DojoError:
                refused.append((path, value))
    assert refused == []
    assert taken > cases / 4
