"""What all views share: opening and seeding a scene, and all that travels beside the agents."""

import logging
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.envs.probing import require_behavior
from dojo_bridge.wire.side_channels import CustomChannels
from dojo_sims.game import Actions, GameSpec
from dojo_sims.side_channel import SideChannel
from dojo_trainers.config.samplers import SamplerSettings, read_sampler
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import explained, unknown_key

log = logging.getLogger(__name__)


class LiveScene:
    """The scene behind a view. Nothing runs before `reset`."""

    def __init__(
        self,
        *,
        behavior: str | None = None,
        seed: int | None = None,
        parameters: Mapping[str, Any] | None = None,
        side_channels: Sequence[SideChannel] = (),
        render_mode: str | None = None,
        log_folder: str | Path | None = None,
        **keywords: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise DojoError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        self.behavior, self.render_mode = behavior, render_mode
        self.stats: dict[str, list[float]] = {}
        self.options, self._log_folder = SceneOptions.of(keywords), log_folder
        self._seed = random.SystemRandom().randrange(2**31) if seed is None else int(seed)
        self._channels = CustomChannels(side_channels)
        self._greeting = self._channels.take_frames()
        self._samplers: dict[str, SamplerSettings] = {}
        self._behaviors_seen: set[str] = set()
        self._new_parameters: set[str] = set()  # which no episode has begun with yet
        self._unused, self._changed, self._closed, self._warned_of_seeds = True, False, False, False
        self._waited_seconds = 0.0  # for a decision, in this step or reset
        with ExitStack() as claims:
            # A free port, so that several can be open at once.
            if self.options.env_path is not None and keywords.get("base_port") is None:
                port = claims.enter_context(claimed_ports(self.options.num_envs))
                self.options = self.options.model_copy(update={"base_port": port})
            self._environment = self._new_environment()
            self.set_parameters(parameters or {})
            self._claims = claims.pop_all()

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        samplers = {}
        for name, written in parameters.items():
            with explained(f"parameters.{name}"):
                samplers[name] = read_sampler(written)
        self._send_samplers(samplers, self._samplers | samplers)
        self._new_parameters |= samplers.keys() - self._samplers.keys()
        self._samplers |= samplers
        self._changed = self._changed or bool(samplers)

    def reseed(self, seed: int | None, begun: bool) -> bool:
        """Whether the scene will start anew at the next `reset`, as Unity takes a seed only at its start.

        `begun` says that the agents stand at the start of an episode.
        """
        self._require_open()
        unused, self._unused = self._unused and begun, False
        if seed is None or (unused and seed == self._seed and not self.has_news):
            return False
        if self.options.in_editor:
            if not self._warned_of_seeds:
                log.warning("The Editor takes a seed only when Play is pressed. Give it when you open it.")
            self._warned_of_seeds = True
            return False
        self._environment.close()
        self._seed = int(seed)
        self._environment = self._new_environment()
        self._send_samplers(self._samplers, self._samplers)
        return True

    def take_options(self, options: Mapping[str, Any] | None) -> None:
        """Those of a view's `reset`. Libraries pass their own too, so the others are no fault."""
        if fault := unknown_key(options or {}, ["parameters"]):
            log.warning("reset() passes over an option: %s", fault)
        self.set_parameters((options or {}).get("parameters", {}))

    @property
    def has_news(self) -> bool:
        """Whether something waits to be sent that an episode which has already begun would miss."""
        return self._changed or self._channels.has_frames

    def reset(self) -> list[Message]:
        self._begin_exchange()
        return self._heard(self._environment.reset())

    def step(self, actions: Sequence[Sequence[Actions]]) -> list[Message]:
        self._begin_exchange()
        return self._heard(self._environment.step(actions))

    def wait(self, actions: Sequence[Sequence[Actions] | None]) -> list[Message]:
        """Plays on, within a step or a reset, towards a decision. A player with None stands still."""
        seconds = self.options.timeout_wait
        if self._waited_seconds > seconds:
            require_behavior(self.behavior, self._behaviors_seen)
            raise DojoError(f"The agents asked for no decision in {seconds} seconds. Raise timeout_wait.")
        started = time.monotonic()
        messages = self._environment.step(actions)
        self._waited_seconds += min(time.monotonic() - started, seconds / 4)  # one long wait is a pause
        self._heard([new for new, answer in zip(messages, actions, strict=True) if answer is not None])
        return messages

    def draw(self, spec: GameSpec, agent: int, observations: list[np.ndarray]) -> np.ndarray:
        from dojo_bridge.evaluation.scorer import Moment  # these load ONNX Runtime
        from dojo_bridge.evaluation.watchers import draw

        games = self._environment.games if isinstance(self._environment, LocalEnvironment) else []
        game = next((game for game in games if game.spec.behavior == spec.behavior), None)
        picture = draw(Moment(spec, 0, 0, agent, observations, None, 0.0, False), game)
        if picture is None:
            raise DojoError(f"There is nothing to render: '{spec.behavior}' has no camera sensor.")
        return picture.copy()

    def stop(self) -> None:
        """Ends the players. The next `reset` starts them again."""
        self._environment.close()

    def close(self) -> None:
        self._closed = True
        with self._claims:
            self._environment.close()

    def _new_environment(self) -> Environment:
        environment = self.options.model_copy(update={"seed": self._seed}).open(self._log_folder)
        environment.open_channels(self._channels.ids, self._greeting)
        if isinstance(environment, LocalEnvironment):
            self._behaviors_seen = {game.spec.behavior for game in environment.games}
            require_behavior(self.behavior, self._behaviors_seen)
        return environment

    def _send_samplers(self, samplers: Mapping[str, SamplerSettings], known: Mapping[str, Any]) -> None:
        """As in training, those without a seed count up from the scene's."""
        seeds = {name: (self._seed + place) % 2**31 for place, name in enumerate(known)}
        self._environment.set_parameters(
            {
                name: sampler.model_copy(update={"seed": seeds[name]}) if sampler.seed == -1 else sampler
                for name, sampler in samplers.items()
            }
        )

    def _begin_exchange(self) -> None:
        self._require_open()
        self._environment.send(self._channels.take_frames())
        self.stats, self._changed, self._waited_seconds = {}, False, 0.0

    def _heard(self, messages: list[Message]) -> list[Message]:
        for message in messages:
            for name, values in message.stats.items():
                self.stats.setdefault(name, []).extend(value for value, _ in values)
            for spec, _, tick in message.ticks:
                self._behaviors_seen.add(spec.behavior)
                if self._new_parameters and tick.ended is not None:
                    self._name_unread_parameters()
            try:
                self._channels.receive(message.side_channel)
            except BaseException:  # the view will never see these messages
                self.stop()
                raise
        return messages

    def _name_unread_parameters(self) -> None:
        """Unity does not tell which it reads."""
        new, self._new_parameters = self._new_parameters, set()
        if isinstance(self._environment, LocalEnvironment):
            read = self._environment.parameters_read
            for name in sorted(new - read):
                log.warning("The game has not read the parameter '%s'.%s", name, did_you_mean(name, read))

    def _require_open(self) -> None:
        if self._closed:
            raise DojoError("The environment is closed. Open a new one.")
