"""Building a learner, and giving it the state that a run starts from."""

import gc
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.algorithms.learner import Learner, Task
from dojo_trainers.algorithms.lookup import find_learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.config.changed import changed_settings
from dojo_trainers.config.run_config import NO_MODEL
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.networks.custom_encoder import refuse_idle_layers
from dojo_trainers.networks.settings import StockNetworkSettings
from dojo_trainers.results.folder import BehaviorFolder
from dojo_trainers.run.device import QUICKEST, bears_threads, check_device, quickest_device
from dojo_trainers.run.imitation import show_demonstrations
from dojo_trainers.storage.network_budget import TO_EXPORT, TO_TRAIN, WeightBudget
from dojo_trainers.storage.replay_file import UnusableReplayError, load_replay
from dojo_trainers.transfer.initialising import initialise
from dojo_trainers.validation import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Launch:
    """What the command line says about a run."""

    seed: int = 0
    resume: bool = False
    training: bool = True
    device: str = "cpu"  # or QUICKEST, which `with_device` settles
    policy_lags: bool = False  # agents act on copies of the actor, which hear of an update late
    may_leave_gpu: bool = False  # the user did not ask for it


def with_device(launch: Launch, spec: BehaviorSpec, settings: BehaviorSettings) -> Launch:
    if launch.device != QUICKEST:
        return launch
    device = quickest_device(spec, settings, launch.training)
    return replace(launch, device=device, may_leave_gpu=device != "cpu")


def announce(name: str, spec: BehaviorSpec, settings: BehaviorSettings, launch: Launch) -> None:
    actions = [f"{spec.continuous_size} continuous"] if spec.continuous_size else []
    actions += [f"discrete branches of {', '.join(map(str, spec.branches))}"] if spec.branches else []
    logger.info(
        "%s: %s on %s. Sensors: %s. Actions: %s.",
        *(name, settings.trainer_type, launch.device),
        ", ".join(map(str, spec.sensors)) or "none",
        " and ".join(actions) or "none",
    )
    log_settings(name, settings, leave_out="trainer_type")


def log_settings(owner: str, *sections: Settings, leave_out: str = "") -> None:
    changed = [item for each in sections for item in changed_settings(each).items() if item[0] != leave_out]
    if changed:
        listed = ", ".join(f"{key}={value}" for key, value in changed)
        logger.info("%s: settings that differ from the defaults: %s.", owner, listed)
    for each in sections:
        logger.debug("%s: all settings: %s", owner, each.model_dump(mode="json"))


def build_learner(spec: BehaviorSpec, settings: BehaviorSettings, launch: Launch) -> Learner:
    spec.require_actions()
    check_device(launch.device)
    _warn_of_unused_width(spec, settings)
    if launch.may_leave_gpu:
        with suppress(DojoError, torch.OutOfMemoryError):  # a fault that is not the GPU's comes again below
            return _new_learner(spec, settings, launch)
        gc.collect()  # or the first learner's buffers would still count as reserved
        torch.cuda.empty_cache()
        learner = _new_learner(spec, settings, replace(launch, device="cpu"))
        logger.warning("The CPU is used, as the GPU has too little free memory for this network and batch.")
        return learner
    return _new_learner(spec, settings, launch)


def _new_learner(spec: BehaviorSpec, settings: BehaviorSettings, launch: Launch) -> Learner:
    task = Task(
        spec=spec,
        network=settings.network_settings,
        max_steps=settings.max_steps,
        time_horizon=settings.time_horizon,
        threaded=settings.threaded and launch.training and bears_threads(launch.device),
        seed=launch.seed % 2**32,
        device=launch.device,
        signals=settings.reward_signals,
        policy_lags=launch.policy_lags,
    )
    hyperparameters = settings.hyperparameters
    if not launch.training:  # nothing is stored, so a machine too small for the buffer can still play
        hyperparameters = hyperparameters.replace(batch_size=1, buffer_size=1, buffer_init_steps=0)
    # Seeded apart, so that a behavior's first weights do not depend on which other one came first.
    budget = WeightBudget(settings.network_settings, TO_TRAIN if launch.training else TO_EXPORT)
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), budget:
        torch.default_generator.manual_seed(task.seed)
        learner = find_learner(settings.trainer_type)(hyperparameters, task)  # type: ignore[call-arg]
    learner.require_update_memory()
    if settings.behavioral_cloning is not None:
        learner.add_cloning(settings.behavioral_cloning)
    return learner


def _warn_of_unused_width(spec: BehaviorSpec, settings: BehaviorSettings) -> None:
    network, usual = settings.network_settings, StockNetworkSettings()
    sizes_encoders = any(sensor.visual or sensor.entities for sensor in spec.sensors)
    if network.layer_sizes and network.hidden_units != usual.hidden_units and not sizes_encoders:
        logger.warning("hidden_units has no effect, as layer_sizes is given and all sensors are vectors.")


def restore(learner: Learner, settings: BehaviorSettings, launch: Launch, folder: BehaviorFolder) -> int:
    """Loads the run's own checkpoint, or else `init_path`, and returns the step to go on from."""
    step = _load(learner, settings, launch, folder)
    if not (launch.training or learner.updates):
        raise DojoError(f"--inference needs a trained model, and that of {folder.path.name} made no update.")
    if launch.training and isinstance(learner, Auto) and learner.updates and not learner.replay.written:
        # Its policy follows the critic at full speed, however few steps that has seen.
        learner.start_from({})
        learner.warm_up_critic(learner.critic_warm_up_steps)
    if launch.training and learner.critic_warm_up_left:
        logger.info("For %d steps only the critic learns.", learner.critic_warm_up_left)
    elif launch.training and not launch.resume and learner.given_critic_warm_up:
        logger.warning("critic_warm_up_steps has no effect, as no new critic meets a trained policy.")
    if launch.training:
        show_demonstrations(learner)
    return step


def _load(learner: Learner, settings: BehaviorSettings, launch: Launch, folder: BehaviorFolder) -> int:
    if launch.resume and launch.training and folder.ended_before_saving:
        logger.warning("%s has no checkpoint in this run, and starts from step 0.", folder.path.name)
    elif launch.resume:
        path, checkpoint = folder.newest_checkpoint()
        checkpoint.load_into(learner, settings.trainer_type, path)
        learner.restore_progress(checkpoint.progress)
        if path != folder.checkpoint:
            logger.warning("%s is missing or damaged, so the newest sound one is used.", folder.checkpoint)
        logger.info("Resuming from step %d of %s.", checkpoint.step, path)
        if launch.training and isinstance(learner, OffPolicyLearner):
            _restore_replay(learner, folder.replay)
            learner.resume(checkpoint.step)
        return checkpoint.step

    if launch.training:
        refuse_idle_layers(learner.actor)
    if settings.init_path is not None:
        initialise(learner, settings.trainer_type, Path(settings.init_path), folder)
    elif launch.training:
        learner.actor.preprocessor.load_encoders()
    else:
        raise DojoError(NO_MODEL)
    return 0


def _restore_replay(learner: OffPolicyLearner, path: Path) -> None:
    if learner.settings.save_replay_buffer and path.exists():
        try:
            load_replay(learner.replay, path)
        except UnusableReplayError as error:
            logger.warning("%s The run goes on without it.", error)
