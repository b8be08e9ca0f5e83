"""The environments that the bridge plays: the Editor, built players, or games in this process."""

from typing import Any


def open_environment(settings: Any, engine: Any, *, seed: int, listen: str = "localhost") -> Any:
    from dojo_bridge.envs.options import SceneOptions

    return SceneOptions.of(dict(settings) | dict(engine) | {"seed": seed, "listen": listen}).open()
