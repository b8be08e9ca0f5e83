"""Choosing between the CPU and a GPU, and checking that the choice works."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from dojo_trainers.algorithms.auto_recipes import recipe_for
from dojo_trainers.algorithms.proximal import ProximalSettings
from dojo_trainers.algorithms.settings import Hyperparameters, OffPolicyHyperparameters
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.networks.actor import Actor, ActorConfig
from dojo_trainers.networks.preprocessor import Preprocessor
from dojo_trainers.storage.network_budget import TO_EXPORT, WeightBudget

logger = logging.getLogger(__name__)

QUICKEST = "quickest"  # stands for a device where the user has named none

# Estimates: see docs/contributing/platforms.md. A GPU's time goes on launching kernels, whatever their size.
_CPU_MULTIPLICATIONS_A_SECOND = 50e9
_GPU_SECONDS_A_DECISION = 0.25e-3
_GPU_SECONDS_AN_UPDATE = 5e-3
_PASSES_TO_LEARN = 6  # one forward and two backward, for the policy and for a critic


def quickest_device(spec: BehaviorSpec, settings: BehaviorSettings, training: bool) -> str:
    """The CPU, unless the network is large enough to gain from a GPU, and that GPU works."""
    if not torch.cuda.is_available():
        return "cpu"
    frozen, learned = multiplications(spec, settings)
    updates = _updates_a_step(settings.hyperparameters) if training else 0.0
    passes = 1 + _PASSES_TO_LEARN * updates * _batch_size(spec, settings)
    on_cpu = (frozen + passes * learned) / _CPU_MULTIPLICATIONS_A_SECOND
    if on_cpu <= _GPU_SECONDS_A_DECISION + updates * _GPU_SECONDS_AN_UPDATE:
        logger.info(
            "A network this small should be quicker on the CPU. For the GPU, add --torch-device cuda."
        )
        return "cpu"
    if fault := _fault_of("cuda"):
        logger.warning("The CPU is used, as PyTorch %s cannot run on this GPU: %s", torch.__version__, fault)
        return "cpu"
    return "cuda"


def multiplications(spec: BehaviorSpec, settings: BehaviorSettings) -> tuple[int, int]:
    """Those of one decision: in pretrained encoders, and in the network that learns."""
    config = ActorConfig(spec=spec, network=settings.network_settings, head="clipped_policy")
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), WeightBudget(config.network, TO_EXPORT):
        actor: Actor = Actor(config)
        observations = [torch.ones(1, *sensor.shape) for sensor in spec.sensors]
        with _Multiplications(actor.preprocessor) as frozen:
            preprocessed = actor.preprocessor(observations)
        with _Multiplications(actor.network) as learned:
            actor.remember(preprocessed, torch.zeros(1, actor.memory_size))
    return frozen.count, learned.count


class _Multiplications(TorchFunctionMode):
    """One for each weight, and more for a layer that is used at many pixels or entities.

    PyTorch's own counter imports Triton, which fills the terminal with warnings at exit.
    """

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.count = sum(each.numel() for each in module.parameters())

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in (torch.conv2d, torch.nn.functional.linear) and len(args) > 1:
            self.count += (result.numel() // len(args[1]) - 1) * args[1].numel()
        return result


def _batch_size(spec: BehaviorSpec, settings: BehaviorSettings) -> int:
    given, has_memory = settings.hyperparameters, settings.network_settings.memory is not None
    if settings.trainer_type != AUTO:
        return given.batch_size
    with torch.device("meta"):
        sensors = Preprocessor(spec.sensors, settings.network_settings).stored_sensors
    return recipe_for(sensors, spec).open_keys(given, has_memory).get("batch_size", given.batch_size)


def _updates_a_step(settings: Hyperparameters) -> float:
    if isinstance(settings, OffPolicyHyperparameters):
        return 1 / settings.steps_per_update
    return (settings.num_epoch if isinstance(settings, ProximalSettings) else 1) / settings.batch_size


def has_working_gpu() -> bool:
    return torch.cuda.is_available() and not _fault_of("cuda")


def check_device(name: str) -> None:
    if name not in ("cpu", QUICKEST) and (fault := _fault_of(name)):
        raise DojoError(f"--torch-device {name} is not available: {fault}")


def _fault_of(device: str) -> str | None:
    """Computes something, since a card that PyTorch has no kernels for can still hold a tensor."""
    try:
        ones = torch.ones(1, 1, 4, 4, device=device)
        torch.conv2d(ones @ ones, ones).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).splitlines()[0][:200]
    return None


def bears_threads(device: str) -> bool:
    """PyTorch can abort the process when two threads use Apple's GPU."""
    if apple := torch.device(device).type == "mps":
        logger.warning("threaded has no effect on mps, which is not safe for threads.")
    return not apple
