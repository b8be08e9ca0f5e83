"""A game whose picture shows just what its label sensor says, and a recorder of .demo files."""

import numpy as np

from dojo_bridge.envs.probing import idle_actions
from dojo_bridge.wire.info_reader import parse_infos
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.specs import describe_behavior
from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick
from dojo_trainers.protocol.protobuf import varint
from dojo_trainers.protocol.protos import DemonstrationMeta, DemonstrationStep

SPOT = "tests.pretrain.games:Spot"
EPISODE_DECISIONS = 10


class Spot(Game):
    """Pays 1 for naming the half of the picture in which a square lies. The labels are column, row and 7."""

    spec = GameSpec("Spot", (Sensor("Eye", (3, 36, 36), picture=True), Sensor("Truth", (3,))), branches=(2,))

    def reset(self):
        self.decisions = 0
        return Tick(Decisions(self.agents, self.deal(), np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        rewards = np.float32(actions.discrete[:, 0] == self.halves)
        self.decisions += 1
        if self.decisions < EPISODE_DECISIONS:
            return Tick(Decisions(self.agents, self.deal(), rewards))
        ended = Endings(self.agents, self.deal(), rewards, np.zeros(len(rewards), bool))
        return Tick(self.reset().deciding, ended)

    def deal(self):
        columns, rows = self.random.integers(24, size=(2, len(self.agents)))
        self.halves = columns // 12
        pictures = np.zeros((len(columns), 3, 36, 36), np.uint8)
        for picture, column, row in zip(pictures, columns, rows, strict=True):
            picture[:, row : row + 12, column : column + 12] = 255
        return [pictures, np.column_stack([columns, rows, np.full(len(rows), 7)]).astype(np.float32)]


class RawSpot(Spot):
    """The same with an uncompressed picture."""

    spec = GameSpec("Spot", (Sensor("Eye", (3, 36, 36)), Sensor("Truth", (3,))), branches=(2,))

    def deal(self):
        pictures, labels = super().deal()
        return [np.float32(pictures / 255), labels]


def record(path, game, steps, change=lambda observation: None, **summary):
    """Writes one agent's play as Unity's recorder lays it out, and returns each step's observations."""
    writer, tick, infos, observed = InfoWriter(game.spec), game.reset(), [], []
    while len(infos) < steps:
        infos += parse_infos(writer.write(tick))
        observed += [part.observations for part in (tick.ended, tick.deciding) if part]
        tick = game.step(idle_actions(game.spec, tick.deciding))

    for info in infos:
        change(info.observations[0])

    def delimited(message):
        return varint(message.ByteSize()) + message.SerializeToString()

    meta = DemonstrationMeta(**{"api_version": 1, "number_steps": steps, **summary})
    head = delimited(meta).ljust(33, b"\0") + delimited(describe_behavior("Spot?team=0", game.spec))
    body = b"".join(
        delimited(DemonstrationStep(agent_info=info, action_info={"discrete_actions": [0]}))
        for info in infos[:steps]
    )
    path.write_bytes(head + body + meta.SerializeToString())
    return observed[:steps]
