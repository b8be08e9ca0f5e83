"""A rollout worker: a process with its own players or games, which plays on between the learner's calls."""

import logging
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from dojo_bridge.cluster.background import in_background
from dojo_bridge.console import PACKAGES
from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.ports import claimed_ports
from dojo_bridge.envs.watchdog import guarded_folder
from dojo_bridge.training.behavior import PLAYER_NUMBERS
from dojo_bridge.training.workers.collector import RolloutCollector
from dojo_bridge.training.workers.logs import LogBuffer, PlayerLogReader, without_paths
from dojo_bridge.training.workers.messages import Assignment, WorkerReply, WorkerUpdate, decode, encode
from dojo_bridge.wire.messages import FIRST_PLAYER_PORT
from dojo_trainers.core.errors import DojoError


def players_of(launch: int, players: int) -> range:
    """Numbers that no other worker's players have, nor those of the worker that this one replaces."""
    first = launch % (PLAYER_NUMBERS // players) * players
    return range(first, first + players)


def _own_seed(seed: int, launch: int) -> int:
    """A worker's seed, unrelated to those of other workers and of other runs. It fits Unity's int."""
    return int(np.random.SeedSequence([seed % 2**32, launch]).generate_state(1)[0] >> 1)


class RolloutWorker:
    def __init__(self, assignment: Assignment, node: str) -> None:
        self._assignment, self._node = assignment, node
        self._held = ExitStack()
        self._log = LogBuffer()
        self._player_logs: PlayerLogReader | None = None
        self._collector: RolloutCollector | None = None
        self._playing: Future[None] = Future()
        self._has_played = False

    def exchange(self, encoded: bytes) -> bytes:
        """Takes a `WorkerUpdate`, and gives a `WorkerReply` within a fraction of a second."""
        update: WorkerUpdate = decode(encoded)
        update.samplers = {  # or all workers would draw the same values
            name: sampler.model_copy(update={"seed": _own_seed(sampler.seed, self._assignment.launch)})
            for name, sampler in update.samplers.items()
        }
        try:
            if self._collector is None:
                self._collector = self._start(update)
            else:
                self._collector.apply(update)
            reply = self._collector.reply()
            if self._collector.finished:
                self._playing.result()
        except DojoError as error:
            return self._encode(WorkerReply(error=without_paths(str(error))), last=True)
        self._has_played |= bool(reply.batches)
        return self._encode(reply, last=False)

    def close(self) -> bytes:
        """Ends the players, and gives a `WorkerReply` with the rest of their logs."""
        with self._held:
            if self._collector is not None:
                self._collector.stop()
                self._playing.exception()
            return self._encode(WorkerReply(), last=True)

    def _start(self, update: WorkerUpdate) -> RolloutCollector:
        assignment = self._assignment
        self._adopt_process()
        seed = _own_seed(assignment.scene.seed, assignment.launch)
        torch.manual_seed(seed)
        environment = self._open(seed)
        self._log.setLevel(logging.NOTSET if assignment.index == 0 else logging.WARNING)
        players = players_of(assignment.launch, assignment.scene.num_envs)
        collector = RolloutCollector(environment, players.start)
        collector.apply(update)
        self._playing = in_background(collector.play, "environment")
        return collector

    def _adopt_process(self) -> None:
        assignment = self._assignment
        torch.set_num_threads(1)
        if assignment.launch:  # all would say the same of the settings
            self._log.setLevel(logging.ERROR)
        for logger in map(logging.getLogger, PACKAGES):
            logger.setLevel(assignment.log_level)
            logger.addHandler(self._log)
            self._held.callback(logger.removeHandler, self._log)

    def _open(self, seed: int) -> Environment:
        scene, index, folder = self._assignment.scene, self._assignment.index, None
        own: dict[str, Any] = {"seed": seed}
        if scene.sim:  # the limit holds for workers too, so it is not without effect
            own["max_lifetime_restarts"] = SceneOptions().max_lifetime_restarts
        else:
            own["base_port"] = scene.base_port + index * scene.num_envs
            if scene.base_port == FIRST_PLAYER_PORT:
                own["base_port"] = self._held.enter_context(claimed_ports(scene.num_envs))
            if scene.no_graphics_monitor and index:
                own["no_graphics"] = True
            folder = self._held.enter_context(guarded_folder())
            self._player_logs = PlayerLogReader(folder)
        return scene.model_copy(update=own).open(folder)

    def _encode(self, reply: WorkerReply, last: bool) -> bytes:
        reply.node, reply.log = self._node, self._log.take()
        if self._player_logs is not None:
            reply.player_logs = self._player_logs.take(last, self._has_played)
        return encode(reply)
