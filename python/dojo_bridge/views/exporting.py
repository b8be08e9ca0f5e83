"""The model of a policy that learned in a view."""

import sys
from typing import Any

from torch import Tensor, nn

from dojo_bridge.envs.probing import only_behavior
from dojo_bridge.training.random_stream import between_turns
from dojo_bridge.views.view import View
from dojo_trainers.core.errors import DojoError
from dojo_trainers.export.policy import export_policy


def policy_model(policy: nn.Module, env: Any, behavior: str | None) -> bytes:
    if not isinstance(policy, nn.Module):
        raise DojoError(f"The policy must be a torch.nn.Module, not a {type(policy).__name__}.")
    view = getattr(env, "__dict__", {}).get("view", env)  # its own attribute: wrappers pass on those within
    if not isinstance(view, View):
        raise DojoError(
            f"export_policy takes the environment as it was opened, not a {type(env).__name__}. Unity runs "
            "no wrappers, so whatever they do to observations or actions must be done in the module."
        )
    spec = view.specs[only_behavior(behavior, view.specs, "The environment", "behavior=")]

    sb3 = sys.modules.get("stable_baselines3.common.policies")
    if sb3 is not None and isinstance(policy, sb3.BasePolicy):
        policy = _BestAction(policy)
    with between_turns():
        return export_policy(policy, spec)


class _BestAction(nn.Module):
    """A policy of Stable-Baselines3, whose own `forward` samples, and gives values too."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        return self.policy._predict(observations, deterministic=True)
