"""Frozen policies act for several players at once, each agent with its own memory."""

from unittest.mock import Mock

import numpy as np
import torch

from dojo_bridge.envs.interface import Message
from dojo_bridge.training.responder import Responder
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.acting import actions as acting
from dojo_trainers.networks.actor import Actor, ActorConfig
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.self_play.games import Side
from dojo_trainers.self_play.lineup import FrozenPolicy

SPEC = GameSpec("Echo", (Sensor("one", (1,)),), continuous_size=1)
CPU = torch.device("cpu")


def new_actor():
    network = NetworkSettings(hidden_units=8, num_layers=1, memory={"memory_size": 8})
    return Actor(ActorConfig(spec=SPEC, network=network, head="clipped_policy"))


def tick(team, deciding, ended=()):
    def report(agents):
        return (
            np.array(agents, int),
            [np.ones((len(agents), 1), np.float32)],
            np.zeros(len(agents), np.float32),
        )

    endings = Endings(*report(ended), np.zeros(len(ended), bool)) if ended else None
    return TeamTick(SPEC, team, Tick(Decisions(*report(deciding)), endings))


def test_one_pass_serves_all_players_and_memories_follow_their_episodes(monkeypatch):
    frozen, memory, expected = new_actor(), np.zeros((1, 8), np.float32), []
    for _ in range(3):  # its action tells how many decisions an episode has had
        acted = acting.act(frozen, [np.ones((1, 1), np.float32)], np.ones((1, 0), bool), memory, CPU, None)
        memory = acted.memories
        expected.append(acted.continuous.item())
    passes, act = [], acting.act
    monkeypatch.setattr(acting, "act", lambda *arguments: passes.append(1) or act(*arguments))
    responder, lineup = Responder(), {Side("Echo", 1): FrozenPolicy(frozen.state_dict(), None)}
    learner = Mock(run=Mock(actor=new_actor(), device=CPU), decide=lambda asked: ["learner"] * len(asked))
    responder.behaviors["Echo"] = learner

    def ages(*messages):
        replies = responder.answer(messages, lineup)
        return [
            reply if isinstance(reply, str) else np.abs(reply.continuous - expected).argmin(axis=1).tolist()
            for answer in replies
            for reply in answer
        ]

    first = Message(0, True, [tick(0, [9]), tick(1, [1, 2])], {}), Message(1, True, [tick(1, [1])], {})
    assert ages(*first) == ["learner", [0, 0], [0]]
    assert ages(Message(0, False, [tick(1, [2, 1], ended=[2])], {})) == [[0, 1]]
    assert ages(Message(1, False, [tick(1, [1])], {}), Message(0, False, [tick(1, [1, 2])], {})) == [
        [1],
        [2, 1],
    ]
    assert ages(Message(1, True, [tick(1, [1])], {}), Message(0, False, [tick(1, [], ended=[1])], {})) == [
        [0],
        [],
    ]
    assert ages(Message(0, False, [tick(1, [], ended=[2])], {})) == [[]]
    assert len(passes) == 4
