"""Whether Unity or the trainer holds a run back, and which flag would help."""

import os
from collections.abc import Iterator

from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.diagnosis.finding import Finding

GAME_BOUND = 0.8  # of the time
TRAINER_BOUND = 0.5
WORTH_A_THREAD = 0.2  # the game's share, which is what playing during updates can save


def slow_game(problem: str, unity: UnitySettings, cameras: bool, hosted: bool = False) -> Finding:
    """`hosted` is under mlagents-learn, whose own work cannot be told from the game's."""
    built, usual_scale = unity.env_path is not None, UnitySettings().time_scale
    players = (os.cpu_count() or 1) - 1
    cures = ["use mlagents-dojo train"] * hosted + ["put more copies of the training area into the scene"]
    if not built:
        cures.append("train on a built player, with --env and --num-envs")
    elif unity.num_envs < players:
        cures.append(f"add --num-envs {players}")
    if built and not (cameras or unity.no_graphics or unity.no_graphics_monitor):
        cures.append("add --no-graphics")
    if unity.time_scale < usual_scale:
        cures.append(f"raise --time-scale to {usual_scale:g}")
    return Finding("slow-game", problem, f"To go faster, {', or '.join(cures)}.")


def slow_trainer(
    learning_share: float, game_share: float, threaded: bool, idle_gpu: bool, given_pace: bool
) -> Iterator[Finding]:
    """Every run spends its time somewhere, so this is a finding only if a setting would win some back."""
    worth_a_thread = not threaded and game_share >= WORTH_A_THREAD
    cures = ["set threaded: true, so that the game plays on"] * worth_a_thread
    cures += ["remove updates_per_step, so that auto fits its updates to the game"] * given_pace
    cures += ["use the GPU for the images, with --torch-device cuda"] * idle_gpu
    if learning_share >= TRAINER_BOUND and cures:
        yield Finding(
            "slow-trainer",
            f"The game waits for updates {learning_share:.0%} of the time.",
            f"To go faster, {', or '.join(cures)}.",
        )
