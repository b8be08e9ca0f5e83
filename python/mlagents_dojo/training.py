"""`train`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from dojo_bridge.console import printing_logs, show_debug_logs
from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_bridge.training.result import TrainingResult
    from dojo_trainers.logs.logger import LogOutput, Summary

Config = str | Path | Mapping[str, Any]


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl+C, a notebook's interrupt or SIGTERM ended a run, which was saved and can be resumed."""

    def __init__(self, result: TrainingResult) -> None:
        super().__init__(f"Training stopped. To go on with {result.folder}, add resume=True.")
        self.result = result


@overload
def train(config: Config | None = None, *, seeds: None = None, **keywords: Any) -> TrainingResult: ...
@overload
def train(config: Config | None = None, *, seeds: Sequence[int], **keywords: Any) -> list[TrainingResult]: ...
def train(
    config: Config | None = None,
    *,
    max_steps: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    seeds: Sequence[int] | None = None,
    project: str | Path | None = None,
    callbacks: Sequence[Callable[[Summary], bool | None]] = (),
    loggers: Sequence[LogOutput | str] = (),
    verbose: bool = True,
    threads: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    **flags: Any,
) -> TrainingResult | list[TrainingResult]:
    """Trains the behaviors of a scene, as `mlagents-dojo train` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        config: A YAML file, or a dict with the same keys. With none, every behavior trains with `auto` under
            the run id "auto", and `resume` takes the run's own settings.
        max_steps: The steps for which every behavior trains.
        parameters: Environment parameters by name, each in the place of the config's value or curriculum.
        overrides: Keys of every behavior, as {"hyperparameters.beta": 0.01}.
        seeds: Train once with each, one after another, into the folders `<run_id>/seed<N>`.
        project: A Unity project's folder. The best model is kept there, in Assets/DojoModels.
        callbacks: Each gets a `Summary` every `summary_freq` steps. One that returns True ends the run,
            which is saved.
        loggers: Further places for the statistics: each a `LogOutput`, or "package.module:Class" for one.
        verbose: Print the log and the progress. Otherwise the log goes to `logging` alone.
        threads: PyTorch's threads during the run. The default is half the cores, at most 4.
        workers: Play in this many processes, each with `num_envs` players or a `sim` of its own.
        address: "HOST:PORT" of a Ray cluster for the workers, or "auto". The default is this machine alone.
        **flags: Any other flag of the command, such as `sim`, `env`, `num_envs`, `run_id`, `seed` or
            `resume`. They win over the config. None leaves a setting to the config.

    Returns:
        The run's `folder`, and by behavior its `models`, `best_models`, `checkpoints`, `steps` and `curves`.
        With `project`, also its `project_models`. With `seeds`, a list of such results.

    Raises:
        DojoError: The config, the scene or the results folder has a fault.
        TrainingInterrupted: A `KeyboardInterrupt` that comes after the run was saved, and holds its `result`.
    """
    parameters, overrides = parameters or {}, overrides or {}
    if threads is not None and threads < 1:
        raise DojoError(f"--threads must be at least 1, not {threads}.")
    from dojo_bridge.envs.options import STOCK_SETTINGS, SceneOptions
    from dojo_bridge.training import train as direct
    from dojo_bridge.training.project_models import ProjectModels, say_what_to_copy
    from dojo_bridge.training.seeds import LaterSeeds, seed_configs
    from dojo_bridge.training.threads import torch_threads
    from dojo_trainers.config.implied import implied_config
    from dojo_trainers.config.keys import PARAMETERS
    from dojo_trainers.config.run_config import read_config
    from dojo_trainers.config.sections import CheckpointSettings, TorchSettings, settings_by_keyword

    setting_of = settings_by_keyword(SceneOptions, CheckpointSettings, TorchSettings)
    given = {setting_of.get(name, name): value for name, value in flags.items() if value is not None}
    scene = {name: given.pop(name, None) for name in SceneOptions.model_fields.keys() - STOCK_SETTINGS}
    with printing_logs("stdout") if verbose else nullcontext(), torch_threads(threads):
        results = []
        config = implied_config(given) if config is None else config
        given["overrides"] = {**overrides, **{PARAMETERS + name: each for name, each in parameters.items()}}
        if max_steps is not None:
            given["overrides"]["max_steps"] = max_steps
        configs = [read_config(config, given)] if seeds is None else seed_configs(config, given, seeds)
        SceneOptions.of(scene, configs[0]).require_parameters(parameters)
        starts = [each.checkpoint_settings for each in configs]
        if seeds is not None and all(start.force and not start.resume for start in starts):
            loggers = [*loggers, LaterSeeds(configs)]
        keeper = None if project is None else ProjectModels(project, starts[0])
        for settings in configs:
            if keeper:
                keeper.follow(settings.checkpoint_settings.run_folder)
            if settings.debug and verbose:
                show_debug_logs()
            result = direct.train(
                settings,
                scene,
                callbacks=callbacks,
                loggers=loggers,
                keeper=keeper,
                progress=verbose,
                workers=workers,
                address=address,
            )
            results.append(replace(result, project_models=keeper.finish(result)) if keeper else result)
            if result.interrupted:
                break
        if keeper:
            keeper.say_what_to_drag()
        elif not (scene["sim"] or starts[0].inference):
            say_what_to_copy(results)
        if result.interrupted:
            raise TrainingInterrupted(results[-1])
    return results[0] if seeds is None else results
