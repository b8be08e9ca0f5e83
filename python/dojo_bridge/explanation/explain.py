"""Plays a model's episodes as `eval` does, and gathers what the watchers saw."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from pydantic import Field

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_bridge.evaluation.evaluate import Arena, showing_progress
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.result import EvaluationResult
from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import draw
from dojo_bridge.explanation.cost import Cost, measure_cost
from dojo_bridge.explanation.dependence import DecisionSample, Senses, measure_senses
from dojo_bridge.explanation.findings import Remark, number, on_actions, on_endings, on_senses
from dojo_bridge.explanation.habits import ActionCounter, Habits
from dojo_bridge.explanation.timelines import MOST_FRAMES, EndingGroup, Timeline, Timelines
from dojo_bridge.model_check.model import Model
from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.unity_agents import AgentReader
from dojo_sims.game import Sensor
from dojo_trainers.core.text import counted, printable

log = logging.getLogger(__name__)

_SHARED_WITH_EVAL = {"models", "others", "episodes", "deterministic", "max_steps", "default_parameters"}


class ExplanationOptions(EvaluationOptions):
    """`mlagents_dojo.explain` explains them."""

    episodes: int = Field(ge=1, le=1000)

    fixed = (
        *EvaluationOptions.fixed,
        *(EvaluationOptions.model_fields.keys() - SingleSceneOptions.model_fields.keys() - _SHARED_WITH_EVAL),
    )


@dataclass(frozen=True, repr=False)
class Explanation:
    """What a model does, what it looks at and what it costs. Printing it gives the findings."""

    evaluation: EvaluationResult
    teams: int  # that the model played for
    actions: Habits
    endings: list[EndingGroup]
    timelines: dict[str, Timeline]  # "worst", "middling" and "best"
    senses: Senses
    cost: Cost
    example: Moment  # one of the decisions
    page: Path | None = None

    @property
    def model(self) -> Path:
        return self.evaluation.options.models[0]

    @property
    def findings(self) -> list[Remark]:
        return [
            *on_endings(self.evaluation.score, self.endings, self.teams),
            *on_actions(self.actions, self.senses),
            *on_senses(self.senses),
        ]

    @property
    def summary(self) -> str:
        options, score = self.evaluation.options, self.evaluation.score
        interval = " (95% interval {} to {})".format(*map(number, score.interval)) if score.interval else ""
        episodes = f"{counted(options.episodes, 'episode')} of {self.example.spec.behavior}"
        teams = f" It played for all {self.teams} teams, against itself." if self.teams > 1 else ""
        return f"Mean reward {number(score.mean)}{interval} in {episodes}, {options.manner}.{teams}"

    def as_json(self) -> dict[str, Any]:
        """What `eval --json` gives, and more."""
        keys = "episode", "reward", "length", "ending", "steps", "rewards"
        return self.evaluation.as_json() | {
            "behavior": self.example.spec.behavior,
            "teams": self.teams,
            "findings": list(map(asdict, self.findings)),
            "actions": asdict(self.actions),
            "endings": list(map(asdict, self.endings)),
            "timelines": {
                name: {key: getattr(each, key) for key in keys} | {"actions": each.actions.tolist()}
                for name, each in self.timelines.items()
            },
            "senses": asdict(self.senses),
            "cost": asdict(self.cost),
            "page": self.page and str(self.page),
        }

    def __repr__(self) -> str:
        lines = [
            printable(f"{self.model}: {self.summary}"),
            "",
            *["Nothing stands out."] * (not self.findings),
        ]
        for remark in self.findings:
            lines += [
                printable(remark.heading),
                fill(remark.advice, 100, initial_indent="  ", subsequent_indent="  "),
            ]
        notes = [*self.evaluation.options.notes, *([f"Wrote {self.page}"] if self.page else [])]
        return "\n".join([*lines, "", *map(printable, notes)]).rstrip()


def explain(options: ExplanationOptions, project: Path | None = None, films: bool = True) -> Explanation:
    """The Unity `project` names the sensors' values."""
    model = Model(options.models[0])
    placed = AgentReader(Project.at(project)).behaviors if project else {}
    cost = measure_cost(model)
    counter, sample = ActionCounter(), DecisionSample(model.memory_size > 0, options.seed)
    # Unity cannot repeat an episode, so its camera is filmed at once, in all of them.
    watcher = Timelines(dict.fromkeys(range(options.episodes if films and not options.sim else 0), 1))
    with Arena(options) as arena:
        with showing_progress(options.episodes) as on_episode:
            score = arena.score(str(model.path), on_episode=on_episode, watchers=[counter, sample, watcher])
        example, timelines = sample.sequences()[0][-1], watcher.chosen()
        if films and options.sim and draw(example, arena.game) is not None:
            _film_again(arena, list(timelines.values()))
    known = [sensor for agent in placed.get(example.spec.behavior, ()) for sensor in agent.setup.spec.sensors]
    sensors = [_named(sensor, known) for sensor in example.spec.sensors]
    if project and not any(sensor.feature_names for sensor in sensors):
        log.warning(f"{project} gives no names for the observations of {example.spec.behavior}.")
    senses = measure_senses(model, sensors, sample, cost.multiplications[1], options.deterministic)
    evaluation = EvaluationResult(arena.as_played, {"model": score})
    habits, endings = counter.habits(), watcher.endings()
    return Explanation(evaluation, len(watcher.teams), habits, endings, timelines, senses, cost, example)


def _film_again(arena: Arena, timelines: Sequence[Timeline]) -> None:
    """Playing twice is quicker than drawing every episode. One that does not repeat itself gets no film."""
    strides = {each.episode: each.length // (MOST_FRAMES - 1) + 1 for each in timelines}
    again = Timelines(strides, lambda: arena.game)
    arena.score(str(arena.options.models[0]), watchers=[again])
    for first in timelines:
        for second in again.kept:
            if second.episode == first.episode and np.array_equal(second.actions, first.actions):
                first.film = second.film


def _named(sensor: Sensor, known: Sequence[Sensor]) -> Sensor:
    """Agents that disagree give no names."""
    names = {each.feature_names for each in known if (each.name, each.shape) == (sensor.name, sensor.shape)}
    return replace(sensor, feature_names=names.pop() or sensor.feature_names) if len(names) == 1 else sensor
