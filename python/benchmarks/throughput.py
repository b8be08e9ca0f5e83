"""Steps a second with Unity's own C# client as the player, beside a fixed reply and beside stock `ppo`.

The player is that of `tests/unity`, so run it from the repository's root, with the variables of those tests.
"""

import gc
import os
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

import mlagents_dojo
from benchmarks.runs import RESULTS, SCRIPTS
from benchmarks.turns import Rival, compare
from dojo_bridge.envs.unity.server import ExchangeServer
from dojo_bridge.wire import messages
from dojo_bridge.wire.actions import ActionCodec
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.results.checkpoint import Checkpoint
from tests.ports import free_port
from tests.unity import players

RATE = RESULTS / "throughput-rate"  # which the player writes


class Scene(NamedTuple):
    agents: int
    first_step: int  # from which it is timed, after most of our compiling
    steps: int
    step_ms: float = 0.0
    camera: bool = False

    def __str__(self) -> str:
        return f"Agents: {self.agents}, {self.step_ms} ms a step" + ", a camera" * self.camera

    def player(self) -> Path:
        last_step = self.first_step + self.steps
        fields = {"StepMilliseconds": self.step_ms, "FirstStep": self.first_step, "LastStep": last_step}
        objects = [players.probe("Timed", index) for index in range(self.agents)]
        for index, agent in enumerate(objects):
            agent["components"][1]["fields"] = {name: str(value) for name, value in fields.items()}
            if self.camera:
                agent["components"].append({"id": f"camera/{index}", "class": "TimedCamera", "fields": {}})
        RESULTS.mkdir(parents=True, exist_ok=True)
        RATE.unlink(missing_ok=True)
        os.environ.update(TIMED_AGENT_FILE=str(RATE), DOTNET_TieredCompilation="0")  # compiles only once
        source = Path(__file__).with_name("TimedAgent.cs")
        return players.build_player(objects, players.compile_scripts("Timed", [source]))

    def config(self, trainer: str, **keys: Any) -> dict[str, Any]:
        """Stock's defaults with a shorter buffer, which leaves as much learning for each step."""
        sizes = {"batch_size": 128, "buffer_size": 512} if self.camera else {"buffer_size": 2048}
        entry = {"trainer_type": trainer, "max_steps": self.first_step + self.steps + 2 * self.agents}
        entry |= {} if trainer == "auto" else {"hyperparameters": sizes}
        return {"behaviors": {"Timed": entry | keys}}


ONE, TWELVE, MANY = Scene(1, 1024, 2048), Scene(12, 21_504, 8192), Scene(128, 21_504, 8192)
CAMERA = Scene(16, 1280, 1024, camera=True)
PACED = Scene(1, 640, 1536, step_ms=1.1), Scene(12, 1536, 1200, step_ms=1.1)


def fixed_reply(scene: Scene, _seed: int) -> float:
    """The floor: our gRPC server, with a handler that does not even read the messages."""
    still = Actions(np.zeros((scene.agents, 2), np.float32), np.zeros((scene.agents, 0), np.int64))
    fixed = messages.write_reply({"Timed?team=0": ActionCodec(GameSpec("Timed", (), 2)).write(still)})
    opening = [messages.write_welcome(0, 1), messages.write_reply({}, reset=True)]
    ticks = (scene.first_step + scene.steps) // scene.agents + 1
    replies, farewell, port = iter([*opening, *[fixed] * ticks]), messages.write_farewell(), free_port()
    server = ExchangeServer(lambda *_: next(replies, farewell), lambda: None, ["127.0.0.1"], port)
    subprocess.run([scene.player(), "--mlagents-port", str(port)], check=True, capture_output=True)
    server.stop(0)
    return float(RATE.read_text())


def direct(scene: Scene, config: dict[str, Any], seed: int) -> tuple[float, float]:
    """Steps a second, and the updates for each step of the whole run."""
    gc.freeze()  # as the command does, or a collection would scan PyTorch while the player is timed
    flags: dict[str, Any] = {"run_id": "throughput", "results_dir": RESULTS, "force": True, "seed": seed}
    result = mlagents_dojo.train(config, env=scene.player(), base_port=free_port(), verbose=False, **flags)
    last = Checkpoint.read(result.checkpoints["Timed"])
    return float(RATE.read_text()), last.progress["updates"] / last.step


def learn(scene: Scene, config: dict[str, Any], seed: int) -> float:
    player, path = scene.player(), RESULTS / "throughput.yaml"
    path.write_text(yaml.safe_dump(config))
    flags = ["--run-id=throughput-learn", f"--results-dir={RESULTS}", "--force", f"--seed={seed}"]
    flags += [f"--env={player}", f"--base-port={free_port()}"]
    subprocess.run([SCRIPTS / "mlagents-learn", path, *flags], check=True, capture_output=True)
    return float(RATE.read_text())


def floor(scenes: Sequence[Scene] = (ONE, TWELVE, *PACED)) -> None:
    for scene in scenes:
        rivals: dict[str, Rival] = {"a fixed reply": partial(fixed_reply, scene)}
        rivals |= {name: partial(direct, scene, scene.config(name)) for name in ("fast_ppo", "auto")}
        compare(str(scene), rivals, "updates a step")


def bridge(scenes: Sequence[Scene] = (ONE, TWELVE, MANY, CAMERA)) -> None:
    """Stock runs without `threaded`, with which it is slower."""
    for scene in scenes:
        sooner = scene._replace(first_step=min(scene.first_step, 3072))  # as stock compiles nothing
        rivals: dict[str, Rival] = {
            "stock": partial(learn, sooner, sooner.config("ppo")),
            "plugin": partial(learn, scene, scene.config("fast_ppo")),
            "direct": partial(direct, scene, scene.config("fast_ppo")),
        }
        compare(str(scene), rivals, "updates a step")
