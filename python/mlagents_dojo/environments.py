"""`gym_env`, `vector_env`, `parallel_env` and `to_sb3`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_bridge.views.gym import GymView, VectorView
    from dojo_bridge.views.parallel import ParallelView
    from dojo_bridge.views.sb3 import Sb3View


def gym_env(env: str | Path | None = None, *, sim: str | None = None, **scene: Any) -> GymView:
    """Opens a scene with one agent as a `gymnasium.Env`.

    With neither `env` nor `sim`, it waits for Play in the Editor. Close it, or use it in a `with`.

    Args:
        env: A built player to start.
        sim: A game to play in this process: a built-in one, "gym:ID" or "package.module:Class".
        **scene: Any of the following keywords.
            behavior: Whose agents to steer, where the scene has several behaviors.
            seed: The scene's first seed. `reset(seed=...)` gives it another, by starting it again.
            agents: How many agents play `sim`.
            parameters: Environment parameters by name, each a number or a sampler as in a config.
            side_channels: Your own `SideChannel`s.
            render_mode: "rgb_array", to have `render()` give pictures.
            log_folder: Where built players write their logs.
            env_args, base_port, listen, timeout_wait, no_graphics, time_scale: As the flags of `train`,
                and likewise its other flags for the game and the engine. Players get free ports by default.
    """
    _require("gym_env", "gym", "gymnasium")
    from dojo_bridge.views.gym import GymView
    from dojo_bridge.views.scene import LiveScene

    if sim:
        scene.setdefault("agents", 1)
    return GymView(LiveScene(env=env, sim=sim, **scene))


def vector_env(
    env: str | Path | None = None, *, sim: str | None = None, num_envs: int = 1, **scene: Any
) -> VectorView:
    """Opens a scene as a `gymnasium.vector.VectorEnv`, with a row for every agent of every player.

    The agents must decide on the same ticks. A row that ends begins its next episode in the same step, and
    `info["final_obs"]` holds the last observation of the old one.

    Args:
        env: A built player to start. With neither this nor `sim`, it waits for Play in the Editor.
        sim: A game to play in this process.
        num_envs: How many copies of the built player to start.
        **scene: The keywords of `gym_env`.
    """
    _require("vector_env", "gym", "gymnasium")
    from dojo_bridge.views.gym import VectorView
    from dojo_bridge.views.scene import LiveScene

    return VectorView(LiveScene(env=env, sim=sim, num_envs=num_envs, **scene))


def parallel_env(
    env: str | Path | None = None, *, sim: str | list[str] | None = None, **scene: Any
) -> ParallelView:
    """Opens any scene as a `pettingzoo.ParallelEnv`, whose agents are named as "Soccer_0" is.

    They may differ in behavior, come and go, and decide on different ticks: `info["deciding"]` says whose
    action is due. An episode lasts until each agent has ended once.

    Args:
        env: A built player to start. With neither this nor `sim`, it waits for Play in the Editor.
        sim: One or more games to play in this process.
        **scene: The keywords of `gym_env`.
    """
    _require("parallel_env", "pettingzoo", "gymnasium", "pettingzoo")
    from dojo_bridge.views.parallel import ParallelView
    from dojo_bridge.views.scene import LiveScene

    return ParallelView(LiveScene(env=env, sim=sim, **scene))


def to_sb3(envs: VectorView) -> Sb3View:
    """Wraps what `vector_env` gives as a `VecEnv` of Stable-Baselines3. Closing it closes the scene."""
    _require("to_sb3", "sb3", "stable_baselines3")
    from dojo_bridge.views.sb3 import Sb3View

    return Sb3View(envs)


def _require(function: str, extra: str, *packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise DojoError(f"{function} needs {' and '.join(missing)}: install mlagents-dojo[{extra}].")
