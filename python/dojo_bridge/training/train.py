"""A whole run of the direct driver, with the results folder of `mlagents-learn`."""

import logging
from collections.abc import Sequence
from contextlib import closing, nullcontext
from functools import partial
from importlib.metadata import entry_points

import torch

from dojo_bridge.envs import open_environment
from dojo_bridge.envs.addresses import LOOPBACK
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.training.callbacks import Callback, Callbacks
from dojo_bridge.training.driver import Driver
from dojo_bridge.training.progress import showing_progress
from dojo_bridge.training.result import Curves, TrainingResult, files_of
from dojo_bridge.training.timers import Timers
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.run.log_outputs import ConsoleOutput, TensorBoardOutput
from dojo_trainers.run.logger import LogOutput
from dojo_trainers.run.start import Launch, check_device, log_settings

logger = logging.getLogger(__name__)


def train(
    config: RunConfig,
    sims: Sequence[str] = (),
    agents: int | None = None,
    listen: str = LOOPBACK,
    *,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[LogOutput] = (),
    progress: bool = True,
) -> TrainingResult:
    asked = Callbacks(callbacks, lambda: driver.stop())
    config.refuse_unsupported()
    config = config.with_seed()
    checkpoints = config.checkpoint_settings
    device = config.torch_settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    check_device(device)
    launch = Launch(config.env_settings.seed, checkpoints.resume, not checkpoints.inference, device)

    folder = RunFolder(checkpoints.run_folder, checkpoints.resume)
    game_flags = [*(f"--sim={sim}" for sim in sims), *([f"--agents={agents}"] if agents else [])]
    folder.describe = partial(config.configuration_text, command=game_flags)
    with folder.locked() if launch.training else nullcontext(), torch.random.fork_rng(devices=[]):
        folder.check_start(checkpoints.force)
        if launch.resume:
            folder.read_status()
        elif launch.training:
            folder.remove_untrained()
        environment = open_environment(
            config.env_settings,
            config.engine_settings,
            seed=launch.seed,
            log_folder=folder.path / "run_logs" if launch.training else None,
            sims=sims,
            agents=agents,
            listen=listen,
        )
        log_settings(f"Run {checkpoints.run_id}", config.env_settings, config.engine_settings)
        torch.manual_seed(launch.seed)
        timers, curves = Timers(), Curves()
        outputs = [ConsoleOutput(), timers, curves, *_installed_outputs(config)]
        outputs += [TensorBoardOutput(folder)] if launch.training else []
        driver: Driver = Driver(environment, config, launch, folder, [*outputs, *loggers, asked])
        if not sims:  # a game in this process has no flag that makes it faster
            driver.bottleneck = BottleneckWatch(config.env_settings, config.engine_settings, driver.runs)
        # The environment hears the first Ctrl+C. This keeps a hasty second one from the saving.
        with stop_on_signals(lambda: None), closing(driver), showing_progress(driver, progress) as pace:
            environment.play(driver)
        if pace.steps:
            logger.info("Made %s steps at %s.", f"{pace.steps:,}", pace)
        if folder.claimed:
            timers.save(folder.path / "run_logs" / "timers.json")
    saved = driver.runs if folder.claimed or launch.resume else []  # else the files are an earlier run's
    return TrainingResult(
        folder=folder.path,
        seed=launch.seed,
        steps={run.name: run.first_step + run.steps_made for run in driver.runs},
        models=files_of(saved, "model"),
        best_models=files_of(saved, "best_model"),
        checkpoints=files_of(saved, "checkpoint"),
        curves={run.name: curves.of(run.name) for run in driver.runs},
        interrupted=environment.interrupted,
    )


def _installed_outputs(config: RunConfig) -> list[LogOutput]:
    """Each of these entry points makes a list of outputs from the config."""
    makers = (entry.load() for entry in entry_points(group="mlagents_dojo.log_outputs"))
    return [output for make in makers for output in make(config)]
