"""Decisions a second beside stock `ppo`, with the same settings and through the same headless player."""

from functools import partial
from typing import Any

from benchmarks.arithmetic import most_steps_a_second
from benchmarks.runs import Driver, example, train
from benchmarks.turns import Rival, compare
from dojo_sims.catalog import make_game
from dojo_trainers.config.keys import merged

CAMERA_GAME, RAYS_GAME = "benchmarks.games:CameraRace", "benchmarks.games:Rays"
BALL = example("ppo", "3DBall")["behaviors"]["3DBall"]
CAMERA = {"hyperparameters": {"batch_size": 128, "buffer_size": 1024}}
RAYS = {
    "hyperparameters": {"batch_size": 2048, "buffer_size": 8192},
    "network_settings": {"hidden_units": 512, "num_layers": 3},
}


def measure(entry: dict[str, Any], sim: str, driver: Driver, agents: int, seed: int) -> float:
    """Between summaries that have an entropy. Each side learns from one buffer between two."""
    buffer = entry["hyperparameters"]["buffer_size"]
    # Stock is steady from its first summary. Ours makes its tapes in the first update, and its last summary
    # waits for one more update if that runs on a thread.
    stock = entry["trainer_type"] == "ppo"
    first, last, buffers = (0, -1, 3 if buffer < 5000 else 2) if stock else (1, -2, 6)
    config = {
        make_game(sim, 1).spec.behavior: entry | {"max_steps": buffers * buffer, "summary_freq": buffer}
    }
    result = train(
        f"throughput-{driver}", {"behaviors": config}, sim, driver=driver, agents=agents, seed=seed
    )
    steps, seconds = result.timing("Policy/Entropy")
    return (steps[last] - steps[first]) / (seconds[last] - seconds[first])


def _compare(
    title: str, entry: dict[str, Any], sim: str, agents: int, ours: dict[str, dict[str, Any]]
) -> None:
    """Stock runs without `threaded`, with which it is slower."""
    entries = {name: merged(entry | {"trainer_type": "fast_ppo"}, changes) for name, changes in ours.items()}
    rivals: dict[str, Rival] = {
        "stock": partial(measure, entry | {"trainer_type": "ppo"}, sim, "learn", agents)
    }
    for name, each in entries.items():
        rivals[name] = partial(measure, each, sim, "learn" if name == "plugin" else "direct", agents)
    limits = {name: most_steps_a_second(each, sim) for name, each in entries.items() if name != "with memory"}
    compare(title, rivals, limits)


_DIRECT: dict[str, dict[str, Any]] = {"direct": {}, "direct, threaded": {"threaded": True}}


def bridge() -> None:
    for agents in (12, 128):
        _compare(f"3DBall, {agents} agents", BALL, "ball", agents, {"plugin": {}} | _DIRECT)


def camera() -> None:
    shared = {"threaded": True, "hyperparameters": {"share_encoders": True}}
    _compare("Camera", CAMERA, CAMERA_GAME, 16, _DIRECT | {"share_encoders, threaded": shared})


def rays() -> None:
    _compare("Rays", RAYS, RAYS_GAME, 128, _DIRECT)


def recurrent() -> None:
    entry = merged(BALL, {"network_settings": {"memory": {"sequence_length": 16, "memory_size": 128}}})
    _compare("3DBall, 12 agents", entry, "ball", 12, {"with memory": {}})
