"""CartPole-v1 and Pendulum-v1 with the settings of rl-baselines3-zoo, against Stable-Baselines3."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from benchmarks.runs import train
from benchmarks.turns import compare
from dojo_bridge.judging import play_sim

TASKS = {"PPO": "CartPole-v1", "DQN": "CartPole-v1", "SAC": "Pendulum-v1"}
EPISODES = 30
STEPS = {"PPO": 100_000, "DQN": 50_000, "SAC": 5000}  # the zoo gives SAC 20,000, but it is done by then
AGENTS = {"PPO": 8, "DQN": 1, "SAC": 1}

OURS: dict[str, dict[str, Any]] = {
    "PPO": {
        "trainer_type": "fast_ppo",
        "hyperparameters": {
            "buffer_size": 256,
            "batch_size": 256,
            "num_epoch": 20,
            "learning_rate": 1e-3,
            "lambd": 0.8,
            "beta": 0,
            "beta_schedule": "constant",
            "max_grad_norm": 0.5,
            "activation": "tanh",
        },
        "network_settings": {"hidden_units": 64},
        "reward_signals": {"extrinsic": {"gamma": 0.98}},
    },
    "DQN": {
        "trainer_type": "dqn",
        "hyperparameters": {
            "learning_rate": 2.3e-3,
            "learning_rate_schedule": "constant",
            "batch_size": 64,
            "buffer_size": 100_000,
            "buffer_init_steps": 768,  # their first burst is a whole one, at step 1,024
            "steps_per_burst": 256,
            "steps_per_update": 2,
            "target_update_interval": 256,  # theirs moves only between bursts
            "exploration_final_eps": 0.04,
            "exploration_steps": 8000 - 768,
            "double": False,
            "n_step": 1,
            "activation": "relu",
        },
        "network_settings": {"hidden_units": 256},
    },
    "SAC": {
        "trainer_type": "fast_sac",
        "hyperparameters": {
            "learning_rate": 1e-3,
            "batch_size": 256,
            "buffer_size": 1_000_000,
            "buffer_init_steps": 256,
            "activation": "relu",
        },
        "network_settings": {"hidden_units": 256},
    },
}


def _their_model(algorithm: str, seed: int) -> PPO | DQN | SAC:
    games = make_vec_env(TASKS[algorithm], AGENTS[algorithm], seed)
    if algorithm == "SAC":  # ours cannot start before it has one batch
        return SAC("MlpPolicy", games, learning_rate=1e-3, learning_starts=256, seed=seed, device="cpu")
    if algorithm == "PPO":
        return PPO(
            "MlpPolicy",
            games,
            n_steps=32,
            batch_size=256,
            n_epochs=20,
            gamma=0.98,
            gae_lambda=0.8,
            ent_coef=0.0,
            learning_rate=lambda left: 1e-3 * left,
            clip_range=lambda left: 0.2 * left,
            seed=seed,
            device="cpu",
        )
    return DQN(
        "MlpPolicy",
        games,
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        exploration_fraction=0.16,
        exploration_final_eps=0.04,
        policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
        device="cpu",
    )


def theirs(algorithm: str, seed: int) -> tuple[float, float]:
    """Steps a second, and the last model's score with its best actions."""
    torch.set_num_threads(1)
    model = _their_model(algorithm, seed)
    started = time.perf_counter()
    model.learn(STEPS[algorithm])
    rate = model.num_timesteps / (time.perf_counter() - started)
    score, _ = evaluate_policy(model, make_vec_env(TASKS[algorithm], EPISODES, 1000), EPISODES)
    return rate, float(score)  # type: ignore[arg-type]


def ours(algorithm: str, seed: int) -> tuple[float, float]:
    task = TASKS[algorithm]
    entry = {**OURS[algorithm], "max_steps": STEPS[algorithm], "summary_freq": STEPS[algorithm] // 10}
    options: dict[str, Any] = {"agents": AGENTS[algorithm], "seed": seed, "flags": ["--threads", "1"]}
    result = train(f"zoo-{algorithm}", {"behaviors": {task: entry}}, f"gym:{task}", **options)
    steps, seconds = result.timing()
    score = play_sim(
        result.model, f"gym:{task}", episodes=EPISODES, agents=EPISODES, deterministic=True, seed=1000
    )
    return steps[-1] / seconds[-1], score.mean


def zoo(algorithms: Iterable[str] = TASKS) -> None:
    for algorithm in algorithms:
        task = TASKS[algorithm]
        rivals = {"Stable-Baselines3": partial(theirs, algorithm), "ours": partial(ours, algorithm)}
        compare(f"{task}, {algorithm}", rivals)
