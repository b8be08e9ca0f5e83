"""The checkpoints of mlagents 0.26 and later, under our names and in our order of inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.core.errors import DamagedError, DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.actor import ActorConfig
from dojo_trainers.networks.attention import STOCK_SIZE, EntityAttention
from dojo_trainers.networks.settings import MemorySettings, NetworkSettings
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.transfer.weights import rewire, take

_ENCODER, _LAYERS = "network_body.observation_encoder.", "network_body._body_endoder."
_BY_FIRST_FILTERS = {16: "simple", 32: "nature_cnn", 35: "match3"}
_Tensors = Mapping[str, Tensor]


class OtherSensorsError(DojoError):
    """The sensors that were given are not those of the checkpoint."""


def needs_stock_layers(content: Mapping[str, Any]) -> bool:
    return any(re.search(r"\.(sequential|rsa|hypernet)\.", name) for name in content["Policy"])


def require_known_release(content: Mapping[str, Any]) -> None:
    if not _under(content["Policy"], _LAYERS):
        raise DojoError("it is from a release before mlagents 0.26, or from another plugin's trainer.")


def with_kinds(content: Mapping[str, Any], sensors: Sequence[Sensor]) -> list[Sensor]:
    """Marks the entities and the goals, which a model or a prefab does not tell.

    Goals matter only to a hypernetwork, which is as wide as all of them together.
    """
    layers, goals = _under(content["Policy"], _LAYERS), tuple[int, ...]()
    if found := [name for name in layers if name.endswith(".hypernet.0.weight")]:
        width, image_width = layers[found[0]].shape[1], len(layers["layers.0.bias"])
        choices: dict[int, list[tuple[int, ...]]] = {0: [()]}  # up to two for each total size
        for place, sensor in enumerate(sensors):
            if sensor.size and len(sensor.shape) != 2:
                size = image_width if sensor.visual else sensor.size
                for total, known in list(choices.items()):
                    more = [(*each, place) for each in known]
                    choices[total + size] = (choices.get(total + size, []) + more)[:2]
        if len(choices.get(width, ())) != 1:
            raise OtherSensorsError("the sizes do not show which sensors are goals.")
        [goals] = choices[width]
    return [replace(each, entities=len(each.shape) == 2, goal=at in goals) for at, each in enumerate(sensors)]


def convert(content: Mapping[str, Any], sensors: Sequence[Sensor], wanted: NetworkSettings) -> Checkpoint:
    """The file names no sensors, so they must be these. `wanted` settles what it does not show."""
    require_known_release(content)
    try:
        return _convert(content, sensors, wanted)
    except (LookupError, ValueError, RuntimeError) as error:
        raise DamagedError("it lacks parts of a stock checkpoint.") from error


def _convert(content: Mapping[str, Any], sensors: Sequence[Sensor], wanted: NetworkSettings) -> Checkpoint:
    policy = content["Policy"]
    settings = _settings(content, sensors, wanted)
    _require_same_sensors(policy, sensors, settings)
    tensors = _prefixed("actor.network.", _body(policy, sensors, settings) | _head(policy))
    tensors |= _prefixed("actor.normaliser.moments.", _moments(policy))

    is_sac, shared = "Optimizer:q_network" in content, bool(_under(policy, "value_heads."))
    trainer_type = "sac" if is_sac else "poca" if "Optimizer:adam" in content else "ppo"
    if shared:
        tensors |= _prefixed("critic.", _value_heads(policy))
    elif trainer_type == "ppo" and not settings.memory:  # stock's critic has a memory of its own
        critic = content["Optimizer:critic"]
        tensors |= _prefixed("critic.", _body(critic, sensors, settings) | _value_heads(critic))
    elif is_sac and not settings.memory and all(len(sensor.shape) == 1 for sensor in sensors):
        tensors |= _prefixed("critics.", _twin_q(content["Optimizer:q_network"], sensors, settings))

    branches = tuple(int(size) for size in policy["discrete_act_size_vector"].flatten())
    spec = BehaviorSpec(tuple(sensors), int(policy["continuous_act_size_vector"]), branches)
    config = ActorConfig(spec=spec, network=settings, head="squashed_policy" if is_sac else "clipped_policy")
    blueprint, structure = config.model_dump(mode="json"), {"shared_critic": shared}
    return Checkpoint("", f"stock {trainer_type}", 0, blueprint, structure, tensors, {"updates": 1})


def _settings(
    content: Mapping[str, Any], sensors: Sequence[Sensor], wanted: NetworkSettings
) -> NetworkSettings:
    policy = content["Policy"]
    biases = [bias for name, bias in _under(policy, _LAYERS).items() if re.fullmatch(r"\w+\.\d+\.bias", name)]
    kind: Any = wanted.vis_encode_type
    for name, tensor in _under(policy, _ENCODER + "processors.").items():  # an encoder's first tensor tells
        if name.endswith(("sequential.0.weight", "conv_layers.0.weight", "dense.0.weight")):
            plain = "fully_connected" if "dense" in name else _BY_FIRST_FILTERS[len(tensor)]
            kind = "resnet" if "sequential" in name else plain
            break
    has_vectors = any(len(sensor.shape) == 1 for sensor in sensors)
    memory_size = int(policy["memory_size_vector"])
    return NetworkSettings(
        normalize=bool(_moments(policy)) if has_vectors else wanted.normalize,
        hidden_units=len(biases[0]),
        num_layers=len(biases),
        vis_encode_type=kind,
        memory=MemorySettings(memory_size=memory_size) if memory_size else None,
        goal_conditioning_type="hyper" if any(".hypernet." in name for name in policy) else "none",
        stock_layers=needs_stock_layers(content),
    )


def _require_same_sensors(policy: _Tensors, sensors: Sequence[Sensor], settings: NetworkSettings) -> None:
    """As far as the tensors tell: the kinds in order, normalised vectors' sizes, and the sum of all sizes."""
    found = {}
    for name, tensor in _under(policy, _ENCODER + "processors.").items():
        place, part, *_, last = name.split(".")
        if part != "normalizer":
            found[int(place)] = "entities" if part == "self_ent_encoder" else "image"
        elif last == "running_mean":
            found[int(place)] = f"{len(tensor)} values"
    kinds = [
        "entities" if each.entities else "image" if each.visual else f"{each.size} values" for each in sensors
    ]
    expected = {place: kind for place, kind in enumerate(kinds) if settings.normalize or "values" not in kind}
    first = _under(
        policy, _LAYERS + ("layers.0." if settings.goal_conditioning_type == "hyper" else "seq_layers.0.")
    )
    inputs = (
        first["weight"].shape[1] if "weight" in first else len(first["hypernet.5.bias"]) // len(first["bias"])
    )
    if found != expected or inputs != len(_stock_places(sensors, settings)):
        known = f" ({', '.join(f'sensor {place}: {kind}' for place, kind in found.items())})" * bool(found)
        raise OtherSensorsError(
            f"its network has {inputs} inputs{known}, which the sensors {', '.join(map(str, sensors))} do "
            "not give."
        )


def _stock_places(sensors: Sequence[Sensor], settings: NetworkSettings) -> np.ndarray:
    """For each of our features, its place among stock's, which do not begin with the goals."""
    encoded = [sensor for sensor in sensors if not sensor.entities]
    goals = np.repeat(
        np.array([sensor.goal for sensor in encoded] + [False]),
        [settings.hidden_units if sensor.visual else sensor.size for sensor in encoded]
        + [STOCK_SIZE * (len(encoded) < len(sensors))],
    )
    return np.argsort(~goals, kind="stable")


def _body(
    network: _Tensors, sensors: Sequence[Sensor], settings: NetworkSettings, actions: int = 0
) -> dict[str, Tensor]:
    """The encoders, hidden layers and memory of an actor or a critic. `actions` follow the features."""
    places = _stock_places(sensors, settings)
    tensors = _prefixed("memory.lstm.", _under(network, "network_body.lstm.lstm."))
    inputs = np.append(places, len(places) + np.arange(actions))
    for stock_name, tensor in _under(network, _LAYERS).items():
        name = "dense.layers." + stock_name.partition(".")[2]
        is_first = name.startswith("dense.layers.0.")
        tensors[name] = rewire(name, tensor, inputs, settings.hidden_units) if is_first else tensor

    encoded = [place for place, sensor in enumerate(sensors) if not sensor.entities]
    read = (place for place in encoded if sensors[place].size)  # we drop an empty sensor
    for entry, place in enumerate(sorted(read, key=lambda place: not sensors[place].goal)):
        if sensors[place].visual:
            encoder = _under(network, f"{_ENCODER}processors.{place}.")
            tensors |= _prefixed(f"senses.encoders.{entry}.", _visual(encoder, sensors[place]))
    if len(encoded) < len(sensors):
        attention = _attention(_under(network, _ENCODER), sensors, places[:-STOCK_SIZE])
        tensors |= _prefixed("senses.attention.", attention)
    return tensors


def _visual(encoder: _Tensors, sensor: Sensor) -> dict[str, Tensor]:
    tensors, channels = {}, sensor.shape[0]
    for name, tensor in encoder.items():
        if tensor.ndim == 4 or not name.startswith("dense."):
            tensors["convolutions." + name.partition(".")[2].replace("layers.", "")] = tensor
            channels = len(tensor)
    weight, bias = (tensor for name, tensor in encoder.items() if name.startswith("dense."))
    if weight.shape[1] % channels:
        raise DojoError(f"its image had another shape than {sensor}.")
    # We flatten an image with its channels last.
    return tensors | {
        "dense.0.weight": weight.unflatten(1, (channels, -1)).mT.flatten(1),
        "dense.0.bias": bias,
    }


def _attention(encoder: _Tensors, sensors: Sequence[Sensor], own_places: np.ndarray) -> dict[str, Tensor]:
    tensors = _prefixed("output.", _under(encoder, "rsa.fc_out."))
    for part in ("weight", "bias"):
        queries, keys, values = (encoder[f"rsa.fc_{letter}.{part}"] for letter in "qkv")
        # Stock scales the scores by the size of all heads, and we by that of one.
        tensors[f"projection.{part}"] = torch.cat([queries / EntityAttention.HEADS**0.5, keys, values])
    if own := _under(encoder, "x_self_encoder.seq_layers.0."):
        tensors |= {
            "own_embedding.weight": take(own["weight"], 1, own_places),
            "own_embedding.bias": own["bias"],
        }
    for entry, place in enumerate(place for place, sensor in enumerate(sensors) if sensor.entities):
        layer = _under(encoder, f"processors.{place}.self_ent_encoder.seq_layers.0.")
        tensors[f"embeddings.{entry}.weight"] = layer["weight"][:, STOCK_SIZE if own else 0 :]
        tensors[f"embeddings.{entry}.bias"] = layer["bias"]
        if own:
            tensors[f"own_shares.{entry}.weight"] = layer["weight"][:, :STOCK_SIZE]
    return tensors


def _head(policy: _Tensors) -> dict[str, Tensor]:
    gaussian = _under(policy, "action_model._continuous_distribution.")
    tensors = _prefixed("mean.", _under(gaussian, "mu.")) | _prefixed(
        "state_log_std.", _under(gaussian, "log_sigma.")
    )
    if "log_sigma" in gaussian:
        tensors["log_std"] = gaussian["log_sigma"].flatten()
    if branches := _under(policy, "action_model._discrete_distribution.branches."):
        for part in ("weight", "bias"):
            tensors[f"logits.{part}"] = torch.cat(
                [each for name, each in branches.items() if name.endswith(part)]
            )
    return _prefixed("head.", tensors)


def _moments(policy: _Tensors) -> dict[str, Tensor]:
    processors = _under(policy, _ENCODER + "processors.")
    means = (name for name, tensor in processors.items() if name.endswith("running_mean") and len(tensor))
    prefixes = [name.removesuffix("running_mean") for name in means]
    tensors: dict[str, Tensor] = {}
    for entry, prefix in enumerate(prefixes):
        stock = _under(processors, prefix)
        count = stock["normalization_steps"]
        variance = stock["running_variance"] / count  # stock keeps the sum of the squares
        moments = {
            "count": count,
            "mean": stock["running_mean"],
            "variance": variance,
            "scale": variance.rsqrt(),
        }
        tensors |= _prefixed(f"{entry}.", moments)
    return tensors


def _value_heads(network: _Tensors) -> dict[str, Tensor]:
    heads = _under(network, "value_heads.value_heads.")
    return {
        name.replace(".", "_output.").removeprefix("extrinsic_"): tensor for name, tensor in heads.items()
    }


def _twin_q(networks: _Tensors, sensors: Sequence[Sensor], settings: NetworkSettings) -> dict[str, Tensor]:
    if settings.goal_conditioning_type == "hyper":
        return {}
    first, second = (_under(networks, f"q{number}_network.") for number in (1, 2))
    actions = first[_LAYERS + "seq_layers.0.weight"].shape[1] - sum(sensor.size for sensor in sensors)
    first, second = (_body(each, sensors, settings, actions) | _value_heads(each) for each in (first, second))
    return {
        name: torch.stack([first[name], second[name]]).view(2, -1, first[name].shape[-1]) for name in first
    }


def _under(tensors: _Tensors, prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _prefixed(prefix: str, tensors: _Tensors) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}
