"""The project passes the lint, and the lint catches faults planted in a copy."""

import itertools
import re
import shutil

import pytest

from dojo_bridge.model_check.unity_files import read_objects
from dojo_sims import maze
from tests.unity.lint import lint
from tests.unity.project import DOJO, PROJECT
from tests.unity.scenes import SCENES

BALL, BALL_SCENE, MAZE = "Ball/BallArea.prefab", "Ball/3DBall.unity", "Maze/MazeArea.prefab"
NO_GUID = "1" * 32

# File, pattern, replacement, and what the lint must say.
EDITS = [
    (BALL, "DecisionPeriod", "DecisionPerod", "DecisionRequester has no field DecisionPerod"),
    (BALL, "m_NumContinuousActions", "Count", "m_ActionSpec has no field Count"),
    (BALL, "m_LocalScale", "m_Scale", "Transform has no field m_Scale"),
    (BALL, "MaxStep: 5000", "MaxStep: many", "BallAgent.MaxStep cannot be 'many'"),
    (BALL, "serializedVersion: 6", "serializedVersion: 7", "GameObject.serializedVersion cannot be '7'"),
    (BALL, "!u!33 ", "!u!23 ", "has the wrong class ID"),
    (BALL, r"cube: .*", "cube: {fileID: 7}", "BallView.cube refers to nothing"),
    (BALL, r"cube: .*", "cube: {fileID: 0}", "BallView.cube is not assigned"),
    (BALL, r"agent: .*\n  cube: (.*)", r"agent: \1\n  cube: \1", "needs a BallAgent, not a Transform"),
    (BALL, r"(fileID: 2100000, guid: )\w+", rf"\g<1>{NO_GUID}", "m_Materials refers to nothing"),
    (BALL, r"(fileID: 11500000, guid: )\w+", rf"\g<1>{NO_GUID}", "script is missing"),
    (BALL, r"m_Father: \{fileID: [1-9]\d*", "m_Father: {fileID: 0", "and child"),
    (BALL, r"  - component: .*\n", "", "and component"),
    (BALL, "VectorObservationSize: 8", "VectorObservationSize: 9", "but the Python game has"),
    (MAZE, "BranchSizes: 04", "BranchSizes: 05", "but the Python game has"),
    (MAZE, "m_BehaviorName: Maze", "m_BehaviorName: My Behavior", "but the Python game has"),
    (MAZE, r"m_Model: .*", "m_Model: {fileID: 0}", "the Model slot does not hold Maze.onnx"),
    (BALL_SCENE, r"m_LocalPosition\.x", "m_Position.x", "an override names no field"),
    (BALL_SCENE, r"(m_Roots:\n).*\n", r"\1", "SceneRoots does not list the roots"),
    ("Ball/3DBall.unity.meta", r"guid: \w+", f"guid: {NO_GUID}", "The build list is not"),
    ("Ball/Models/3DBall.onnx.meta", "f22407ba", "683b6cb6", "names the wrong importer"),
]
# File, the file that replaces it or None to delete it, and what the lint must say.
SWAPS = [
    ("Ball/BallView.cs.meta", None, "BallView.cs has no .meta"),
    ("Common/Keys.cs", None, "Keys.cs.meta has no asset"),
    ("Ball/BallView.cs.meta", "Ball/BallAgent.cs.meta", "shares its GUID"),
    ("Ball/Models/3DBall.onnx", "Maze/Models/Maze.onnx", "but the model's obs_0 takes 16"),
]


@pytest.fixture
def project(tmp_path):
    for folder in ("Assets/Dojo", "ProjectSettings"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    shutil.copy(f"{DOJO}.meta", tmp_path / "Assets")
    return tmp_path


def test_the_project_is_clean(project):
    assert lint(project) == []


def test_every_scene_is_in_the_table():
    assert {scene.path for scene in SCENES} == set(DOJO.rglob("*.unity"))


def test_the_game_runs_while_the_trainers_window_has_the_focus():
    [settings] = read_objects(PROJECT / "ProjectSettings/ProjectSettings.asset").values()
    assert settings.fields["runInBackground"] == "1"


@pytest.mark.parametrize(("file", "pattern", "replacement", "complaint"), EDITS)
def test_an_edited_file_is_caught(project, file, pattern, replacement, complaint):
    path = project / "Assets/Dojo" / file
    path.write_text(re.sub(pattern, replacement, path.read_text(), count=1))
    assert complaint in "\n".join(lint(project))


@pytest.mark.parametrize(("file", "replacement", "complaint"), SWAPS)
def test_a_lost_or_swapped_file_is_caught(project, file, replacement, complaint):
    path = project / "Assets/Dojo" / file
    path.unlink()
    if replacement:
        shutil.copy(DOJO / replacement, path)
    assert complaint in "\n".join(lint(project))


def test_the_maze_is_drawn_with_the_walls_of_its_rules():
    transforms = [item.fields for item in read_objects(DOJO / MAZE).values() if item.kind == "Transform"]
    drawn = {
        (float(item["m_LocalPosition"]["x"]), float(item["m_LocalPosition"]["z"])) for item in transforms
    }
    for row, column in itertools.product(range(maze.SIDE), repeat=2):
        _, right, down, _ = maze.OPEN[row * maze.SIDE + column]
        assert ((column - 1, 1.5 - row) in drawn) == (column < maze.SIDE - 1 and not right)
        assert ((column - 1.5, 1 - row) in drawn) == (row < maze.SIDE - 1 and not down)
