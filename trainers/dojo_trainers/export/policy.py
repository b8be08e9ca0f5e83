"""Any PyTorch module from observations to actions, with the inputs and outputs that Unity expects."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export import contract
from dojo_trainers.export.graph import ModelGraph
from dojo_trainers.export.model import export_graph, require_engine
from dojo_trainers.maths.discrete import best

_PROBE_SPREAD = 6.0  # around 0, so that a branch on the sign or the size of an observation shows
_MASKED = -1e30


def export_policy(policy: nn.Module, spec: BehaviorSpec) -> bytes:
    """The model of a policy that knows pictures in the range 0 to 255."""
    with _lent(policy), torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.no_grad():
        graph = PolicyGraph(policy, spec).eval()
        graph.rehearse()
        content = export_graph(graph, behavior=getattr(spec, "behavior", ""))
    require_engine(content, spec)
    return content


@contextmanager
def _lent(policy: nn.Module) -> Iterator[None]:
    """On the CPU for a while. Many policies cannot be copied, as they keep their last distribution."""
    modes = {module: module.training for module in policy.modules()}
    device = next((parameter.device for parameter in policy.parameters()), torch.device("cpu"))
    try:
        policy.cpu()
        yield
    finally:
        policy.to(device)
        for module, training in modes.items():
            module.training = training


class PolicyGraph(ModelGraph):
    def __init__(self, policy: nn.Module, spec: BehaviorSpec) -> None:
        super().__init__(spec, memory_size=0)
        self.policy = policy

    def named_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        continuous, discrete = self._act(inputs)
        outputs = self.constant_outputs()
        if continuous is not None:
            outputs[contract.CONTINUOUS_ACTIONS] = continuous.float().clamp(-1, 1)
            outputs[contract.DETERMINISTIC_CONTINUOUS_ACTIONS] = continuous.float().clamp(-1, 1)
        if discrete is not None:
            for name in contract.DISCRETE_ACTIONS, contract.DETERMINISTIC_DISCRETE_ACTIONS:
                outputs[name] = best(self._masked(discrete, inputs), self.spec.branches)
        return outputs

    def scores(self, inputs: dict[str, Tensor]) -> Tensor:
        _, discrete = self._act(inputs)
        assert discrete is not None
        return self._masked(discrete, inputs)

    def probe(self, batch: int, generator: torch.Generator) -> dict[str, Tensor]:
        inputs = super().probe(batch, generator)
        for index, sensor in enumerate(self.spec.sensors):
            if not sensor.picture:
                values = inputs[contract.observation_name(index)]
                values.copy_(torch.where(values == 0, 0, _PROBE_SPREAD * (values - 0.5)))
        return inputs

    def rehearse(self) -> None:
        """Says what is wrong with the policy's answers, before the exporter fails on them obscurely."""
        batch, spec = 5, self.spec
        inputs = self.probe(batch, torch.Generator().manual_seed(2))
        (continuous, discrete), again = self._act(inputs), self._act(inputs)
        if continuous is not None:
            _require_shape("continuous actions", continuous, [(batch, spec.continuous_size)])
        if discrete is not None and discrete.is_floating_point():
            _require_shape("scores of the discrete actions", discrete, [(batch, sum(spec.branches))])
        elif discrete is not None:
            shapes = [(batch, len(spec.branches)), *([(batch,)] * (len(spec.branches) == 1))]
            _require_shape("discrete actions", discrete, shapes)
            if (discrete < 0).any() or (discrete.reshape(batch, -1) >= torch.tensor(spec.branches)).any():
                raise DojoError(f"The policy chose an action outside the branches {list(spec.branches)}.")
        for first, second in zip((continuous, discrete), again, strict=True):
            if first is not None and second is not None and not torch.equal(first, second):
                raise DojoError(
                    "The policy gives NaN, or other actions each time. Return its best action, or the mean "
                    "of its distribution, instead of a sample."
                )

    def _act(self, inputs: dict[str, Tensor]) -> tuple[Tensor | None, Tensor | None]:
        """The policy sees what an environment of ours would show it, as floats."""
        spec = self.spec
        seen = {
            sensor.name: 255 * values if sensor.picture else values
            for sensor, values in zip(spec.sensors, self.observations(inputs), strict=True)
        }
        answer: Any = self.policy(next(iter(seen.values())) if len(seen) == 1 else seen)
        if spec.continuous_size and spec.branches:
            if not isinstance(answer, Mapping) or answer.keys() != {"continuous", "discrete"}:
                raise DojoError("The policy must return a dict with 'continuous' and 'discrete' actions.")
            return answer["continuous"], answer["discrete"]
        if not isinstance(answer, Tensor):
            raise DojoError(f"The policy must return one tensor of actions, not a {type(answer).__name__}.")
        return (answer, None) if spec.continuous_size else (None, answer)

    def _masked(self, discrete: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        """A score for each choice. Where a policy names a masked one, the first allowed one wins."""
        if not discrete.is_floating_point():
            chosen = discrete.reshape(-1, len(self.spec.branches)).float().split(1, dim=1)
            ranges = [torch.arange(size).float() for size in self.spec.branches]
            discrete = torch.cat(
                [(each == whole).float() for each, whole in zip(chosen, ranges, strict=True)], 1
            )
        return torch.where(inputs[contract.ACTION_MASKS] > 0.5, discrete.float(), torch.tensor(_MASKED))


def _require_shape(what: str, given: Tensor, shapes: Sequence[tuple[int, ...]]) -> None:
    if tuple(given.shape) not in shapes:
        raise DojoError(
            f"For a batch of {shapes[0][0]}, the policy's {what} must have the shape "
            f"{' or '.join(map(str, shapes))}, not {tuple(given.shape)}."
        )
