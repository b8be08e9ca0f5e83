"""Writing the episodes of an evaluation as a .demo file, laid out as Unity's recorder does it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.wire.info_reader import parse_infos
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.specs import describe_behavior, write_key
from dojo_sims.game import Actions, Decisions, GameSpec, Tick
from dojo_trainers.demos.container import encode
from dojo_trainers.files import write_whole
from dojo_trainers.protocol import protos


@dataclass
class _Episode:
    actions: Actions  # the latest, which lead to the next step
    reward: float = 0.0
    steps: list[protos.DemonstrationStep] = field(default_factory=list)


class DemoRecorder:
    """A watcher. It lays the agents' episodes end to end, as if one agent had played them all."""

    _spec: GameSpec
    _writer: InfoWriter

    def __init__(self) -> None:
        self._under_way: dict[int, _Episode] = {}
        self._steps: list[protos.DemonstrationStep] = []

    def __call__(self, moment: Moment) -> None:
        if not (self._under_way or self._steps):
            self._spec, self._writer = moment.spec, InfoWriter(moment.spec)
        if moment.step == 0:
            nothing = Actions(np.zeros(self._spec.continuous_size), np.zeros(len(self._spec.branches), int))
            self._under_way[moment.agent] = _Episode(nothing)
        episode = self._under_way[moment.agent]
        info = self._info(moment, moment.reward - episode.reward)
        continuous, discrete = (part.tolist() for part in episode.actions)
        action = protos.AgentAction(continuous_actions=continuous, discrete_actions=discrete)
        episode.steps.append(protos.DemonstrationStep(agent_info=info, action_info=action))
        if info.done:
            self._steps += self._under_way.pop(moment.agent).steps
        else:
            assert moment.actions is not None
            episode.actions, episode.reward = moment.actions, moment.reward

    def save(self, path: Path) -> None:
        parameters = describe_behavior(write_key(self._spec.behavior, 0), self._spec)
        write_whole(path, encode(path.stem, parameters, self._steps))

    def _info(self, moment: Moment, reward: float) -> protos.AgentInfo:
        observations = [observation[None] for observation in moment.observations]
        masks = None if moment.masks is None else moment.masks[None]
        alone = Decisions(np.zeros(1, int), observations, np.array([reward], np.float32), masks)
        (info,) = parse_infos(self._writer.write(Tick(alone)))
        info.done, info.max_step_reached = moment.last or moment.interrupted, moment.interrupted
        return info
