import numpy as np
import pytest

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.diagnosis.scene import Circumstances, reward_delay, scene_findings
from dojo_trainers.diagnosis.survey import Survey

ROWS = 2000


def survey_of(values, name="Vector", pieces=7):
    survey = Survey(BehaviorSpec((Sensor(name, values.shape[1:]),), continuous_size=1))
    for piece in np.array_split(values, pieces):
        survey.add_decisions([piece], np.empty((len(piece), 0), bool), np.ones(len(piece), np.float32))
        survey.update()
    return survey


def kinds(values, name="Vector", **case):
    survey = survey_of(values.astype(np.float32), name)
    return [finding.kind for finding in scene_findings(survey, 0, Circumstances(**case))]


@pytest.mark.parametrize("seed", range(20))
def test_ranges_and_repeats_are_those_of_comparing_all_values(seed):
    random = np.random.default_rng(seed)
    width = random.choice([5, 100])
    values = random.integers(-2, 3, (300, width)).astype(np.float32)[:, random.integers(width, size=width)]
    values[: random.integers(250), :3] = 1, 1, 2  # constant at first
    values[random.integers(300), random.integers(width)] += 1  # one value may part two copies
    [sensor] = survey_of(values, pieces=random.choice([2, 7])).sensors
    assert (sensor.low.tolist(), sensor.high.tolist()) == (values.min(0).tolist(), values.max(0).tolist())
    firsts = [next(i for i in range(width) if (values[:, i] == column).all()) for column in values.T]
    assert sensor.repeats() == [(first, index) for index, first in enumerate(firsts) if first != index]


def test_an_image_that_turns_to_floats_keeps_one_scale():
    survey = survey_of(np.full((4, 1, 2, 2), 255, np.uint8), pieces=1)
    survey.add_decisions([np.full((1, 1, 2, 2), 2, np.float32)], np.empty((1, 0), bool), np.ones(1))
    survey.update()
    assert (survey.sensors[0].low.min(), survey.sensors[0].high.max()) == (1, 2)


def test_what_sound_scenes_send_is_no_finding():
    random = np.random.default_rng(0)
    flag, distance = random.integers(2, size=(ROWS, 1)), random.random((ROWS, 1))
    idle = np.zeros((ROWS, 5))
    assert kinds(np.eye(100)[random.integers(10, size=ROWS)]) == []  # most cells were never reached
    assert kinds(np.hstack([flag, flag, distance, -distance])) == []
    assert kinds(np.hstack([idle, distance]), "RayPerceptionSensor") == []  # tags that no ray has met
    assert kinds(np.hstack([idle, flag, distance]), "Eyes") == []
    assert kinds(np.hstack([idle, distance])) == ["constant-input"]
    assert kinds(np.hstack([idle, distance]), embedded=[0]) == []
    assert kinds(idle, more_lessons=True) == []


@pytest.mark.parametrize(
    ("lengths", "early", "last", "delay"),
    [
        ((300, 400), (0, 0), (0, 1), 300),
        ((300, 400), (-0.001, -0.001), (1, -1), 300),
        ((300, 400), (-1, -1), (0, -1), 0),  # the race is against time
        ((300, 300), (0.1, 0.2), (0, 1), 0),  # paid along the way
    ],
)
def test_the_delay_is_that_of_an_outcome_at_the_end(lengths, early, last, delay):
    lengths, early, last = (np.resize(pair, 20) for pair in (lengths, early, last))
    survey = Survey(BehaviorSpec(()))
    survey.add_episodes(early * (lengths - 1) + last, lengths, last)
    survey.update()
    assert reward_delay(survey) == delay
