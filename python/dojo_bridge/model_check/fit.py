"""Whether a model fits the sensors and actions of a behavior."""

from dojo_bridge.model_check.model import LEGACY_PICTURE, LEGACY_VECTORS, Model
from dojo_sims.game import GameSpec
from dojo_trainers.export import contract

OBSERVATION_PREFIXES = (contract.observation_name(0).removesuffix("0"), LEGACY_VECTORS, LEGACY_PICTURE)


def shape_text(shape: tuple) -> str:
    return "x".join("?" if size is None else str(size) for size in shape)


def sensor_misfits(model: Model, spec: GameSpec) -> list[str]:
    names = model.input_names([sensor.shape for sensor in spec.sensors])
    misfits = []
    for name in dict.fromkeys(names):
        sensors = [sensor for sensor, fed in zip(spec.sensors, names, strict=True) if fed == name]
        shape = (sum(sensor.shape[0] for sensor in sensors), *sensors[0].shape[1:])
        label = " + ".join(f"'{sensor.name}'" for sensor in sensors)
        if name not in model.inputs:
            misfits.append(f"The model has no input {name} for sensor {label} ({shape_text(shape)}).")
        elif model.inputs[name] != shape:
            expected = shape_text(model.inputs[name])
            misfits.append(
                f"Sensor {label} gives {shape_text(shape)}, but the model's {name} takes {expected}."
            )
    for name, expected_shape in model.inputs.items():
        if name.startswith(OBSERVATION_PREFIXES) and name not in names:
            misfits.append(f"No sensor feeds the model's {name} ({shape_text(expected_shape)}).")
    return misfits


def action_misfits(model: Model, spec: GameSpec) -> list[str]:
    misfits = []
    if model.continuous_size != spec.continuous_size:
        misfits.append(
            f"The behavior has {spec.continuous_size} continuous actions, "
            f"but the model has {model.continuous_size}."
        )
    same = sum(model.branches) == sum(spec.branches) if model.legacy else model.branches == spec.branches
    if not same:
        misfits.append(
            f"The behavior has discrete branches {list(spec.branches)}, "
            f"but the model has {list(model.branches)}."
        )
    return misfits


def misfits(model: Model, spec: GameSpec) -> list[str]:
    """One sentence for each difference."""
    return sensor_misfits(model, spec) + action_misfits(model, spec)
