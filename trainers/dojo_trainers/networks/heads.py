"""The last layer of an actor, and the ways to choose actions from what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.maths import categorical, discrete, gaussian
from dojo_trainers.maths.categorical import BINS
from dojo_trainers.networks.coupling import Coupling
from dojo_trainers.networks.dense import Linear


class ChosenActions(NamedTuple):
    """A kind of action that the behavior lacks has no columns."""

    continuous: Tensor  # before clipping or squashing
    discrete: Tensor
    log_probs: Tensor  # of each continuous action, then of each branch


class ActionDistribution(NamedTuple):
    """Independent Gaussians and masked categoricals."""

    mean: Tensor
    log_std: Tensor
    scores: Tensor  # the log-probability of every discrete action
    branches: tuple[int, ...]

    def best(self) -> ChosenActions:
        return self._choose(self.mean, greedy=True)

    def sample(self) -> ChosenActions:
        if not self.log_std.shape[-1]:
            return self._choose(self.mean, greedy=False)
        return self._choose(self.mean + torch.randn_like(self.mean) * self.log_std.exp(), greedy=False)

    def _choose(self, continuous: Tensor, greedy: bool) -> ChosenActions:
        if self.branches:
            chosen = (discrete.best if greedy else discrete.sample)(self.scores, self.branches)
        else:
            chosen = self.scores.long()
        return ChosenActions(continuous, chosen, self.log_probs(continuous, chosen))

    def log_probs(self, continuous: Tensor, chosen: Tensor) -> Tensor:
        columns = []
        if self.log_std.shape[-1]:
            columns.append(gaussian.log_density((continuous - self.mean) / self.log_std.exp(), self.log_std))
        if self.branches:
            columns.append(discrete.scores_of(self.scores, chosen, self.branches))
        return discrete.join(columns)

    def entropy(self) -> Tensor:
        """The batch's mean. As in ML-Agents, branches are summed and continuous actions averaged."""
        parts = []
        if self.log_std.shape[-1]:
            parts.append(gaussian.entropy(self.log_std.mean()))
        if self.branches:
            parts.append(discrete.entropies(self.scores, self.branches).sum(-1).mean())
        return sum(parts[1:], parts[0])


class QValues(NamedTuple):
    """An action's value after those of the earlier branches, if the later ones then take their best."""

    scores: Tensor  # masked
    branches: tuple[int, ...]

    def best(self) -> ChosenActions:
        chosen = discrete.best(self.scores, self.branches)
        return ChosenActions(self.scores[:, :0], chosen, torch.zeros_like(chosen, dtype=torch.float32))

    def sample(self) -> ChosenActions:
        return self.best()

    def of(self, chosen: Tensor) -> Tensor:
        """The value of the joint action that these scores follow, which the last branch with a choice has."""
        last = max((at for at, size in enumerate(self.branches) if size > 1), default=0)
        return discrete.scores_of(self.scores, chosen, self.branches)[:, last]


Options = TypeVar("Options", ActionDistribution, QValues)


class Head(nn.Module, ABC, Generic[Options]):
    @abstractmethod
    def forward(self, features: Tensor, masks: Tensor) -> Options: ...

    def given(self, features: Tensor, masks: Tensor, actions: Tensor) -> Options:
        """What each branch chooses from, if the branches before it take these actions."""
        return self.forward(features, masks)

    def to_game(self, continuous: Tensor) -> Tensor:
        return continuous


def _output_layer(inputs: int, outputs: int, gain: float, table: bool) -> Linear:
    """A table starts uniform, and has no bias through which one state could move another."""
    return Linear(inputs, outputs, gain=0.0 if table else gain, bias=not table)


class PolicyHead(Head[ActionDistribution]):
    """A squashed policy learns its spread from the state, as SAC needs. A clipped one has one spread."""

    def __init__(self, inputs: int, spec: BehaviorSpec, squashed: bool, table: bool) -> None:
        super().__init__()
        self.branches = spec.branches
        self.squashed = squashed
        size = spec.continuous_size
        self.mean = _output_layer(inputs, size, 0.2, table) if size else None
        self.state_log_std = _output_layer(inputs, size, 0.2, table) if size and squashed else None
        self.log_std = nn.Parameter(torch.zeros(size)) if size and not squashed else None
        self.logits = _output_layer(inputs, sum(spec.branches), 0.1, table) if spec.branches else None

    def forward(self, features: Tensor, masks: Tensor) -> ActionDistribution:
        mean = log_std = scores = features.new_empty(features.shape[0], 0)
        if self.mean is not None:
            mean = self.mean.forward(features)
        if self.state_log_std is not None:
            log_std = self.state_log_std.forward(features).clamp(-20, 2)
        elif self.log_std is not None:
            log_std = self.log_std
        if self.logits is not None:
            scores = discrete.log_softmax(
                discrete.masked(self.logits.forward(features), masks), self.branches
            )
        return ActionDistribution(mean, log_std, scores, self.branches)

    def to_game(self, continuous: Tensor) -> Tensor:
        """Into -1..1. Clipping at three deviations is what stock PPO does."""
        return continuous.tanh() if self.squashed else continuous.clamp(-3, 3) / 3

    @torch.no_grad()
    def set_spread(self, deviations: Tensor) -> None:
        """Gives each continuous action this standard deviation in the game, near 0 and in every state."""
        if self.log_std is not None:
            self.log_std.copy_((3 * deviations).log())
        elif self.state_log_std is not None and self.state_log_std.bias is not None:
            self.state_log_std.weight.zero_()
            self.state_log_std.bias.copy_(deviations.log())


class ValueHead(Head[QValues]):
    """Branches choose in turn, each knowing the actions before it (Metz et al. 2017).

    So the best joint action takes one step for each branch, and not one for each combination.
    """

    def __init__(self, inputs: int, spec: BehaviorSpec, width: int) -> None:
        super().__init__()
        self.branches = spec.branches
        self.coupling = Coupling(inputs, spec.branches, width) if len(spec.branches) > 1 else None

    def forward(self, features: Tensor, masks: Tensor) -> QValues:
        return self.in_turn(features, masks)[0]

    def given(self, features: Tensor, masks: Tensor, actions: Tensor) -> QValues:
        return self.in_turn(features, masks, actions)[0]

    def in_turn(
        self, features: Tensor, masks: Tensor, actions: Tensor | None = None
    ) -> tuple[QValues, list[Tensor]]:
        """The values, and each branch's outputs. Earlier branches take `actions`, or else their best."""
        uncoupled = self._outputs(features)
        if self.coupling is None:
            return QValues(discrete.masked(self._values(uncoupled), masks), self.branches), [uncoupled]
        context, outputs = self.coupling.state.forward(features), []
        scores: list[Tensor] = []
        for branch, (start, end) in enumerate(pairwise([0, *accumulate(self.branches)])):
            outputs.append(uncoupled[:, start:end])
            if branch:
                before = (
                    scores[-1].argmax(1, keepdim=True) if actions is None else actions[:, branch - 1 : branch]
                )
                context, added = self.coupling.after(context, branch - 1, before)
                outputs[-1] = outputs[-1] + added
            scores.append(discrete.masked(self._values(outputs[-1]), masks[:, start:end]))
        return QValues(discrete.join(scores), self.branches), outputs

    @abstractmethod
    def _outputs(self, features: Tensor) -> Tensor:
        """[batch, sum of branches, ...], from the state alone."""

    def _values(self, outputs: Tensor) -> Tensor:
        return outputs


class QHead(ValueHead):
    def __init__(self, inputs: int, spec: BehaviorSpec, dueling: bool, table: bool) -> None:
        super().__init__(inputs, spec, 1)
        self.actions = _output_layer(inputs, sum(spec.branches), 0.1, table)
        self.state_value = _output_layer(inputs, 1, 0.1, table) if dueling else None

    def _outputs(self, features: Tensor) -> Tensor:
        values = self.actions.forward(features)
        if self.state_value is None:
            return values
        # Wang et al. 2016, equation 9
        return self.state_value.forward(features) + discrete.centred(values, self.branches)


class CategoricalQHead(ValueHead):
    """Each action has a distribution over bins of value, and is worth its mean."""

    places: Tensor
    bin_values: Tensor
    prior: Tensor

    def __init__(self, inputs: int, spec: BehaviorSpec, dueling: bool, table: bool) -> None:
        super().__init__(inputs, spec, BINS)
        self.action_bins = _output_layer(inputs, sum(spec.branches) * BINS, 0.1, table)
        self.state_bins = _output_layer(inputs, BINS, 0.1, table) if dueling else None
        self.register_buffer("places", categorical.places(), persistent=False)
        self.register_buffer("bin_values", categorical.bin_values(self.places), persistent=False)
        # The far bins are worth so much that they must start unlikely, or their noise would pick the action.
        self.register_buffer("prior", -2 * self.places.abs(), persistent=False)

    def log_probs_of(self, outputs: Sequence[Tensor], actions: Tensor) -> Tensor:
        """[batch, branches, bins], from the outputs of `in_turn`."""
        logits = discrete.join([each.permute(2, 0, 1) for each in outputs])
        return discrete.scores_of(logits, actions, self.branches).permute(1, 2, 0).log_softmax(-1)

    def _outputs(self, features: Tensor) -> Tensor:
        logits = self.action_bins.forward(features).reshape(-1, sum(self.branches), BINS)
        if self.state_bins is None:
            return logits + self.prior
        advantages = discrete.centred(logits.transpose(1, 2), self.branches).transpose(1, 2)
        return advantages + (self.state_bins.forward(features) + self.prior).unsqueeze(1)

    def _values(self, outputs: Tensor) -> Tensor:
        probabilities = outputs.reshape(-1, BINS).log_softmax(-1).exp()
        return (probabilities * self.bin_values).sum(-1).reshape(-1, int(outputs.shape[1]))
