"""A checkpoint's tensors, rearranged for an agent that has changed. What is new gets zero weight."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.core.errors import DojoError
from dojo_trainers.maths.categorical import BINS
from dojo_trainers.networks.dense import HyperLayer
from dojo_trainers.transfer.changes import Changes, moved, same_layout

_CRITIC = re.compile(r"(critic|critics|baseline)\.")
_VALUE_HEAD = re.compile(r"\w+\.(\w+_)?output\.")
_OF_ONE_SENSOR = re.compile(
    r"(.*?\.(perception\.encoders|encoders|moments|embeddings|own_shares)\.)(\d+)(\..*)"
)
_FIRST_LAYER = "dense.layers.0."
_Tensors = Mapping[str, Tensor]


def carry_actor(changes: Changes, saved: _Tensors, own: _Tensors) -> dict[str, Tensor]:
    """All the actor's tensors. `own` are those of the new learner."""
    carried = {}
    for name in (name for name in own if name.startswith("actor.")):
        tensor = _carry(changes, name, saved, own)
        carried[name] = torch.zeros_like(own[name]) if tensor is None else tensor
        if carried[name].shape != own[name].shape and not name.endswith(".count"):
            raise DojoError(f"its weights {name} have another shape. Was a custom encoder changed?")
    return carried


def carry_critic(changes: Changes, saved: _Tensors, own: _Tensors) -> dict[str, Tensor]:
    """The tensors of a critic of the same kind, but for the heads of new reward signals. Or none."""
    names = [name for name in own if _CRITIC.match(name)]
    if not names or len(changes.old.spec.branches) != len(changes.new.spec.branches):
        return {}
    owner = names[0].partition(".")[0]  # REINFORCE's baseline is PPO's critic by another name
    saved = {
        _CRITIC.sub(f"{owner}.", name, 1): tensor for name, tensor in saved.items() if _CRITIC.match(name)
    }
    carried = {}
    for name in names:
        tensor = _carry(changes, name, saved, own)
        if tensor is not None and tensor.shape == own[name].shape:
            carried[name] = tensor
        elif not _VALUE_HEAD.match(name):
            return {}
    return carried if any(map(_VALUE_HEAD.match, carried)) else {}


def take(tensor: Tensor, axis: int, places: np.ndarray, fill: float = 0.0) -> Tensor:
    """The slices at `places`, and `fill` where one is NEW."""
    padded = torch.cat(
        [tensor.movedim(axis, 0), tensor.new_full((1, *tensor.movedim(axis, 0).shape[1:]), fill)]
    )
    return padded[torch.from_numpy(places)].movedim(0, axis).contiguous()


def rewire(name: str, tensor: Tensor, places: np.ndarray, outputs: int) -> Tensor:
    """A tensor of a hidden layer of any kind with that many `outputs`, for inputs that were at `places`."""
    if name.endswith("matrices.weight"):
        return take(tensor.unflatten(-1, (-1, HyperLayer.MATRICES)), -2, places).flatten(-2)
    if ".hypernet.5." in name:
        return take(tensor.unflatten(0, (-1, outputs)), 0, places).flatten(0, 1)
    return take(tensor, -1, places) if name.endswith(_FIRST_LAYER + "weight") else tensor


def _carry(changes: Changes, name: str, saved: _Tensors, own: _Tensors) -> Tensor | None:
    """None if the checkpoint has nothing for it. The encoder of a new sensor keeps its `own` weights."""
    if match := _OF_ONE_SENSOR.fullmatch(name):
        return _carry_sensor(changes, name, match, saved, own)
    encoded = changes.encoded(name)
    if ".attention." in name and not encoded.keeps_attention:
        return own[name]
    if (tensor := saved.get(name)) is None:
        return own[name] if ".coupling." in name else None  # a layer of zeros could never learn
    if match := re.search(r"\.coupling\.(chosen|own|shared)\.(\d*)", name):
        return tensor if match[1] == "shared" else _carry_coupling(changes, match[1], int(match[2]), tensor)

    owner, new = name.partition(".")[0], changes.new
    if name.endswith("attention.own_embedding.weight"):
        return take(tensor, -1, encoded.features[: sum(encoded.now.sizes)])
    if ".dense." in name and name.endswith(("mix.weight", "hypernet.0.weight")):
        return take(tensor, -1, changes.goals)
    if f"{owner}.state_embedding.weight" in own:
        return _carry_group_critic(changes, name, tensor)

    inputs = _inputs(changes, owner)
    if _FIRST_LAYER in name:
        return rewire(name, tensor, inputs, new.network.dense.size)
    is_output = bool(".head." in name or _VALUE_HEAD.match(name))
    if not any(each.startswith(owner) and _FIRST_LAYER in each for each in own):  # no hidden layer
        if owner == "actor" and new.network.memory:
            reads_inputs = name.endswith("weight_ih_l0")
        else:
            reads_inputs = is_output and name.endswith("weight") and own[name].shape[-1] == len(inputs)
        tensor = take(tensor, -1, inputs) if reads_inputs else tensor
    return _carry_actions(changes, name, tensor) if is_output else tensor


def _inputs(changes: Changes, owner: str) -> np.ndarray:
    """The old places of a network's inputs. A critic adds the memory, its own sensors and any action."""
    if owner == "actor":
        return changes.policy.features
    start, size = changes.policy.before.size, changes.new.config.network.memory_size // 2
    parts = [
        changes.policy.features,
        start + np.arange(size),
        moved(changes.privileged.features, start + size),
    ]
    if owner == "critics":
        parts.append(moved(changes.continuous, start + size + changes.privileged.before.size))
    return np.concatenate(parts)


def _carry_group_critic(changes: Changes, name: str, tensor: Tensor) -> Tensor:
    if name.endswith("state_embedding.weight"):
        return take(tensor, -1, _inputs(changes, "critic"))
    if name.endswith("action_embedding.weight"):
        old, new = changes.old.spec, changes.new.spec
        choices = _by_branch(tensor[:, old.continuous_size :], -1, old.branches, new.branches)
        return torch.cat([take(tensor, -1, changes.continuous), choices], dim=-1)
    return tensor


def _carry_actions(changes: Changes, name: str, tensor: Tensor) -> Tensor:
    axis = -2 if name.endswith("weight") else -1
    if re.search(r"\.head\.(mean|log_std|state_log_std)", name):
        return take(tensor, axis, changes.continuous)
    if ".head.action_bins." in name:
        by_action = tensor.unflatten(0, (-1, BINS))
        return _by_branch(by_action, 0, changes.old.spec.branches, changes.new.spec.branches).flatten(0, 1)
    if re.match(r"critics\.|.*\.head\.(logits|actions)", name) and changes.new.spec.branches:
        return _by_branch(tensor, axis, changes.old.spec.branches, changes.new.spec.branches)
    return tensor


def _carry_coupling(changes: Changes, kind: str, entry: int, tensor: Tensor) -> Tensor:
    """An entry of `chosen` reads the action of its branch, and one of `own` adds to the next branch."""
    old, new = (actor.spec.branches[entry + (kind == "own")] for actor in (changes.old, changes.new))
    if kind == "chosen":
        return _by_branch(tensor, -1, [old], [new])
    return _by_branch(tensor.unflatten(0, (old, -1)), 0, [old], [new]).flatten(0, 1)


def _by_branch(tensor: Tensor, axis: int, old: Sequence[int], new: Sequence[int]) -> Tensor:
    """A branch's new action scores the mean of its old ones: it is tried, but is never the best."""
    rows = tensor.movedim(axis, 0)
    branches = [*(rows.split(list(old)) if old else ()), *[rows.new_zeros(1, *rows.shape[1:])] * len(new)]
    parts = [rows[:0]]
    for branch, size in zip(branches, new, strict=False):
        parts += [branch[:size], branch.mean(0).expand(max(size - len(branch), 0), *rows.shape[1:])]
    return torch.cat(parts).movedim(0, axis).contiguous()


def _carry_sensor(
    changes: Changes, name: str, match: re.Match[str], saved: _Tensors, own: _Tensors
) -> Tensor | None:
    """For a tensor in one of the lists of modules that have an entry for some of the sensors."""
    prefix, kind, entry, rest = match.groups()
    encoded = changes.encoded(name)
    lists = [
        {
            "perception.encoders": actor.preprocessor.embedding_places,
            "encoders": encoder.encoded_at,
            "moments": list(actor.normaliser.by_sensor),
        }.get(kind, encoder.buffers_at)
        for actor, encoder in ((changes.old, encoded.before), (changes.new, encoded.now))
    ]
    place = lists[1][int(entry)]
    if (source := changes.sources[place]) is None:
        return own[name]
    tensor = saved.get(f"{prefix}{lists[0].index(source)}{rest}")
    sensor, before = changes.new.stored_sensors[place], changes.old.stored_sensors[source]
    if tensor is None or same_layout(before, sensor):
        return tensor
    places = changes.values(place, sensor.shape[-1])
    if kind == "embeddings" and rest == ".weight":
        return take(tensor, -1, places)
    if kind == "moments":  # with a count for each value, the new ones are measured as quickly as in a new run
        return take(tensor.expand(before.shape), -1, places, 0 if rest == ".mean" else 1)
    return tensor
