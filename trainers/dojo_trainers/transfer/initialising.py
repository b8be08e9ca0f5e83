"""Starting a run from `init_path`: a checkpoint of ours or of a stock trainer, whatever has changed since."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.config.auto import AUTO, AUTO_LAYERS
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.formats import StockCheckpointError
from dojo_trainers.networks.actor import ActorConfig
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import BehaviorFolder
from dojo_trainers.transfer import stock
from dojo_trainers.transfer.changes import LAYER_KEYS, Changes
from dojo_trainers.transfer.squashing import squashed
from dojo_trainers.transfer.weights import carry_actor, carry_critic

logger = logging.getLogger(__name__)


def with_inherited_layers(
    settings: BehaviorSettings, spec: BehaviorSpec, folder: BehaviorFolder, resume: bool
) -> BehaviorSettings:
    """Takes from the checkpoint that the run will load its kind of layers, and what is left to `auto`."""
    path = folder.checkpoint if resume and folder.checkpoint.exists() else settings.init_path
    if path is None:
        return settings
    own = settings.network_settings
    try:
        config = _saved_config(Path(path), spec, own)
    except DojoError:  # loading it will say what is wrong
        return settings
    saved = config.network
    inherited: dict[str, Any] = {}
    if not any(sensor.visual for sensor in config.spec.sensors):
        own = own.replace(light_encoder=saved.light_encoder) if path == folder.checkpoint else own
    elif own.light_encoder != saved.light_encoder:
        inherited["light_encoder"] = saved.light_encoder
    if own.memory and saved.memory and own.memory_traces != saved.memory_traces:
        inherited["memory_traces"] = saved.memory_traces
    if settings.trainer_type == AUTO:
        usual = NetworkSettings().replace(normalize=True, **AUTO_LAYERS)
        for key in (*LAYER_KEYS, "vis_encode_type"):
            if getattr(own, key) == getattr(usual, key) != getattr(saved, key):
                inherited[key] = getattr(saved, key)
    if inherited:
        listed = ", ".join(f"{key}={value}" for key, value in inherited.items())
        logger.info("The network keeps the layers of %s: %s.", path, listed)
    network = own.replace(stock_layers=own.stock_layers or saved.stock_layers, **inherited)
    return settings.replace(network_settings=network)


def _saved_config(path: Path, spec: BehaviorSpec, wanted: NetworkSettings) -> ActorConfig:
    try:
        checkpoint = Checkpoint.read(path)
    except StockCheckpointError as found:
        checkpoint = stock.convert(found.content, spec.sensors, wanted)
    return ActorConfig.parse(checkpoint.blueprint, "checkpoint")


def initialise(learner: Learner, trainer_type: str, path: Path, folder: BehaviorFolder) -> None:
    try:
        checkpoint = Checkpoint.read(path)
    except StockCheckpointError as found:
        if folder.path.parent.resolve() in path.resolve().parents:
            raise DojoError(
                f"This run would replace {path}, which it starts from. Give a new --run-id."
            ) from None
        checkpoint = _from_stock(found.content, learner, path)
    if trainer_type == AUTO:
        checkpoint = squashed(checkpoint)

    if not checkpoint.differences(learner, trainer_type):
        checkpoint.load_into(learner, trainer_type, path)
        logger.info("Starting from the weights of %s.", path)
        if "critic_warm_up_left" in checkpoint.progress:
            learner.warm_up_critic(checkpoint.progress["critic_warm_up_left"])
    else:
        try:
            _transfer(checkpoint, learner, path)
        except DojoError as error:
            raise DojoError(f"Cannot start from {path}: {error}") from None
    learner.updates = checkpoint.progress["updates"]


def _from_stock(content: Mapping[str, Any], learner: Learner, path: Path) -> Checkpoint:
    try:
        return stock.convert(content, learner.actor.spec.sensors, learner.actor.config.network)
    except DojoError as error:
        advice = " Start from it with the agent as it was, then from that run with the changed one."
        advice *= isinstance(error, stock.OtherSensorsError)
        raise DojoError(f"Cannot start from {path}: {error}{advice}") from None


def _transfer(checkpoint: Checkpoint, learner: Learner, path: Path) -> None:
    actor, own = learner.actor, learner.state_dict()
    _require_known_encoders(ActorConfig.parse(checkpoint.blueprint, "checkpoint"), actor.config)
    changes = Changes(checkpoint.actor(), actor)
    critic: dict[str, Tensor] = {}
    if _critic_kind(checkpoint.tensors, checkpoint.structure) == _critic_kind(own, dict(learner.settings)):
        critic = carry_critic(changes, checkpoint.tensors, own)
    learner.start_from(carry_actor(changes, checkpoint.tensors, own) | critic)
    stored = actor.preprocessor.stored_at
    actor.preprocessor.load_encoders(
        [place for place, source in zip(stored, changes.sources, strict=False) if source is None]
    )

    kept, new, lost = changes.describe()
    kept += ["the normaliser"] * bool(actor.normaliser.by_sensor)
    kept += ["the memory"] * bool(actor.network.memory)
    critic_names = {name for name in own if name.startswith(("critic.", "critics.", "baseline."))}
    fresh_critic = critic_names - critic.keys()
    if critic:
        kept.append("the critic")
    if fresh_critic:
        new.append("the critic's values of new reward signals" if critic else "the critic")
    new += [*(f"the networks of {name}" for name in learner.signals.learned), "the optimiser's state"]
    logger.info("Starting from %s, which %s trained.", path, checkpoint.trainer_type)
    logger.info("Kept: %s.", "; ".join(kept))
    logger.info("New: %s.", "; ".join(new))
    if lost:
        logger.warning("Not carried over, so it may play worse at first: %s.", "; ".join(lost))
    if fresh_critic or not changes.same_actions:
        learner.warm_up_critic(learner.critic_warm_up_steps)


def _require_known_encoders(old: ActorConfig, new: ActorConfig) -> None:
    """A stored file alone never causes an import."""
    named, allowed = ((each.network.custom_encoders or {}).values() for each in (old, new))
    if unknown := sorted(set(named) - set(allowed)):
        raise DojoError(f"it uses the custom encoder {', '.join(unknown)}. Keep that under custom_encoders.")


def _critic_kind(tensors: Mapping[str, Tensor], settings: Mapping[str, Any]) -> tuple[Any, ...]:
    return (
        any(name.startswith("critics.") for name in tensors),
        "critic.state_embedding.weight" in tensors,
        bool(settings.get("shared_critic")),
        bool(settings.get("share_encoders")),
        bool(settings.get("scale_rewards")),
        bool(settings.get("critic_layer_norm")),
        settings.get("critic_layer_sizes"),
    )
