"""The last layer of an actor, and the ways to choose actions from what it gives."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from dojo_trainers.maths import categorical, discrete, gaussian
from dojo_trainers.maths.categorical import BINS
from dojo_trainers.networks.dense import Linear
from dojo_trainers.spec import BehaviorSpec


class Choice(NamedTuple):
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

    def best(self) -> Choice:
        return self._choose(self.mean, greedy=True)

    def sample(self) -> Choice:
        if not self.log_std.shape[-1]:
            return self._choose(self.mean, greedy=False)
        return self._choose(self.mean + torch.randn_like(self.mean) * self.log_std.exp(), greedy=False)

    def _choose(self, continuous: Tensor, greedy: bool) -> Choice:
        if self.branches:
            chosen = (discrete.best if greedy else discrete.sample)(self.scores, self.branches)
        else:
            chosen = self.scores.long()
        return Choice(continuous, chosen, self.log_probs(continuous, chosen))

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
    """The value of a joint action is the mean over branches, so each branch maximises alone."""

    scores: Tensor  # masked
    branches: tuple[int, ...]

    def best(self) -> Choice:
        chosen = discrete.best(self.scores, self.branches)
        return Choice(self.scores[:, :0], chosen, torch.zeros_like(chosen, dtype=torch.float32))

    def sample(self) -> Choice:
        return self.best()

    def of(self, chosen: Tensor) -> Tensor:
        return discrete.scores_of(self.scores, chosen, self.branches).mean(-1)


Options = TypeVar("Options", ActionDistribution, QValues)


class Head(nn.Module, ABC, Generic[Options]):
    @abstractmethod
    def forward(self, features: Tensor, masks: Tensor) -> Options: ...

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


class QHead(Head[QValues]):
    def __init__(self, inputs: int, spec: BehaviorSpec, dueling: bool, table: bool) -> None:
        super().__init__()
        self.branches = spec.branches
        self.actions = _output_layer(inputs, sum(spec.branches), 0.1, table)
        self.state_value = _output_layer(inputs, 1, 0.1, table) if dueling else None

    def forward(self, features: Tensor, masks: Tensor) -> QValues:
        values = self.actions.forward(features)
        if self.state_value is not None:  # Wang et al. 2016, equation 9
            values = self.state_value.forward(features) + discrete.centred(values, self.branches)
        return QValues(discrete.masked(values, masks), self.branches)


class CategoricalQHead(Head[QValues]):
    """Each action has a distribution over bins of value, and is worth its mean."""

    places: Tensor
    bin_values: Tensor
    prior: Tensor

    def __init__(self, inputs: int, spec: BehaviorSpec, dueling: bool, table: bool) -> None:
        super().__init__()
        self.branches = spec.branches
        self.action_bins = _output_layer(inputs, sum(spec.branches) * BINS, 0.1, table)
        self.state_bins = _output_layer(inputs, BINS, 0.1, table) if dueling else None
        self.register_buffer("places", categorical.places(), persistent=False)
        self.register_buffer("bin_values", categorical.bin_values(self.places), persistent=False)
        # The far bins are worth so much that they must start unlikely, or their noise would pick the action.
        self.register_buffer("prior", -2 * self.places.abs(), persistent=False)

    def forward(self, features: Tensor, masks: Tensor) -> QValues:
        log_probs = self._logits(features).reshape(-1, BINS).log_softmax(-1)
        values = self.mean(log_probs).reshape(-1, sum(self.branches))
        return QValues(discrete.masked(values, masks), self.branches)

    def log_probs_of(self, features: Tensor, actions: Tensor) -> Tensor:
        """[batch, branches, bins]."""
        chosen = discrete.scores_of(self._logits(features).permute(2, 0, 1), actions, self.branches)
        return chosen.permute(1, 2, 0).log_softmax(-1)

    def mean(self, log_probs: Tensor) -> Tensor:
        return (log_probs.exp() * self.bin_values).sum(-1)

    def _logits(self, features: Tensor) -> Tensor:
        """[batch, sum of branches, bins]."""
        logits = self.action_bins.forward(features).reshape(-1, sum(self.branches), BINS)
        if self.state_bins is None:
            return logits + self.prior
        advantages = discrete.centred(logits.transpose(1, 2), self.branches).transpose(1, 2)
        return advantages + (self.state_bins.forward(features) + self.prior).unsqueeze(1)
