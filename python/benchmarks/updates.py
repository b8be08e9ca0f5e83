"""The CPU time of one update, sampling included, against peers with the same batch and network size."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from stable_baselines3 import DQN, SAC

from benchmarks.runs import train
from benchmarks.turns import Key, medians
from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import NO_GROUP, Experience, Rows, membership
from dojo_trainers.networks.dense import Linear
from dojo_trainers.run.start import Launch, build_learner

VECTOR = BehaviorSpec((Sensor("Vector", (8,)),), continuous_size=2)
CHOICES = BehaviorSpec(VECTOR.sensors, branches=(4,))
SCREEN = BehaviorSpec((Sensor("StackingSensor_size4_Screen", (4, 84, 84)),), branches=(4,))
NATURE = {"vis_encode_type": "nature_cnn", "hidden_units": 512, "num_layers": 0}
SHORT_TURNS = 15


def _milliseconds(update: Callable[[int], object], count: int, _seed: int) -> float:
    torch.set_num_threads(1)
    update(count)  # to fill the caches; JAX also compiles anew for each count
    started = time.process_time()
    update(count)
    return 1e3 * (time.process_time() - started) / count


def _in_turns(rivals: Mapping[Key, Callable[[int], object]], count: int) -> dict[Key, np.ndarray]:
    timed = {name: partial(_milliseconds, update, count) for name, update in rivals.items()}
    return medians(timed, SHORT_TURNS)


def _ours(
    trainer: str, spec: BehaviorSpec, steps: int, network: dict[str, Any], **given: Any
) -> Callable[[int], object]:
    """Updates of a learner whose replay holds `steps` random steps."""
    given = {"buffer_size": steps + 1, "buffer_init_steps": 0, "activation": "relu", **given}
    entry = {"trainer_type": trainer, "hyperparameters": given, "network_settings": network}
    return partial(_filled(entry, spec, steps).make_updates, step=0)


def _filled(entry: dict[str, Any], spec: BehaviorSpec, steps: int) -> OffPolicyLearner:
    learner = build_learner(spec, parse_behavior("Test", entry), Launch())
    assert isinstance(learner, OffPolicyLearner)
    random, (sensor,) = np.random.default_rng(0), spec.sensors
    observations: np.ndarray
    if sensor.visual:
        frames = random.integers(256, size=(steps + 4, *sensor.shape[1:]), dtype=np.uint8)
        observations = np.stack([frames[place : place + steps + 1] for place in range(4)], axis=1)
    else:
        observations = random.standard_normal((steps + 1, *sensor.shape), dtype=np.float32)
    rows = Rows.without_actions(
        spec, [observations], np.zeros((steps + 1, 0)), random.random(steps + 1, np.float32)
    )
    rows = rows._replace(membership=membership(steps + 1, NO_GROUP, 0, np.arange(steps + 1), 0))
    one = np.zeros(1, np.int64)
    learner.steps_per_update = steps
    learner.learn(Experience(rows, one + steps, one.astype(np.int8), one, one.astype(bool)), 0)
    return learner


class _Noise(gymnasium.Env):
    def __init__(self, observation_space: gymnasium.Space, action_space: gymnasium.Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        return self.observation_space.sample(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.observation_space.sample(), self.np_random.random(), False, False, {}


def _theirs(model: DQN | SAC) -> Callable[[int], object]:
    model.learn(model.learning_starts)
    return lambda count: model.train(count, model.batch_size)


def _against_sb3(
    name: str, theirs: Callable[[int], object], ours: Callable[..., Callable[[int], object]], count: int
) -> None:
    rivals = {"Stable-Baselines3": theirs, "ours": ours(), "ours in float32": ours(bfloat16=False)}
    times = _in_turns(rivals, count)
    peer = times["Stable-Baselines3"]
    print(
        f"{name}: "
        + "; ".join(f"{rival} {spent:.2f} ms, {peer / spent:.2f}x" for rival, spent in times.items())
    )


def _trainer_milliseconds(trainer: str, sim: str, behavior: str, seed: int) -> float:
    """All the time that mlagents-learn spends in the trainer, over the updates that were due."""
    steps, warm_up = 2500, 500
    hyperparameters = {"batch_size": 128, "buffer_init_steps": warm_up, "steps_per_update": 2}
    entry = {
        "trainer_type": trainer,
        "hyperparameters": hyperparameters,
        "max_steps": steps,
        "time_horizon": 4,
    }
    result = train(f"update-{trainer}", {"behaviors": {behavior: entry}}, sim, driver="learn", seed=seed)
    return 1e3 * result.trainer_seconds() / ((steps - warm_up) / 2)


def against_stock() -> None:
    for trainer, sim, behavior in (("dqn", "maze", "Maze"), ("fast_sac", "ball", "3DBall")):
        times = medians(
            {name: partial(_trainer_milliseconds, name, sim, behavior) for name in ("sac", trainer)}
        )
        print(
            f"{behavior}, batch 128, 2x128: sac {times['sac']:.2f} ms, "
            f"{trainer} {times[trainer]:.2f} ms, {times['sac'] / times[trainer]:.2f}x"
        )


def against_sb3() -> None:
    peer: dict[str, Any] = {"buffer_size": 2000, "learning_starts": 2000, "device": "cpu"}
    sac = SAC("MlpPolicy", _Noise(Box(-1, 1, (8,)), Box(-1, 1, (2,))), batch_size=256, **peer)
    ours = partial(_ours, "fast_sac", VECTOR, 2000, {"hidden_units": 256}, batch_size=256)
    _against_sb3("SAC, batch 256, 2x256", _theirs(sac), ours, 30)

    dqn = DQN("CnnPolicy", _Noise(Box(0, 255, (4, 84, 84), np.uint8), Discrete(4)), batch_size=32, **peer)
    plain = {"double": False, "n_step": 1, "target_update_interval": 10_000}
    _against_sb3(
        "Nature DQN, batch 32",
        _theirs(dqn),
        partial(_ours, "dqn", SCREEN, 2000, NATURE, batch_size=32, **plain),
        8,
    )


def auto_against_peers() -> None:
    """Their SAC gets the batch and the layer sizes that `auto` chooses, but no layer norm."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # JAX has no other way to keep to one thread
    import sbx

    for observed, actions in (17, 2), (105, 8):
        spec = BehaviorSpec((Sensor("Vector", (observed,)),), actions)
        auto = _filled({"trainer_type": "auto"}, spec, 2000)
        assert isinstance(auto, Auto)
        critics = [layer.weight.shape[1] for layer in auto.critics.dense.layers if isinstance(layer, Linear)]
        sizes, batch = {"pi": list(auto.task.network.dense_sizes), "qf": critics}, auto.settings.batch_size
        game = _Noise(Box(-1, 1, (observed,)), Box(-1, 1, (actions,)))
        keys: dict[str, Any] = {"buffer_size": 2000, "learning_starts": 2000, "batch_size": batch}
        rivals = {
            name: _theirs(peer("MlpPolicy", game, policy_kwargs={"net_arch": sizes}, **keys))
            for name, peer in (("Stable-Baselines3", SAC), ("SBX", sbx.SAC))
        }
        rivals["auto"] = partial(auto.make_updates, step=0)
        times = _in_turns(rivals, auto.steps_wanted)
        listed = "; ".join(f"{name} {spent:.2f} ms" for name, spent in times.items())
        print(f"{observed} values, {actions} actions, {sizes}, batch {batch}: {listed}")


def replay_growth() -> None:
    for prioritised in (False, True):
        updates = {
            steps: _ours("dqn", CHOICES, steps, {}, prioritized_replay=prioritised)
            for steps in (100_000, 1_000_000)
        }
        times = _in_turns(updates, 200)
        print(
            f"dqn, prioritised {prioritised}: "
            + "; ".join(f"{spent:.3f} ms at {steps:,} steps" for steps, spent in times.items())
        )


if __name__ == "__main__":
    auto_against_peers()
