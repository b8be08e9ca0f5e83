"""`eval --record`, `check` and `clone`."""

import json

import numpy as np
import onnx
import pytest

import mlagents_dojo as dojo
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_bridge.evaluation.watchers import DemoRecorder
from dojo_sims.catalog import make_game
from dojo_trainers.demos import read_demo
from dojo_trainers.experience import Ending
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.demos.files import SAMPLES, needs_samples, step, vector, write
from tests.pretrain.games import Spot
from tests.training import quick_entry


@pytest.fixture(autouse=True)
def in_a_folder_without_tapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLAGENTS_DOJO_EAGER", "1")  # compiling takes longer than all of this learning


@pytest.fixture
def maze_demo(tmp_path):
    dojo.evaluate(scripted=True, sim="maze", episodes=12, record="the maze.demo")
    return tmp_path / "the maze.demo"


def test_a_recording_holds_what_each_agent_saw_did_and_earned(tmp_path):
    recorder, moments = DemoRecorder(), []
    score = play_game(RandomPolicy(0), Spot(3, 0), episodes=6, watchers=[recorder, moments.append])
    recorder.save(tmp_path / "a long name with ü in it.demo")
    experience = read_demo(tmp_path / "a long name with ü in it.demo").experience
    moments.sort(key=lambda moment: moment.episode)
    rows = experience.rows
    np.testing.assert_array_equal(rows.observations[0], [moment.observations[0] for moment in moments])
    assert experience.endings.tolist() == [Ending.TERMINAL] * 6
    assert np.add.reduceat(rows.rewards, experience.first_rows).tolist() == score.rewards
    right = rows.discrete[:, 0] == rows.observations[1][:, 0] // 12  # the game's own rule
    np.testing.assert_array_equal(experience.step_rewards, right[experience.step_rows])


def test_an_episode_that_max_steps_cuts_off_ends_at_a_time_limit(tmp_path, capsys):
    flags = "--scripted", "--sim=maze", "--episodes=2", "--max-steps=4", "--record=a.demo", "--json"
    assert main(["eval", *flags]) == 0
    printed, experience = json.loads(capsys.readouterr().out), read_demo(tmp_path / "a.demo").experience
    assert (printed["model"], printed["lengths"], experience.lengths.tolist()) == (None, [4, 4], [4, 4])
    assert experience.endings.tolist() == [Ending.TIME_LIMIT] * 2


@pytest.mark.plugin
@pytest.mark.parametrize("sim", ["ball", "tests.pretrain.games:Spot"])
def test_the_stock_loader_reads_a_recording(tmp_path, sim):
    from mlagents.trainers.demo_loader import demo_to_buffer
    from mlagents.trainers.trajectory import ObsUtil

    recorder, game = DemoRecorder(), make_game(sim, 2)
    play_game(RandomPolicy(0), game, episodes=2, watchers=[recorder])
    recorder.save(tmp_path / "a.demo")
    spec, buffer = demo_to_buffer(str(tmp_path / "a.demo"), 1)
    assert tuple(spec.action_spec) == (game.spec.continuous_size, game.spec.branches)
    ours = read_demo(tmp_path / "a.demo").experience.rows.observations[0][:-1]
    scale = 255 if ours.dtype == np.uint8 else 1
    np.testing.assert_allclose(buffer[ObsUtil.get_name_at(0)], ours / scale, atol=1e-6)


def test_check_describes_a_demonstration_and_compares_it_with_an_agent(maze_demo, capsys):
    assert main(["check", str(maze_demo), "--sim=maze"]) == 0
    printed = capsys.readouterr().out
    for words in ("72 decisions in 12 episodes", "0.94 for a finished", "size16 [16]", "1: 50%, 2: 50%"):
        assert words in printed
    assert "2 continuous actions" in dojo.check(maze_demo, sim="ball").faults[0]
    maze_demo.write_bytes(maze_demo.read_bytes()[:-1])
    assert "83 of its 84 steps are whole" in dojo.check(maze_demo).faults[0]


def test_check_takes_a_folder_and_names_the_file_that_does_not_fit(maze_demo, tmp_path):
    write(tmp_path / "other.demo", [step(0, [1])] * 2)
    result = dojo.check(tmp_path, sim="maze")
    assert str(maze_demo) in result.description
    assert [fault.partition(": It does not fit")[0] for fault in result.faults] == ["other.demo"]


def test_check_notes_actions_that_teach_nothing(tmp_path):
    assert "Every action is 0" in dojo.check(write(tmp_path / "a.demo", [step(0)] * 2)).notes[0]
    assert "outside -1 to 1" in dojo.check(write(tmp_path / "b.demo", [step(0, [2])] * 2)).notes[0]


def test_a_clone_walks_the_maze_and_a_recording_of_it_is_the_scripts(maze_demo, tmp_path, capsys):
    assert main(["clone", str(maze_demo), "--epochs=30"]) == 0
    assert "Branch 0, same action   100.0%      50.0%" in capsys.readouterr().out
    result = dojo.evaluate("the maze.onnx", sim="maze", deterministic=True, episodes=12, record="b.demo")
    assert result.mean == pytest.approx(0.94)
    theirs, ours = (read_demo(path).experience.rows.discrete for path in (maze_demo, tmp_path / "b.demo"))
    np.testing.assert_array_equal(theirs, ours)
    assert dojo.export("the maze.pt", "again.onnx").read_bytes() == (tmp_path / "the maze.onnx").read_bytes()


def test_a_run_starts_from_a_clone_and_holds_it_while_the_critic_learns(maze_demo):
    entry = quick_entry("fast_ppo", max_steps=512, critic_warm_up_steps=1000, network={"hidden_units": 64})
    clone = dojo.clone(maze_demo, config={"behaviors": {"Maze": entry}}, epochs=30).checkpoint
    config = {"behaviors": {"Maze": entry | {"init_path": str(clone)}}}
    before = Checkpoint.read(clone)
    after = Checkpoint.read(dojo.train(config, sim="maze", verbose=False).checkpoints["Maze"])
    assert after.progress["updates"] > before.progress["updates"]
    assert all(tensor.equal(after.tensors[name]) for name, tensor in before.tensors.items())


def episodes_of(path, play, count=60, length=4):
    """`play` gives the two actions from an episode's cue and its time. The cue shows only at time 0."""
    steps = []
    for cue in np.random.default_rng(0).choice([-1, 1], count):
        for time in range(length + 1):
            continuous, discrete = play(cue, time - 1)
            steps.append(
                step([vector(cue * (time == 0), time)], [continuous], [discrete], done=time == length)
            )
    return write(path, steps)


@pytest.mark.parametrize("trainer", ["fast_ppo", "fast_sac"])
def test_a_clone_with_the_configs_memory_recalls_a_cue_across_sequences(tmp_path, trainer):
    demo = episodes_of(tmp_path / "a.demo", lambda cue, time: (0.5 * cue, cue + 1))
    network = {"hidden_units": 16, "memory": {"memory_size": 16, "sequence_length": 3}}
    config = {"behaviors": {"Mine": {"trainer_type": trainer, "network_settings": network}}}
    result = dojo.clone(demo, config=config, epochs=60)
    assert (result.accuracy.right, result.whole_episodes, result.held_out) == ([1], True, 24)
    assert result.accuracy.errors[0] < result.guessing.errors[0] / 2
    head = Checkpoint.read(result.checkpoint).blueprint["head"]
    assert head == ("squashed_policy" if trainer == "fast_sac" else "clipped_policy")


def test_the_accuracy_is_of_episodes_that_were_never_learned(tmp_path):
    random = np.random.default_rng(0)
    noise = [
        step([vector(*random.normal(size=30))], discrete=[random.integers(3)], done=index % 11 == 10)
        for index in range(440)
    ]
    assert dojo.clone(write(tmp_path / "a.demo", noise), epochs=25).accuracy.right[0] < 0.55


def test_a_clone_has_an_input_for_an_empty_sensor_as_unity_expects(tmp_path):
    steps = [step([vector(name="Empty"), vector(at, 1)], done=at % 5 == 4) for at in range(50)]
    model = onnx.load(dojo.clone(write(tmp_path / "a.demo", steps), epochs=1).model)
    sizes = {each.name: each.type.tensor_type.shape.dim[1].dim_value for each in model.graph.input}
    assert sizes == {"obs_0": 0, "obs_1": 2, "action_masks": 3}


@needs_samples
def test_clones_of_play_in_the_real_engine():
    assert dojo.clone(SAMPLES / "Expert3DBall.demo", epochs=40).model.name == "Expert3DBall.onnx"
    assert dojo.evaluate("Expert3DBall.onnx", sim="ball", episodes=12, max_steps=100).mean > 8  # of 10
    hallway = dojo.clone(SAMPLES / "ExpertHallway.demo", epochs=3)
    assert hallway.accuracy.right[0] > hallway.guessing.right[0] + 0.1
    assert dojo.clone(SAMPLES / "testdcvis.demo", epochs=1).model.exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("eval --sim=maze", "Give a model, or --scripted"),
        ("eval --sim=maze --scripted --deterministic", "--deterministic needs a model"),
        ("eval --sim=maze --scripted --record=play.txt", "name the file play.demo"),
        ("eval --sim=maze --scripted --record=short.demo", "short.demo exists"),
        ("check absent.demo", "Cannot read absent.demo"),
        ("check text.demo", "is no demonstration"),
        ("clone absent", "There is no .demo file"),
        ("clone short.demo", "only 4 decisions"),
        ("clone short.demo wide.demo", "wide.demo does not fit short.demo"),
        ("clone short.demo -o taken.onnx", "taken.pt exists"),
        ("clone short.demo --behavior=Maze", "needs that"),
        ("clone short.demo --config=dqn.yaml", "dqn has no policy"),
        ("clone short.demo --config=dqn.yaml --behavior=Mace", "has the behaviors ['Maze']"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(tmp_path, capsys, command, words):
    write(tmp_path / "short.demo", [step(0)] * 5)
    write(tmp_path / "wide.demo", [step([vector(1, 2)])] * 5)
    (tmp_path / "text.demo").write_text("behaviors: {}\n")
    (tmp_path / "dqn.yaml").write_text("behaviors: {Maze: {trainer_type: dqn}}\n")
    (tmp_path / "taken.pt").touch()
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(command.split()) == 1
    assert words in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files
