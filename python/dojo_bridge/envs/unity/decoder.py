"""Learns a scene's behaviors from its reports, and reads those reports into ticks."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from dojo_bridge.wire.actions import ActionCodec
from dojo_bridge.wire.info_reader import InfoReader, parse_infos
from dojo_bridge.wire.messages import API_VERSION, Report
from dojo_bridge.wire.specs import outline, read_key, two_kinds
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.descriptions import read_behavior

log = logging.getLogger(__name__)


class _TeamCodec(NamedTuple):
    team: int
    infos: InfoReader
    actions: ActionCodec


class Decoder:
    """Serves one connection. `known_specs` is shared by all, which must agree on each behavior."""

    def __init__(self, greeting: protos.InitializationOutput, known_specs: dict[str, GameSpec]) -> None:
        version = greeting.communication_version
        if (
            version.partition(".")[0] != API_VERSION.partition(".")[0]
            or not greeting.capabilities.hybridActions
        ):
            raise DojoError(
                f"it speaks communicator API {version or 'of no version'}, and this trainer {API_VERSION}. "
                "Use com.unity.ml-agents 2.0.1 or later"
            )
        self._package_version = greeting.package_version
        self._known_specs = known_specs
        self._declared: dict[str, protos.BrainParameters] = {}
        self._behaviors: dict[str, _TeamCodec] = {}

    def read_ticks(self, report: Report) -> list[TeamTick]:
        if report.introduction is not None:
            self._declared.update({each.brain_name: each for each in report.introduction.brain_parameters})
        ticks = []
        for key, data in report.infos.items():
            team, reader, _ = self._behaviors.get(key) or self._meet(key, data)
            ticks.append(TeamTick(reader.spec, team, reader.read(data)))
        return ticks

    def write_actions(self, report: Report, answer: Sequence[Actions]) -> dict[str, bytes]:
        return {
            key: self._behaviors[key].actions.write(actions)
            for key, actions in zip(report.infos, answer, strict=True)
            if len(actions.continuous)
        }

    def _meet(self, key: str, data: memoryview) -> _TeamCodec:
        name, team = read_key(key)
        if key not in self._declared:
            raise DojoError(f"it holds agents of {printable(name)}, whose actions were never declared")
        observations = parse_infos(data)[0].observations
        spec = read_behavior(name, self._declared[key], observations, self._package_version)
        known = self._known_specs.setdefault(name, spec)
        if known != spec:
            fault = two_kinds(name, _outline(known), f"another has {_outline(spec)}")
            raise DojoError(f"{fault}. If you have changed the agent since, start a new run")
        reader = InfoReader(known, observations, self._package_version)
        self._behaviors[key] = _TeamCodec(team, reader, ActionCodec(known))
        log.info(f"Connected new brain: {key}")
        return self._behaviors[key]


def _outline(spec: GameSpec) -> str:
    return (
        f"{outline(spec.sensors)} with {spec.continuous_size} continuous actions and branches {spec.branches}"
    )
