"""How an agent differs from the one that an actor was trained for, and where each input and action was."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor, match_sensors
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.critics import PrivilegedEncoder
from dojo_trainers.networks.observation_encoder import ObservationEncoder
from dojo_trainers.transfer.rays import AFTER_TAGS, kept_rays, may_be_rays

NEW = -1  # in a list of old places, what had none
LAYER_KEYS = "normalize", "hidden_units", "num_layers", "layer_sizes", "activation", "layer_norm"


class Encoded(NamedTuple):
    """How an observation encoder has changed."""

    before: ObservationEncoder
    now: ObservationEncoder
    features: np.ndarray  # for each of its outputs, the old place
    keeps_attention: bool


class Changes:
    """Sensors are counted as they are stored, without the hidden ones and with a memory's traces last."""

    def __init__(self, old: Actor, new: Actor) -> None:
        self.old, self.new = old, new
        self.sources = self._find_sources()  # for each sensor its old place, or None
        if all(self.sources[place] is None for place in new.network.encoder.read_at):
            raise DojoError(f"it knows none of the sensors. It read {', '.join(map(str, _stored(old)))}.")
        _require_same_network(old, new)
        self.policy = self._encoded(old.network.encoder, new.network.encoder)
        self.privileged = self._encoded(PrivilegedEncoder(old), PrivilegedEncoder(new))
        goals = self.policy.features[: new.network.encoder.goal_size]
        self.goals = np.where(goals < old.network.encoder.goal_size, goals, NEW)
        self.continuous = _first(old.spec.continuous_size, new.spec.continuous_size)

    @property
    def same_actions(self) -> bool:
        old, new = self.old.spec, self.new.spec
        return (old.continuous_size, old.branches) == (new.continuous_size, new.branches)

    def encoded(self, tensor_name: str) -> Encoded:
        return self.privileged if ".privileged." in tensor_name else self.policy

    def values(self, place: int, size: int) -> np.ndarray:
        """For the `size` numbers that a kept sensor gives, or each of its entities, their old places."""
        source = self.sources[place]
        assert source is not None
        before, now = self.old.stored_sensors[source], self.new.stored_sensors[place]
        if now.entities:
            return _first(before.shape[1], size) if size == now.shape[1] else np.arange(size)
        if same_layout(before, now):
            return np.arange(size)
        # A stack holds its frames oldest first, so the newest ones match.
        length, frames = before.size // before.stack_depth, before.stack_depth
        frame = _first(length, size // now.stack_depth)
        if rays := may_be_rays(before, now) and kept_rays(before, now):
            frame = _by_ray(rays, length // rays, len(frame) // rays)
        kept = range(frames - now.stack_depth, frames)
        return np.concatenate(
            [moved(frame, at * length) if at >= 0 else np.full_like(frame, NEW) for at in kept]
        )

    def describe(self) -> tuple[list[str], list[str], list[str]]:
        """What is kept, what is new, and what is lost."""
        kept, new, lost = [], [], []
        before = _stored(self.old)
        for place, (sensor, source) in enumerate(zip(_stored(self.new), self.sources, strict=False)):
            if source is None:
                shifts = place in self.policy.now.buffers_at and self.policy.keeps_attention
                new.append(f"sensor {sensor}" + ", whose entities change the old skill at once" * shifts)
                continue
            was = before[source]
            kept.append(f"sensor {sensor}" + f", which was {was}" * (str(was) != str(sensor)))
            if rays := may_be_rays(was, sensor) and kept_rays(was, sensor):
                tags = [each.size // each.stack_depth // rays - AFTER_TAGS for each in (was, sensor)]
                kept[-1] += f", as {rays} rays whose tags went from {tags[0]} to {tags[1]}"
            if not sensor.visual and not same_layout(was, sensor):
                size, old_size = (each.shape[-1] for each in (sensor, was))
                same = int(np.count_nonzero(self.values(place, size) != NEW))
                new += [f"{size - same} of the values of '{sensor.name}'"] * (same < size)
                lost += [f"{old_size - same} of the values of '{was.name}'"] * (same < old_size)
        lost += [f"sensor {sensor}" for place, sensor in enumerate(before) if place not in self.sources]
        if self.old.traces or self.new.traces:
            (lost if not self.new.traces else kept if self.old.traces else new).append("the memory")

        old_spec, spec = self.old.spec, self.new.spec
        groups = [("continuous actions", old_spec.continuous_size, spec.continuous_size)]
        for index, sizes in enumerate(zip_longest(old_spec.branches, spec.branches, fillvalue=0)):
            groups.append((f"actions of branch {index}", *sizes))
        for name, old_size, size in groups:
            same = min(old_size, size)
            for listed, first, end in ((kept, 0, same), (new, same, size), (lost, same, old_size)):
                listed += [f"{name} ({first}{f' to {end - 1}' * (end - first > 1)})"] * (first < end)
        return kept, new, lost

    def _encoded(self, before: ObservationEncoder, now: ObservationEncoder) -> Encoded:
        keeps_attention = any(self.sources[place] is not None for place in now.buffers_at)
        starts = dict(zip(before.encoded_at, np.cumsum([0, *before.sizes]), strict=False))
        parts = []
        for place, size in zip(now.encoded_at, now.sizes, strict=True):
            source = self.sources[place]
            parts.append(
                np.full(size, NEW) if source is None else moved(self.values(place, size), starts[source])
            )
        attended = np.arange(now.size - sum(now.sizes))
        parts.append(attended + sum(before.sizes) if keeps_attention else np.full_like(attended, NEW))
        return Encoded(before, now, np.concatenate(parts), keeps_attention)

    def _find_sources(self) -> list[int | None]:
        """Hidden sensors take part in the matching, so that none is mistaken for a renamed one."""
        old, new = self.old, self.new
        matches, stored = match_sensors(old.spec.sensors, new.spec.sensors), old.preprocessor.stored_at
        sources: list[int | None] = []
        for place in new.preprocessor.stored_at:
            match = matches[place]
            fits = match is not None and match in stored and _reading(old, match) == _reading(new, place)
            if fits and match is not None:
                pair = old.spec.sensors[match], new.spec.sensors[place]
                fits = not may_be_rays(*pair) or kept_rays(*pair) is not None
            sources.append(stored.index(match) if fits and match is not None else None)
        return sources + self._trace_sources(sources)

    def _trace_sources(self, sources: list[int | None]) -> list[int | None]:
        """For the clock, and for the traces of each sensor."""
        old, new = self.old.traces, self.new.traces
        if new is None or old is None:
            return [None] * len(new.sensors) if new else []
        clock = len(self.old.preprocessor.stored_at)
        traced: dict[int | None, int] = {place: at for at, place in enumerate(old.places, clock + 1)}
        return [clock, *(traced.get(sources[place]) for place in new.places)]


def moved(places: np.ndarray, offset: int) -> np.ndarray:
    return np.where(places == NEW, NEW, places + offset)


def _first(old_size: int, size: int) -> np.ndarray:
    """The old places of a list that has grown or shrunk at its end."""
    places = np.arange(size)
    return np.where(places < old_size, places, NEW)


def _by_ray(rays: int, old_width: int, width: int) -> np.ndarray:
    """The old places of a frame of rays whose list of tags has grown or shrunk at its end."""
    old_tags = old_width - AFTER_TAGS
    ray = np.concatenate([_first(old_tags, width - AFTER_TAGS), np.arange(old_tags, old_width)])
    return np.concatenate([moved(ray, at * old_width) for at in range(rays)])


def same_layout(old: Sensor, new: Sensor) -> bool:
    """Four frames of 21 values have the shape of three frames of 28."""
    return old.shape == new.shape and (len(new.shape) > 1 or old.stack_depth == new.stack_depth)


def _stored(actor: Actor) -> list[Sensor]:
    return [actor.spec.sensors[place] for place in actor.preprocessor.stored_at]


def _reading(actor: Actor, place: int) -> tuple:
    """What must stay the same for a sensor's weights to keep their meaning."""
    sensor = actor.spec.sensors[place]
    custom = (actor.config.network.custom_encoders or {}).get(sensor.name)
    may_grow = custom is None and (sensor.entities or len(sensor.shape) == 1)
    embedded, seen = (
        place in each for each in (actor.preprocessor.embedded_at, actor.preprocessor.policy_at)
    )
    return custom, embedded, seen, sensor.entities, may_grow or sensor.shape


def _require_same_network(old: Actor, new: Actor) -> None:
    heads = old.config.head, new.config.head
    if heads[0] != heads[1]:
        if old.config.gives_values or new.config.gives_values:
            both_q = old.config.gives_values and new.config.gives_values
            key = "dueling" if ("dueling" in heads[0]) != ("dueling" in heads[1]) else "categorical"
            raise DojoError(
                f"{key} is {key in heads[0]} there. Set that here too."
                if both_q
                else "dqn learns action values, and the other trainers a policy. Keep the trainer_type."
            )
        if old.spec.continuous_size and new.spec.continuous_size:
            trainers = (
                "fast_sac or auto"
                if heads[0] == "squashed_policy"
                else "fast_ppo, fast_poca, reinforce or auto"
            )
            raise DojoError(
                f"its continuous actions are scaled in another way. Use trainer_type: {trainers}."
            )

    keys = [*LAYER_KEYS, "memory_size"]
    if all(any(sensor.visual for sensor in actor.stored_sensors) for actor in (old, new)):
        keys.append("vis_encode_type")
    values = {
        key: [getattr(each.config.network, key) for each in (old, new)] for key in (*keys, "stock_layers")
    }
    if differences := [f"{key} is {a} there and {b} here" for key, (a, b) in values.items() if a != b]:
        raise DojoError(f"{'; '.join(differences)}. Set them as they are there.")
    if old.network.dense.conditioned != new.network.dense.conditioned:
        raise DojoError(
            "a goal signal conditions its last layer. Keep one, and goal_conditioning_type: hyper."
            if old.network.dense.conditioned
            else "no goal signal conditions its last layer. Set goal_conditioning_type: none."
        )
