"""One .demo file as experience, with each observation beside the action that was taken from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.lfs import refuse_lfs_pointer
from dojo_trainers.core.spec import BehaviorSpec, GameSpec
from dojo_trainers.demos.container import Contents, decode
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.descriptions import (
    channels_first,
    declares_channels_last,
    looks_scrambled,
    read_behavior,
    read_observation,
)
from dojo_trainers.storage.budget import available_bytes


@dataclass(frozen=True)
class Demonstration:
    """The rows hold continuous actions as the game got them, and no memories or log-probabilities."""

    spec: GameSpec
    experience: Experience
    damage: str  # a sentence on what is missing, or nothing if the file is whole


class _RecordedEpisode(NamedTuple):
    """Places in the file's list of steps."""

    rows: list[int]
    ending: Ending


def read_demo(path: Path) -> Demonstration:
    refuse_lfs_pointer(path)
    try:
        return _read(decode(path.read_bytes()))
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from error
    except DojoError as error:
        raise DojoError(f"{path}: {str(error).rstrip('.')}.") from error


def _read(contents: Contents) -> Demonstration:
    _, parameters, steps = contents
    behavior, has_team, _ = parameters.brain_name.partition("?team=")
    infos = [step.agent_info for step in steps]
    # Recorders from before there were teams marked the end of an episode on the first step of the next.
    episodes = _find_episodes(infos, ends_on_next=not has_team)
    damage = _describe_damage(contents)
    if not episodes:
        raise DojoError(f"it holds no decision with its outcome. {damage}".strip())
    for info in () if has_team else infos:  # they hold a last vector even for an agent that has none
        if info.observations and info.observations[-1].shape == [0]:
            del info.observations[-1]
    spec = read_behavior(behavior, parameters, infos[0].observations)

    places = np.concatenate([episode.rows for episode in episodes])
    rewards = np.array([info.reward for info in infos], np.float32)[places]
    lengths = np.array([len(episode.rows) - 1 for episode in episodes])
    endings = np.array([episode.ending for episode in episodes], np.int8)
    seen = places.copy()
    if not has_team:  # so they kept no last observation, and the one before stands in for it
        ends = (np.cumsum(lengths + 1) - 1)[endings != Ending.OPEN]
        seen[ends] = seen[ends - 1]
    observations = _read_observations(spec, infos, seen)
    rows = Rows.without_actions(spec, observations, np.zeros((len(places), 0), np.float32), rewards)
    experience = Experience(rows, lengths, endings, np.arange(len(episodes)))
    rewards[experience.first_rows] = 0  # no decision of the episode earned them
    _refuse_non_finite(rewards, places, "the reward")

    # A step holds the action that led to it, so the one taken from it is in the episode's next step.
    deciding = experience.step_rows
    acted = places[deciding if not has_team and _is_converted(contents) else deciding + 1]
    rows.continuous[deciding], rows.discrete[deciding] = _read_actions(spec, steps, acted)
    rows.masks[deciding] = _read_masks(spec, infos, places[deciding], rows.discrete[deciding])
    return Demonstration(spec, experience, damage)


def _describe_damage(contents: Contents) -> str:
    whole, promised = len(contents.steps), contents.summary.number_steps
    if not promised:
        return f"The recorder did not finish it, as when Unity is killed: {whole:,} steps are whole."
    if whole < promised:
        return f"It is cut off or damaged: {whole:,} of its {promised:,} steps are whole."
    return ""


def _find_episodes(infos: Sequence[protos.AgentInfo], ends_on_next: bool) -> list[_RecordedEpisode]:
    """Those with at least one decision. Several agents may share one writer."""
    episodes: list[_RecordedEpisode] = []
    under_way: dict[int, list[int]] = {}
    for place, info in enumerate(infos):
        under_way.setdefault(info.id, []).append(place)
        if info.done:
            ending = Ending.TIME_LIMIT if info.max_step_reached else Ending.TERMINAL
            episodes.append(_RecordedEpisode(under_way.pop(info.id), ending))
            if ends_on_next:
                under_way[info.id] = [place]
    episodes += [_RecordedEpisode(rows, Ending.OPEN) for rows in under_way.values()]
    return [episode for episode in episodes if len(episode.rows) > 1]


def _is_converted(contents: Contents) -> bool:
    """Whether Unity converted it from its first format, moving each action one step back.

    That left the last step without one. If the end is lost, the sign is a first action that is not zero.
    """
    steps = contents.steps
    if len(steps) == contents.summary.number_steps:
        return not steps[-1].action_info.ByteSize()
    return any(steps[0].action_info.vector_actions_deprecated)


def _read_observations(
    spec: BehaviorSpec, infos: Sequence[protos.AgentInfo], places: np.ndarray
) -> list[np.ndarray]:
    kinds = [np.dtype(np.uint8 if sensor.picture else np.float32) for sensor in spec.sensors]
    layouts = [((len(places), *sensor.shape), kind) for sensor, kind in zip(spec.sensors, kinds, strict=True)]
    size, free = sum(prod(shape) * kind.itemsize for shape, kind in layouts), available_bytes()
    if size > free:
        raise DojoError(
            f"its observations need {size / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free"
        )
    batches = [np.empty(*layout) for layout in layouts]
    for row, place in enumerate(places.tolist()):
        observations = infos[place].observations
        if len(observations) != len(batches):
            raise DojoError(f"step {place + 1:,} has {len(observations)} sensors, not {len(batches)}")
        for sensor, observation, batch in zip(spec.sensors, observations, batches, strict=True):
            try:
                read_observation(observation, batch[row], sensor.name)
            except DojoError as error:
                raise DojoError(f"sensor '{sensor.name}' at step {place + 1:,}: {error}") from error
    for sensor, first, batch in zip(spec.sensors, infos[0].observations, batches, strict=True):
        if batch.dtype != np.uint8:
            _refuse_non_finite(batch, places, f"sensor '{sensor.name}'")
            # Packages 3.0.0 and 4.0.0 record the channels last without declaring it.
            if declares_channels_last(first) or looks_scrambled(batch[:: max(len(batch) // 32, 1)]):
                batch[:] = channels_first(batch)
    return batches


def _read_actions(
    spec: BehaviorSpec, steps: Sequence[protos.DemonstrationStep], places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = spec.continuous_size + len(spec.branches)
    actions = np.empty((len(places), size), np.float32)
    for row, place in enumerate(places.tolist()):
        action = steps[place].action_info
        values = [*action.continuous_actions, *action.discrete_actions] or action.vector_actions_deprecated[:]
        if len(values) != size:
            raise DojoError(f"step {place + 1:,} has {len(values)} actions, not {size}")
        actions[row] = values
    _refuse_non_finite(actions, places, "an action")
    continuous, discrete = np.split(actions, [spec.continuous_size], axis=1)
    for row, branch in np.argwhere((discrete < 0) | (discrete >= spec.branches))[:1]:
        raise DojoError(
            f"step {places[row] + 1:,} takes action {discrete[row, branch]:.0f} in branch {branch}, "
            f"which has 0 to {spec.branches[branch] - 1}. Correct the agent's Heuristic, and record it again"
        )
    return continuous, discrete.astype(np.int64)


def _read_masks(
    spec: BehaviorSpec, infos: Sequence[protos.AgentInfo], places: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    masks = np.ones((len(places), sum(spec.branches)), bool)
    for row, place in enumerate(places.tolist()):
        if blocked := infos[place].action_mask[:]:
            if len(blocked) != masks.shape[1]:
                raise DojoError(f"step {place + 1:,} masks {len(blocked)} actions, not {masks.shape[1]}")
            masks[row] = np.logical_not(blocked)
    # Unity does not hold a person to the mask, and an action without probability has no finite loss.
    np.put_along_axis(masks, chosen + np.cumsum((0, *spec.branches))[:-1], True, axis=1)
    return masks


def _refuse_non_finite(values: np.ndarray, places: np.ndarray, source: str) -> None:
    for row, *_ in np.argwhere(~np.isfinite(values))[:1]:
        raise DojoError(f"{source} is NaN or infinite at step {places[row] + 1:,}. Record it again")
