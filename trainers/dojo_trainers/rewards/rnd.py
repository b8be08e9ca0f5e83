"""Random network distillation (Burda et al. 2019): a state pays by how seldom its like was seen."""

from torch import Tensor

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.rewards.settings import RndSettings
from dojo_trainers.rewards.signal import RewardSignal, StateEncoder
from dojo_trainers.storage.transitions import Transitions


class Rnd(RewardSignal):
    """One network learns to copy another that stays random, and errs most where it has had no practice."""

    endless = True

    def __init__(self, spec: BehaviorSpec, settings: RndSettings) -> None:
        super().__init__(spec, settings)
        self.target = StateEncoder(spec, settings.network).requires_grad_(False)
        self.predictor = StateEncoder(spec, settings.network)

    def rewards(self, steps: Transitions) -> Tensor:
        observations = self.normaliser(steps.observations)
        return (self.predictor(observations) - self.target(observations)).square().sum(-1)

    def loss(self, steps: Transitions, *others: Transitions) -> tuple[Tensor, dict[str, Tensor]]:
        loss = self.rewards(steps).mean()
        return loss, {"Losses/RND Loss": loss}
