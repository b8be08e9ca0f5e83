"""An actor with the inputs and outputs that Unity expects."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export import contract
from dojo_trainers.maths.discrete import epsilon_greedy
from dojo_trainers.networks.actor import Actor


class ModelGraph(nn.Module, ABC):
    """What every model has, whatever chooses its actions."""

    def __init__(self, spec: BehaviorSpec, memory_size: int) -> None:
        super().__init__()
        self.spec = spec
        self.needed_inputs: set[str] = set()  # a network that ignores one of these is faulty
        self.constants = {
            contract.VERSION_NUMBER: torch.tensor([float(contract.MODEL_VERSION)]),
            contract.MEMORY_SIZE: torch.tensor([float(memory_size)]),
        }
        self.input_shapes = {
            contract.observation_name(i): sensor.shape for i, sensor in enumerate(spec.sensors)
        }
        if spec.continuous_size:
            self.constants[contract.CONTINUOUS_SHAPE] = torch.tensor([float(spec.continuous_size)])
        if spec.branches:
            self.constants[contract.DISCRETE_SHAPE] = torch.tensor([spec.branches], dtype=torch.float32)
            self.input_shapes[contract.ACTION_MASKS] = (sum(spec.branches),)
        if memory_size:
            self.input_shapes[contract.RECURRENT_IN] = (1, memory_size)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named_outputs(dict(zip(self.input_shapes, inputs, strict=True))).values())

    @abstractmethod
    def named_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]: ...

    @abstractmethod
    def scores(self, inputs: dict[str, Tensor]) -> Tensor:
        """Of every discrete choice, by which the best one is taken."""

    def observations(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        return [inputs[contract.observation_name(index)] for index in range(len(self.spec.sensors))]

    def constant_outputs(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.constants.items()}

    def probe(self, batch: int, generator: torch.Generator) -> dict[str, Tensor]:
        """Random inputs, with about half of all actions masked and of all entities absent."""
        inputs = {
            name: torch.rand(batch, *shape, generator=generator) for name, shape in self.input_shapes.items()
        }
        for index, sensor in enumerate(self.spec.sensors):
            if sensor.entities:
                rows = inputs[contract.observation_name(index)]
                rows *= rows[..., :1] > 0.5
        if contract.ACTION_MASKS in inputs:
            inputs[contract.ACTION_MASKS].round_()
        return inputs


class UnityGraph(ModelGraph):
    def __init__(self, actor: Actor) -> None:
        super().__init__(actor.spec, actor.memory_size)
        self.actor = actor
        self.needed_inputs = set(map(contract.observation_name, actor.preprocessor.policy_at))

    def named_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        actor, spec = self.actor, self.actor.spec
        observations, masks, memories = self.unpack(inputs)
        choices, memories = actor(actor.preprocessor(observations), masks, memories)
        if spec.continuous_size and actor.config.export_noise != 1:
            choices = choices._replace(log_std=choices.log_std + math.log(actor.config.export_noise))
        if actor.config.export_sharpness != 1:
            choices = choices._replace(scores=choices.scores * actor.config.export_sharpness)
        sampled, best = choices.sample(), choices.best()

        outputs = self.constant_outputs()
        if spec.continuous_size:
            outputs[contract.CONTINUOUS_ACTIONS] = actor.network.head.to_game(sampled.continuous)
            outputs[contract.DETERMINISTIC_CONTINUOUS_ACTIONS] = actor.network.head.to_game(best.continuous)
        if spec.branches:
            epsilon, actions = actor.config.export_epsilon, sampled.discrete
            if epsilon:
                actions, _ = epsilon_greedy(actions, masks, spec.branches, epsilon)
            outputs[contract.DISCRETE_ACTIONS] = actions
            outputs[contract.DETERMINISTIC_DISCRETE_ACTIONS] = best.discrete
        if actor.memory_size:
            outputs[contract.RECURRENT_OUT] = memories.unsqueeze(1)
        return outputs

    def unpack(self, inputs: dict[str, Tensor]) -> tuple[list[Tensor], Tensor, Tensor]:
        """Unity's inputs as the actor's observations, masks and memories."""
        masks = inputs[contract.ACTION_MASKS] > 0.5 if self.actor.spec.branches else torch.empty(0)
        memories = inputs[contract.RECURRENT_IN].squeeze(1) if self.actor.memory_size else torch.empty(0)
        return self.observations(inputs), masks, memories

    def scores(self, inputs: dict[str, Tensor]) -> Tensor:
        observations, masks, memories = self.unpack(inputs)
        return self.actor(self.actor.preprocessor(observations), masks, memories)[0].scores
