"""What each view offers besides its library's own methods."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from dojo_bridge.views.scene import LiveScene
from dojo_sims.game import GameSpec

Self = TypeVar("Self", bound="View")


class View:
    """`specs` holds the sensors and actions of each behavior that the view steers."""

    specs: dict[str, GameSpec]

    def __init__(self, scene: LiveScene) -> None:
        self._scene = scene
        self.render_mode = scene.render_mode
        weakref.finalize(self, scene.close).atexit = False  # at the exit, the environment closes itself

    @property
    def stats(self) -> dict[str, list[float]]:
        """What the scene gave to its StatsRecorder during the last `step` or `reset`."""
        return self._scene.stats

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Environment parameters, each a number or a sampler as in a config. The next step sends them."""
        self._scene.set_parameters(parameters)

    def close(self) -> None:
        """Ends the players and frees their ports."""
        self._scene.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: Any) -> Literal[False]:
        self.close()
        return False

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """A view that fails to open reaches nobody who could close it."""
        try:
            yield
        except BaseException:
            self._scene.close()
            raise
