"""A stock checkpoint's actor. The file names no sensors, so they come from a model, a prefab or a scene."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_bridge.model_check.graph import dimensions, read_graph, real_inputs
from dojo_bridge.model_check.setups import find_setups
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.export import contract
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.results.layout import BehaviorLayout
from dojo_trainers.transfer import stock

_WAYS = "--like with an .onnx or a prefab of that agent, or its scene with --env or --editor"


def stock_actor(
    path: Path, content: Mapping[str, Any], like: Path | None, options: SingleSceneOptions, play: bool
) -> Actor:
    """With `play` the scene is asked. Otherwise `like` is read, or else a model of the checkpoint's run."""
    try:
        stock.require_known_release(content)
        if play:
            sensors: Sequence[Sensor] = find_setups(None, options)[0].spec.sensors
        else:
            sensors = stock.with_kinds(content, _sensors_in(like or _model_of_run(path), options))
        return stock.convert(content, sensors, NetworkSettings()).actor()
    except DojoError as error:
        advice = " Give --env or --editor, with the agent as it was trained."
        advice *= isinstance(error, stock.OtherSensorsError)
        raise DojoError(f"Cannot export {path}: {error}{advice}") from None


def _model_of_run(checkpoint: Path) -> Path:
    """Stock's --force leaves the numbered models of an earlier run, so the newest is taken."""
    folder = BehaviorLayout(checkpoint.resolve().parent)
    if (own := checkpoint.with_suffix(".onnx")).is_file():
        return own
    models = [folder.model, *(folder.numbered(step, ".onnx") for step in folder.numbered_steps(".onnx"))]
    if found := list(filter(Path.is_file, models)):
        return max(found, key=lambda model: model.stat().st_mtime)
    raise DojoError(f"a stock checkpoint does not name its sensors, and its run has no model. Give {_WAYS}.")


def _sensors_in(file: Path, options: SingleSceneOptions) -> Sequence[Sensor]:
    if file.suffix.lower() in (".prefab", ".unity"):
        setups = find_setups(file, options)
        if len({setup.spec.sensors for setup in setups}) > 1 or any(each.sensor_scripts for each in setups):
            raise stock.OtherSensorsError(f"{file} does not show all its sensors, or its agents differ.")
        return setups[0].spec.sensors
    shapes = {tensor.name: dimensions(tensor)[1:] for tensor in real_inputs(read_graph(file))}
    names = [name for name in map(contract.observation_name, range(len(shapes))) if name in shapes]
    if not names:
        raise DojoError(f"{file} has no input {contract.observation_name(0)}. Give {_WAYS}.")
    return [Sensor(name, tuple(size or 0 for size in shapes[name])) for name in names]
