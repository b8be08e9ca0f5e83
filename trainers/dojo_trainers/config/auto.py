"""What `trainer_type: auto` takes from an entry: all that describes the task, and none of stock's tuning."""

from collections.abc import Mapping
from typing import Any

from dojo_trainers.config.keys import merged

AUTO = "auto"

# What stock `ppo` and `sac` take beside the sizes and the rate. A trainer with no use for one says so.
STOCK_KEYS = (
    *("num_epoch", "beta", "beta_schedule", "epsilon", "epsilon_schedule", "lambd", "shared_critic"),
    *("buffer_init_steps", "steps_per_update", "save_replay_buffer", "tau", "init_entcoef"),
    "reward_signal_steps_per_update",
)
TUNING_KEYS = (
    *("batch_size", "buffer_size", "learning_rate", "learning_rate_schedule"),
    *(key for key in STOCK_KEYS if key != "save_replay_buffer"),
)
AUTO_DEFAULTS = {"threaded": True, "summary_freq": 5000}  # a run may be over in 10,000 steps
AUTO_LAYERS = {"layer_norm": True, "activation": "relu", "light_encoder": True, "memory_traces": True}


def without_tuning(entry: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entry that `auto` trains on, and the keys that were set aside."""
    kept, aside = dict(entry), []
    if isinstance(keys := entry.get("hyperparameters"), Mapping):
        aside = [key for key in keys if key in TUNING_KEYS]
        # Stock's examples and records spell these two out at its defaults, so there they are no choice.
        if aside and keys.get("save_replay_buffer") is False:
            aside.append("save_replay_buffer")
        if aside and entry.get("threaded") is False:
            aside.append("threaded")
        kept["hyperparameters"] = {key: value for key, value in keys.items() if key not in aside}
    aside += ["time_horizon"] * ("time_horizon" in entry)
    kept = {key: value for key, value in kept.items() if key not in {"threaded", "time_horizon"} & {*aside}}
    if isinstance(network := entry.get("network_settings", {}), Mapping):
        aside += ["normalize"] * (network.get("normalize", True) is not True)
        kept = merged(kept, {"network_settings": {"normalize": True}})
    return {**AUTO_DEFAULTS, **kept}, aside
