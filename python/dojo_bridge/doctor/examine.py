"""From a scene to its diagnosis."""

from pathlib import Path

from dojo_bridge.doctor.description import describe_behavior, describe_findings, describe_speed
from dojo_bridge.doctor.diagnosis import Diagnosis
from dojo_bridge.doctor.random_play import PlayedBehavior, RandomPlay
from dojo_bridge.doctor.starting_config import starting_config
from dojo_bridge.envs.options import SingleSceneOptions
from dojo_bridge.envs.probing import require_behavior
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.scene import Circumstances, scene_findings
from dojo_trainers.diagnosis.speed import slow_game
from dojo_trainers.validation import Positive

SLOW_SCENE = 500  # steps a second, at which the default max_steps take over a quarter of an hour


class DoctorOptions(SingleSceneOptions):
    seconds: Positive = 30.0
    write: Path | None = None


def examine(options: DoctorOptions) -> Diagnosis:
    _check_output(options)
    play = _play(options)
    steps = sum(behavior.survey.steps for behavior in play.behaviors.values())
    speed = steps / play.scene_seconds if play.scene_seconds else None
    findings = {
        name: scene_findings(behavior.survey, behavior.longest_under_way, Circumstances())
        for name, behavior in play.wanted.items()
    }
    if speed is not None and speed < SLOW_SCENE and not options.sim:
        next(iter(findings.values())).append(_slow_scene(options, speed, list(play.behaviors.values())))

    config = starting_config(play.wanted, options.parameters)
    parts = [*map(describe_behavior, play.wanted.values()), describe_speed(speed)]
    parts.append(describe_findings(play.wanted, findings))
    if options.write:
        write_whole(options.write, config.encode())
        parts.append(f"Wrote a starting config to {options.write}")
    return Diagnosis(findings, speed, config, "\n\n".join(filter(None, parts)))


def _check_output(options: DoctorOptions) -> None:
    if options.write and options.write.suffix.lower() not in (".yaml", ".yml"):
        raise DojoError(f"--write must name a .yaml file, not {options.write}.")
    if options.write and options.write.exists():
        raise DojoError(f"{options.write} is there already. Give --write a new name.")


def _play(options: DoctorOptions) -> RandomPlay:
    play = RandomPlay(options.seconds, options.seed, options.behavior)
    options.open().play(play)
    if play.behaviors:
        require_behavior(options.behavior, play.behaviors)
    if not (play.wanted and all(behavior.survey.steps for behavior in play.wanted.values())):
        raise DojoError(
            "No agent asked for a decision. Give it a Decision Requester, and the Behavior Type Default."
        )
    for behavior in play.wanted.values():
        behavior.survey.update()
    return play


def _slow_scene(options: DoctorOptions, speed: float, behaviors: list[PlayedBehavior]) -> Finding:
    steps = 500_000
    problem = f"At the scene's speed, {steps:,} steps take at least {steps / speed / 60:,.0f} minutes."
    cameras = any(sensor.picture for behavior in behaviors for sensor in behavior.spec.sensors)
    return slow_game(problem, options, cameras)
