"""A whole run of the direct driver, with the results folder of `mlagents-learn`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from typing import Any

from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.training.callbacks import Callback, Callbacks
from dojo_bridge.training.driver import Driver
from dojo_bridge.training.hosted import HostedDriver
from dojo_bridge.training.progress import showing_progress
from dojo_bridge.training.result import Curves, TrainingResult, files_of
from dojo_bridge.training.timers import Timers
from dojo_bridge.training.workers.driver import WorkerDriver
from dojo_bridge.training.workers.options import assignment_for
from dojo_bridge.training.workers.pool import WorkerPool
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.core.errors import DojoError
from dojo_trainers.logs.extra_outputs import extra_outputs
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.logs.outputs import ConsoleOutput, FileOutput
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.bottleneck import BottleneckWatch
from dojo_trainers.run.device import QUICKEST, check_device
from dojo_trainers.run.start import Launch, log_settings

logger = logging.getLogger(__name__)


def train(
    config: RunConfig,
    scene_keywords: Mapping[str, Any],
    *,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[LogOutput | str] = (),
    keeper: LogOutput | None = None,
    progress: bool = True,
    workers: int | None = None,
    address: str | None = None,
) -> TrainingResult:
    """`scene_keywords` are those of `SceneOptions` for which a config has no key, such as `sim`.

    The `keeper` is told of each save, like the `loggers`.
    """
    asked = Callbacks(callbacks)
    if workers is None and address is not None:
        raise DojoError("--address needs --workers, which says how many the cluster is to run.")
    config.refuse_unsupported()
    config = config.with_seed()
    scene, checkpoints = SceneOptions.of(scene_keywords, config), config.checkpoint_settings
    device = config.torch_settings.device or QUICKEST
    check_device(device)
    launch = Launch(scene.seed, checkpoints.resume, not checkpoints.inference, device, workers is not None)

    folder = RunFolder(checkpoints.run_folder, checkpoints.resume)
    folder.describe = partial(config.configuration_text, command=scene.own_flags)
    with folder.takeover.held() if launch.training else nullcontext(), ExitStack() as ending:
        folder.check_start(checkpoints.force)
        if launch.resume:
            folder.read_status()
        log_folder = folder.logs if launch.training else None
        environment: Any
        if workers is None:
            environment = scene.open(log_folder)
        else:
            assignment = assignment_for(workers, address, config, scene)
            environment = WorkerPool(workers, address, assignment, log_folder)
            ending.callback(environment.close)  # after the saving, which a lost cluster must not hold up
        log_settings(f"Run {checkpoints.run_id}", config.env_settings, config.engine_settings)
        timers, curves = Timers(), Curves()
        outputs = [ConsoleOutput(), timers, curves, asked, *extra_outputs(config, loggers)]
        outputs += [FileOutput(folder)] if launch.training else []
        outputs += [keeper] if keeper else []
        for output in outputs:
            ending.callback(output.close)
        driver: Any
        if workers is None:
            driver = Driver(environment, config, launch, folder, outputs)
        else:
            driver = WorkerDriver(workers, config, launch, folder, outputs)
        hosted = HostedDriver(driver, asked, launch.seed)
        if not scene.sim and workers is None:  # the game has a process of its own, and flags for its speed
            driver.bottleneck = BottleneckWatch(scene, driver.runs)
            driver.replies_early, environment.after_reply = True, partial(hosted.call, driver.catch_up)
        # The environment hears the first Ctrl+C. This keeps a hasty second one from the saving.
        with stop_on_signals(lambda: None), closing(hosted), showing_progress(driver, progress) as pace:
            environment.play(hosted)
        asked.deliver()
        if pace.steps:
            logger.info("Made %s steps at %s.", f"{pace.steps:,}", pace)
        if folder.claimed:
            timers.save(folder.timers)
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
