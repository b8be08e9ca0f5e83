import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.demos import load_demos, read_demo
from dojo_trainers.experience import Ending
from dojo_trainers.protocol.png import write_pictures
from tests.demos.files import SAMPLES, needs_samples, step, vector, write

SPEC = BehaviorSpec((Sensor("Vector", (1,)),), 1, (3,))
TODAY = [
    step(10, reward=9),
    step(11, [0.25], [1], reward=1, action_mask=[True, False, True]),
    step(12, [0.5], [2], reward=2, done=True),
    step(20),
    step(21, [-1], [1], reward=3, done=True, max_step_reached=True),
    step(30, done=True),
    step(40),
    step(41, [0.75], [2], reward=4),
]


def transitions(experience):
    """For each step: what was seen, the last action column, the reward, and how it ended the episode."""
    rows = experience.rows.take(experience.step_rows)
    actions = np.hstack([rows.continuous, rows.discrete])[:, -1]
    columns = rows.observations[0][:, 0], actions, experience.step_rewards, experience.step_endings
    return np.column_stack(columns).tolist()


def test_an_action_belongs_to_the_observation_before_its_own(tmp_path):
    experience = load_demos(write(tmp_path / "a.demo", TODAY), SPEC, memory_size=4)
    assert transitions(experience) == [
        [10, 1, 1, Ending.OPEN],
        [11, 2, 2, Ending.TERMINAL],
        [20, 1, 3, Ending.TIME_LIMIT],
        [40, 2, 4, Ending.OPEN],
    ]
    rows = experience.rows
    assert rows.continuous[experience.step_rows, 0].tolist() == [0.25, 0.5, -1, 0.75]
    assert rows.masks[1].tolist() == [False, True, True]  # the player took 2 in spite of the mask
    assert (rows.rewards[0], rows.memories.shape) == (0, (7, 4))


@pytest.mark.parametrize(
    ("actions", "cut"),
    [([[0], [1], [2], [1]], False), ([[1], [2], [1], []], False), ([[1], [2], [1], [2], []], True)],
    ids=["recorded", "converted", "converted and cut off"],
)
def test_an_old_file_marks_an_ending_on_the_first_step_of_the_next_episode(tmp_path, actions, cut):
    played = zip([10, 11, 20, 21, 22], actions, strict=False)
    steps = [step(seen, old_actions=old, reward=seen, done=seen == 20) for seen, old in played]
    path = write(tmp_path / "a.demo", steps, brain_name="Old", vector_action_size_deprecated=[3])
    path.write_bytes(path.read_bytes()[: -1 if cut else None])
    demo = read_demo(path)
    assert demo.spec.branches == (3,)
    assert transitions(demo.experience) == [[10, 1, 11, 0], [11, 2, 20, Ending.TERMINAL], [20, 1, 21, 0]]
    assert demo.experience.rows.observations[0][:, 0].tolist() == [10, 11, 11, 20, 21]


def test_agents_that_share_a_writer_are_told_apart(tmp_path):
    steps = [step(10, id=1), step(20, id=2), step(11, discrete=[1], id=1), step(21, discrete=[2], id=2)]
    assert transitions(load_demos(write(tmp_path / "a.demo", steps), SPEC)) == [[10, 1, 0, 0], [20, 2, 0, 0]]


@pytest.mark.parametrize("properties", [[], [2, 2, 1]])
@pytest.mark.parametrize("compressed", [False, True])
def test_channels_that_were_last_come_first(tmp_path, properties, compressed):
    picture = np.arange(24, dtype=np.uint8).reshape(3, 2, 4)
    observation = {"shape": [2, 4, 3], "dimension_properties": properties}
    if compressed:
        observation |= {"compression_type": 1, "compressed_data": write_pictures(picture[None], [0, 1, 2])[0]}
    else:
        observation |= {"float_data": {"data": picture.transpose(1, 2, 0).ravel() / 255}}
    spec = BehaviorSpec((Sensor("Camera", (3, 2, 4)),), 1, (3,))
    experience = load_demos(write(tmp_path / "a.demo", [step([observation])] * 2), spec)
    np.testing.assert_array_equal(experience.rows.observations[0], [picture] * 2)


def test_a_folder_gives_all_its_files_with_sensors_matched_by_name(tmp_path):
    folder = tmp_path / "my demos (new)"
    write(folder / "a b.demo", [step([vector(1, name="A"), vector(2, name="B")])] * 2)
    write(folder / "c.demo", [step([vector(4, name="B"), vector(3, name="Renamed")])] * 3)
    (folder / "c.demo.meta").write_text("Unity's")
    experience = load_demos(str(folder), BehaviorSpec((Sensor("A", (1,)), Sensor("B", (1,))), 1, (3,)))
    assert np.hstack(experience.rows.observations).tolist() == [[1, 2]] * 2 + [[3, 4]] * 3
    assert (experience.lengths.tolist(), experience.episodes.tolist()) == ([1, 2], [0, 1])


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (BehaviorSpec(SPEC.sensors, 1, (4,)), r"branches \[3\], and the scene has .* branches \[4\]"),
        (BehaviorSpec(SPEC.sensors, 2), "and the scene has 2 continuous actions"),
        (
            BehaviorSpec((Sensor("Vector", (2,)),), 1, (3,)),
            r"'Vector' \(2\).*'Vector' \(1\) in its place",
        ),
        (BehaviorSpec((*SPEC.sensors, Sensor("Rays", (9,))), 1, (3,)), r"'Rays' \(9\).*lacks it"),
        (BehaviorSpec((), 1, (3,)), r"'Vector' \(1\), which the scene lacks"),
    ],
)
def test_a_misfit_is_named(tmp_path, spec, words):
    with pytest.raises(DojoError, match=f"a.demo does not fit the scene: .*{words}"):
        load_demos(write(tmp_path / "a.demo", TODAY), spec)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (step(np.nan), "sensor 'Vector' is NaN or infinite at step 2"),
        (step(1, [np.inf]), "an action is NaN or infinite at step 2"),
        (step(1, reward=np.nan), "the reward is NaN"),
        (step(1, discrete=[3]), "step 2 takes action 3 in branch 0, which has 0 to 2"),
        (step(1, discrete=[]), "step 2 has 1 actions, not 2"),
        (step([vector(1, 2)]), "sensor 'Vector' at step 2: its shape changed"),
        (step([vector(1), vector(2)]), "step 2 has 2 sensors, not 1"),
        (step(1, id=1), "no decision with its outcome"),
    ],
)
def test_a_step_that_nothing_can_learn_from_is_named(tmp_path, second, words):
    with pytest.raises(DojoError, match=f"a.demo: .*{words}"):
        read_demo(write(tmp_path / "a.demo", [step(0), second]))


def test_a_file_that_is_cut_off_or_unfinished_says_how_many_steps_are_whole(tmp_path, caplog):
    path = write(tmp_path / "a.demo", TODAY)
    data = path.read_bytes()
    path.write_bytes(data[:-1])
    assert load_demos(path, SPEC).lengths.tolist() == [2, 1]
    assert "7 of its 8 steps are whole" in caplog.text
    path.write_bytes(b"\2\x08\1".ljust(33, b"\0") + data[33:])  # the summary that a recording begins with
    assert load_demos(path, SPEC).lengths.tolist() == [2, 1, 1]
    assert "did not finish it, as when Unity is killed: 8 steps are whole" in caplog.text


@pytest.mark.filterwarnings("ignore:Unexpected end-group tag")
@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_damage_gives_a_refusal_or_finite_steps(tmp_path_factory, data):
    path = write(tmp_path_factory.getbasetemp() / "damaged.demo", TODAY)
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        experience = read_demo(path).experience
    except DojoError:
        return
    assert np.isfinite(experience.rows.continuous).all()
    assert experience.lengths.min() > 0


def sample(name):
    return read_demo(SAMPLES / f"{name}.demo")


@needs_samples
@pytest.mark.parametrize(
    ("name", "shapes", "decisions", "episodes"),
    [
        ("Expert3DBall", [(8,)], 548, 1),
        ("ExpertBasic", [(20,)], 72, 11),
        ("ExpertHallway", [(105,), (3,)], 4394, 91),
        ("ExpertPyramid", [(56,), (56,), (56,), (4,)], 1741, 10),
        ("testdcvis", [(3, 84, 84)], 37, 1),
    ],
)
def test_files_from_the_real_engine_are_read_whole(name, shapes, decisions, episodes):
    demo = sample(name)
    assert ([sensor.shape for sensor in demo.spec.sensors], demo.damage) == (shapes, "")
    assert (demo.experience.lengths.sum(), len(demo.experience.lengths)) == (decisions, episodes)


@needs_samples
@pytest.mark.parametrize(
    ("name", "effect", "cause"),
    [
        ("Expert3DBall", lambda change: change[0][:, 0], lambda rows: rows.continuous[:, 0]),  # the tilt
        (
            "ExpertHallway",  # turning sweeps the newest frame's rays
            lambda change: np.abs(change[0][:, -35:]).sum(1),
            lambda rows: rows.discrete[:, 0] >= 3,
        ),
        (
            "ExpertPyramid",  # and swings the velocity sideways
            lambda change: change[3][:, 1],
            lambda rows: 1.0 * (rows.discrete[:, 0] == 4) - (rows.discrete[:, 0] == 3),
        ),
    ],
)
def test_in_real_files_the_paired_action_explains_what_follows_best(name, effect, cause):
    experience = sample(name).experience
    rows, steps = experience.rows, experience.step_rows[1:-2]
    change = effect([sensor[steps + 1] - sensor[steps] for sensor in rows.observations])
    before, paired, after = (np.corrcoef(change, cause(rows)[steps + shift])[0, 1] for shift in (-1, 0, 1))
    assert paired > 1.5 * max(before, after, 0.1)
