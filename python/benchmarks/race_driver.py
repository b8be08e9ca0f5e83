"""Tunes the race's built-in driver by the cross-entropy method: python -m benchmarks.race_driver.

It looks for the fastest flying lap without wall contact, on the circuit that agents train on.
"""

import numpy as np

from dojo_sims.race import Race, timed_laps
from dojo_sims.race.cars import Pose
from dojo_sims.race.driver import ScriptedDriver

ROUNDS, CANDIDATES, ELITE = 20, 96, 12
STARTS, FINAL_STARTS = 4, 64
FIRST_GUESS = ScriptedDriver(aim_metres=5, aim_seconds=0.5, cornering=1, braking=0.8, pedal_gain=1)


class BlindRace(Race):
    """The built-in driver reads the car itself, so the sensors would be wasted work."""

    def _observe(self, pose: Pose) -> list[np.ndarray]:
        return []


def worst_clean_laps(candidates: np.ndarray, starts: int, seed: int) -> np.ndarray:
    """Each row of constants drives from several starts. Touching a wall makes its time infinite."""
    game = BlindRace(len(candidates) * starts, seed)
    game.driver = ScriptedDriver(*candidates.repeat(starts, axis=0).T)
    seconds = [lap.seconds if lap and not lap.wall_contacts else np.inf for lap in timed_laps(game)]
    return np.reshape(seconds, (-1, starts)).max(axis=1)


def main() -> None:
    random = np.random.default_rng(0)
    mean, covariance = np.log(np.array(FIRST_GUESS)), 0.4**2 * np.eye(len(FIRST_GUESS))
    for seed in range(ROUNDS):
        candidates = np.exp(random.multivariate_normal(mean, covariance, CANDIDATES)).round(3)
        seconds = worst_clean_laps(candidates, STARTS, seed)
        elite = np.log(candidates[seconds.argsort()[:ELITE]])
        # Spread is measured from the old mean, so that the search keeps its stride while it is moving.
        covariance = 0.3 * covariance + 0.7 * (elite - mean).T @ (elite - mean) / ELITE
        mean = elite.mean(axis=0)
        print(f"round {seed + 1}: {seconds.min():.3f} s", flush=True)
    # The best of a round may have missed the walls by luck, so the last round's leaders drive again.
    finalists = candidates[seconds.argsort()[: 3 * ELITE]]
    seconds = worst_clean_laps(finalists, FINAL_STARTS, ROUNDS)
    print(f"{seconds.min():.3f} s  {ScriptedDriver(*finalists[seconds.argmin()])}")


if __name__ == "__main__":
    main()
