"""A whole run of the direct driver, with the results folder of `mlagents-learn`."""

import json
import random
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import attr
import torch
import yaml
from mlagents import torch_utils
from mlagents.plugins.stats_writer import register_stats_writer_plugins
from mlagents.trainers.directory_utils import validate_existing_directories
from mlagents.trainers.exception import TrainerError, UnityTrainerException
from mlagents.trainers.learn import write_timing_tree
from mlagents.trainers.settings import RunOptions
from mlagents.trainers.stats import StatsReporter
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType
from mlagents_envs import logging_util

from dojo_bridge.envs import open_environment
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.training.driver import Driver
from dojo_bridge.training.progress import showing_progress
from dojo_trainers.config.sections import EngineSettings, EnvironmentSettings
from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole
from dojo_trainers.plugin.logger import write_training_status
from dojo_trainers.run.start import NO_MODEL, Launch, check_device

logger = logging_util.get_logger(__name__)
logging_util.get_logger("dojo_bridge.envs")


def train(
    options: RunOptions,
    config: Mapping[str, Any],
    sims: Sequence[str] = (),
    agents: int | None = None,
    listen: str = "localhost",
) -> None:
    """Once in a process: mlagents keeps its statistics and lessons in globals."""
    checkpoints, environment = options.checkpoint_settings, options.env_settings
    logging_util.set_log_level(logging_util.DEBUG if options.debug else logging_util.INFO)
    if options.torch_settings.device is not None:
        check_device(options.torch_settings.device)
    torch_utils.set_torch_config(options.torch_settings)
    seed = random.randrange(10_000) if environment.seed == -1 else environment.seed
    torch.manual_seed(seed)
    launch = Launch(seed, checkpoints.resume, not checkpoints.inference, str(torch_utils.default_device()))

    folder, logs = Path(checkpoints.write_path), Path(checkpoints.run_logs_dir)
    _read_earlier_runs(options)
    scene = open_environment(
        EnvironmentSettings.parse(attr.asdict(environment), "env_settings"),
        EngineSettings.parse(attr.asdict(options.engine_settings), "engine_settings"),
        seed=seed,
        log_folder=logs.absolute(),
        sims=sims,
        agents=agents,
        listen=listen,
    )
    if not checkpoints.resume:  # a resume that is refused leaves on record the settings that fit
        _write_configuration(options)
    for writer in register_stats_writer_plugins(options):
        StatsReporter.add_writer(writer)

    driver = Driver(scene, options, config, launch)
    if launch.training:  # again with the values that are used, which are known only then
        driver.after_admission = partial(_write_configuration, options)
    # The scene hears the first Ctrl+C. This keeps a hasty second one from the saving.
    with stop_on_signals(lambda: None), closing(driver), showing_progress(driver) as pace:
        scene.play(driver)
    if pace.steps:
        logger.info("Made %s steps at %s.", f"{pace.steps:,}", pace)
    if pace.steps and launch.training:
        write_training_status(folder)
        write_timing_tree(str(logs))


def _read_earlier_runs(options: RunOptions) -> None:
    checkpoints = options.checkpoint_settings
    status = Path(checkpoints.run_logs_dir) / "training_status.json"
    entries = filter(None, [options.default_settings, *options.behaviors.values()])
    has_model = checkpoints.resume or checkpoints.initialize_from or any(entry.init_path for entry in entries)
    if checkpoints.inference and not has_model:
        raise DojoError(NO_MODEL)
    try:
        validate_existing_directories(
            checkpoints.write_path, checkpoints.resume, checkpoints.force, checkpoints.maybe_init_path
        )
        if checkpoints.resume:
            GlobalTrainingStatus.load_state(str(status))
    except (TrainerError, UnityTrainerException) as error:
        raise DojoError(str(error)) from None
    except json.JSONDecodeError:
        raise DojoError(f"{status} is damaged. Remove it to resume from the first lesson.") from None
    for name, parameter in (options.environment_parameters or {}).items():
        lesson = GlobalTrainingStatus.get_parameter_state(name, StatusType.LESSON_NUM) or 0
        if lesson >= len(parameter.curriculum):
            raise DojoError(
                f"The run is in lesson {lesson + 1} of {name}, and the config has only "
                f"{len(parameter.curriculum)}. Put the lessons back, or lower lesson_num in {status}."
            )


def _write_configuration(options: RunOptions) -> None:
    folder = Path(options.checkpoint_settings.write_path)
    write_whole(folder / "configuration.yaml", yaml.dump(options.as_dict(), sort_keys=False).encode())
    Path(options.checkpoint_settings.run_logs_dir).mkdir(exist_ok=True)
