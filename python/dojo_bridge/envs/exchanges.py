"""A player's message as matches and self-play read it."""

from typing import Any

import numpy as np

from dojo_bridge.envs.interface import Message
from dojo_sims.game import Decisions, Endings, total_rewards
from dojo_trainers.self_play.games import Exchange, Side, SideReport


def exchange_of(message: Message) -> Exchange:
    reports = []
    for spec, team, (deciding, ended) in message.ticks:
        groups = np.zeros_like(deciding.agents) if deciding.groups is None else deciding.groups
        endings = [] if ended is None else _rows(ended, ended.interrupted)
        reports.append(SideReport(Side(spec.behavior, team), endings, _rows(deciding, groups)))
    return Exchange(message.player, message.fresh, reports)


def _rows(part: Decisions | Endings, last_column: np.ndarray) -> list[tuple[int, float, Any]]:
    return list(zip(part.agents.tolist(), total_rewards(part).tolist(), last_column.tolist(), strict=True))
