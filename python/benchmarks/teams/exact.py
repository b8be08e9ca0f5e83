"""How a model of noughts and crosses fares against perfect play, over the whole tree of the game."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.teams.boards import LINE_BITS, move_results
from dojo_trainers.results.checkpoint import Checkpoint

Position = tuple[int, int]  # the cells of the one to move and of the other, as bits


def after(position: Position, cell: int) -> Position | None:
    """None if that move ends the game."""
    own, other = position[0] | 1 << cell, position[1]
    over = (own | other).bit_count() == 9 or any(own & line == line for line in LINE_BITS)
    return None if over else (other, own)


@cache
def positions() -> list[Position]:
    """All in which somebody is to move."""
    found, latest = [], {(0, 0)}
    while latest:
        found += sorted(latest)
        free = ((each, cell) for each in latest for cell in range(9) if move_results(*each)[cell] > -2)
        latest = {following for move in free if (following := after(*move))}
    return found


def move_chances(checkpoint: Path) -> np.ndarray:
    """[positions, cells], as the exported model draws them."""
    actor = Checkpoint.read(checkpoint).actor()
    pieces = np.array(positions())[..., None] >> np.arange(9) & 1
    _, log_probs = actor.inspect([pieces.reshape(-1, 18).astype("f")], ~pieces.any(axis=1))
    chances = np.exp(actor.config.export_sharpness * log_probs.astype(float))
    return chances / chances.sum(axis=1, keepdims=True)


def chance_of_loss(chances: np.ndarray) -> float:
    """Against the script, which begins half the games. A position is lost from the first losing move on."""
    by_position = dict(zip(positions(), chances, strict=True))

    @cache
    def loss(position: Position | None, own_turn: bool) -> float:
        if position is None:
            return 0.0
        results = np.array(move_results(*position))
        odds = by_position[position] if own_turn else (best := results == results.max()) / best.sum()
        return sum(
            odds[cell] * (1 if results[cell] < 0 and own_turn else loss(after(position, cell), not own_turn))
            for cell in np.flatnonzero(results > -2).tolist()
        )

    return (loss((0, 0), True) + loss((0, 0), False)) / 2
