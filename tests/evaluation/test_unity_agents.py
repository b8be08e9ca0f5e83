import cProfile

import pytest

from dojo_bridge.model_check.unity_agents import read_agents
from dojo_trainers.core.errors import DojoError
from mlagents_dojo import check
from mlagents_dojo.cli import main
from tests.evaluation import models

HEADER = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"


def game_object(file_id, father=0, active=1):
    """Its transform has the next ID."""
    return (
        f"--- !u!1 &{file_id}\nGameObject:\n  m_IsActive: {active}\n"
        f"--- !u!4 &{file_id + 1}\nTransform:\n"
        f"  m_GameObject: {{fileID: {file_id}}}\n  m_Father: {{fileID: {father}}}\n"
    )


def script(file_id, owner, **fields):
    lines = "".join(f"  {name}: {value}\n" for name, value in fields.items())
    return f"--- !u!114 &{file_id}\nMonoBehaviour:\n  m_GameObject: {{fileID: {owner}}}\n{lines}"


def behavior(file_id, owner, name="Walker", **fields):
    brain = (
        "{VectorObservationSize: 6, NumStackedVectorObservations: 1, "
        "m_ActionSpec: {m_NumContinuousActions: 1, BranchSizes: 0300000010000000}}"
    )
    return script(file_id, owner, m_BrainParameters=brain, m_BehaviorName=name, **fields)


def rays(file_id, owner, name):
    return script(file_id, owner, m_SensorName=name, m_DetectableTags="[wall, goal]", m_RaysPerDirection=3)


def instance(file_id, guid, changes=(), removed=""):
    lines = "".join(
        f"    - {{target: {{fileID: {target}}}, propertyPath: '{path}', value: {value}}}\n"
        for target, path, value in changes
    )
    return (
        f"--- !u!1001 &{file_id}\nPrefabInstance:\n  m_SourcePrefab: {{guid: {guid}}}\n  m_Modification:\n"
        f"    m_TransformParent: {{fileID: 0}}\n"
        f"    m_RemovedComponents: [{removed}]\n    m_Modifications:\n{lines}"
    )


@pytest.fixture
def save(tmp_path):
    def save(name, *objects, guid=None):
        path = tmp_path / "Assets" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER + "".join(objects))
        path.with_name(path.name + ".meta").write_text(f"fileFormatVersion: 2\nguid: {guid}\n")
        return path

    return save


def sensors(setup):
    return [(sensor.name, sensor.shape) for sensor in setup.spec.sensors]


def test_sensors_are_sized_and_sorted_as_unity_does(save):
    camera = {
        "m_Camera": "{fileID: 0}",
        "m_Width": 50,
        "m_Height": 36,
        "m_Grayscale": 0,
        "m_ObservationStacks": 2,
    }
    path = save(
        "Walker.prefab",
        *(game_object(10), game_object(20, father=11), game_object(30, father=11, active=0), game_object(40)),
        behavior(1, 10),
        script(2, 20, m_SensorName="Eye", **camera),
        script(3, 10, m_SensorName="buffer", m_ObservableSize=23, m_MaxNumObservables=20),
        *(rays(4, 20, "Rays"), rays(5, 30, "Inactive"), rays(6, 40, "Elsewhere")),
    )
    [setup] = read_agents(path)
    assert sensors(setup) == [
        ("buffer", (20, 23)),
        ("Rays", (28,)),
        ("StackingSensor_size2_Eye", (6, 36, 50)),
        ("VectorSensor_size6", (6,)),
    ]
    assert (setup.spec.continuous_size, setup.spec.branches) == (1, (3, 16))

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_agents(path) == [setup]


def test_a_scene_overrides_a_variant_of_a_prefab(save):
    save(
        "Prefabs/Base.prefab",
        game_object(10),
        behavior(1, 10),
        rays(2, 10, "Front"),
        rays(3, 10, "Back"),
        guid="aa",
    )
    save("Prefabs/Variant.prefab", instance(64, "aa", removed="{fileID: 3}"), guid="bb")
    branches = "m_BrainParameters.m_ActionSpec.BranchSizes.Array"
    changes = [
        (64 ^ 1, "m_BrainParameters.NumStackedVectorObservations", 3),
        (64 ^ 1, f"{branches}.size", 3),
        (64 ^ 1, f"{branches}.data[2]", 5),
        (64 ^ 2, "m_DetectableTags.Array.size", 1),
    ]
    stand_in = (
        "--- !u!1 &7 stripped\nGameObject:\n"
        "  m_CorrespondingSourceObject: {fileID: 74}\n  m_PrefabInstance: {fileID: 512}\n"
    )
    scene = save(
        "Scenes/Main.unity", instance(256, "bb"), instance(512, "bb", changes), stand_in, rays(8, 7, "Added")
    )

    plain, changed = read_agents(scene)
    assert sensors(plain) == [("Front", (28,)), ("VectorSensor_size6", (6,))]
    assert sensors(changed) == [
        ("Added", (28,)),
        ("Front", (21,)),
        ("StackingSensor_size3_VectorSensor_size6", (18,)),
    ]
    assert (plain.spec.branches, changed.spec.branches) == ((3, 16), (3, 16, 5))


def test_a_prefab_from_before_action_specs(save):
    brain = (
        "{vectorObservationSize: 8, numStackedVectorObservations: 1, "
        "vectorActionSize: 02000000, vectorActionSpaceType: 1}"
    )
    [setup] = read_agents(
        save("Old.prefab", game_object(10), script(1, 10, m_BrainParameters=brain, m_BehaviorName="Ball"))
    )
    assert (sensors(setup), setup.spec.continuous_size) == ([("VectorSensor_size8", (8,))], 2)


def test_what_only_c_sharp_knows_is_not_passed_off_as_compared(save, tmp_path, capsys):
    save("Nose.cs", "public class Nose : SensorComponent {}", guid="cc")
    prefab = save(
        "Walker.prefab",
        game_object(10),
        behavior(1, 10, m_DeterministicInference=1),
        script(2, 10, m_Script="{guid: cc}"),
    )
    model = models.echo(1).without("deterministic_continuous_actions").save(tmp_path / "m.onnx")
    assert main(["check", str(model), str(prefab)]) == 1
    printed = capsys.readouterr().out
    assert "The sensors that Nose makes in C# were not compared" in printed
    assert "FAULT: The model has no input for sensor 'VectorSensor_size6'" in printed
    assert "FAULT: Deterministic Inference is on" in printed


def test_components_from_packages_are_known_by_their_fields(save):
    body, keys = script(2, 10, sensorName=""), script(3, 10, m_ActionSpec="{m_NumContinuousActions: 2}")
    [setup] = read_agents(save("Crawler.prefab", game_object(10), behavior(1, 10), body, keys))
    assert setup.sensor_scripts == ("an unnamed sensor component",)
    assert setup.actuator_scripts == ("an unnamed actuator component",)


@pytest.mark.parametrize(
    ("objects", "complaint"),
    [
        ([], "no Unity prefab or scene"),
        ([game_object(10)], "holds no Behavior Parameters"),
        ([instance(5, "gone")], "prefabs were not found"),
        ([game_object(10), "<<<<<<< HEAD\n"], "damaged at object 11"),
    ],
)
def test_files_without_agents_are_refused(save, objects, complaint):
    with pytest.raises(DojoError, match=complaint):
        read_agents(save("Main.unity", *objects))


def test_the_work_grows_in_step_with_the_number_of_areas(save):
    save("Area.prefab", game_object(10), behavior(12, 10), rays(13, 10, "Rays"), guid="a")

    def area(file_id):
        stand_in = (
            f"--- !u!4 &{file_id + 1} stripped\nTransform:\n"
            f"  m_CorrespondingSourceObject: {{fileID: 11}}\n  m_PrefabInstance: {{fileID: {file_id}}}\n"
        )
        return instance(file_id, "a") + stand_in

    def calls(areas):
        scene = save("Scene.unity", *(area(64 * index) for index in range(1, areas + 1)))
        with cProfile.Profile() as profile:
            [setup] = read_agents(scene)
        assert len(setup.spec.sensors) == 2
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(200) < 10.5 * calls(20)


VECTOR, RAYS = ("VectorSensor_size6", (6,)), ("Rays", (28,))


@pytest.mark.parametrize(
    ("code", "known", "sensor_scripts", "actuator_scripts"),
    [
        ("brain.VectorObservationSize = 3 * joints;", [RAYS], ("Base",), ()),
        ("brain.NumStackedVectorObservations += 1;", [RAYS], ("Base",), ()),
        ("GetComponent<RayPerceptionSensorComponent3D>().RaysPerDirection = 5;", [VECTOR], ("Base",), ()),
        ("RayPerceptionSensorComponent3D eyes; eyes.DetectableTags.Add(tag);", [VECTOR], ("Base",), ()),
        ("gameObject.AddComponent<CameraSensorComponent>().Width = 20;", [RAYS, VECTOR], ("Base",), ()),
        ("brain.ActionSpec = ActionSpec.MakeDiscrete(4);", [RAYS, VECTOR], (), ("Base",)),
        ("if (brain.VectorObservationSize == 3) size = brain.VectorObservationSize;", [RAYS, VECTOR], (), ()),
        ("// brain.VectorObservationSize = 3;", [RAYS, VECTOR], (), ()),
        ('Debug.Log("VectorObservationSize = 3");', [RAYS, VECTOR], (), ()),
    ],
)
def test_what_a_script_resizes_is_left_out(save, code, known, sensor_scripts, actuator_scripts):
    save("Base.cs", f"class Base : Agent {{ void Awake() {{\n{code}\n}} }}", guid="b")
    save("Walker.cs", "class Walker : Base {}", guid="w")
    agent = game_object(10), behavior(1, 10), rays(2, 10, "Rays"), script(3, 10, m_Script="{guid: w}")
    [setup] = read_agents(save("Walker.prefab", *agent))
    assert (sensors(setup), setup.sensor_scripts) == (known, sensor_scripts)
    assert setup.actuator_scripts == actuator_scripts


@pytest.mark.parametrize(
    ("file", "base", "reaches"),
    [("Setup.cs", "MonoBehaviour", True), ("Setup.cs", "Agent", False), ("Editor/Setup.cs", "Editor", False)],
)
def test_a_size_that_a_script_sets_is_a_note_and_no_fault(save, tmp_path, file, base, reaches):
    save(file, f"class Setup : {base} {{ void Awake() => brain.VectorObservationSize = 1; }}", guid="s")
    prefab = save("Walker.prefab", game_object(10), behavior(1, 10))
    result = check(models.echo(1).save(tmp_path / "m.onnx"), prefab)
    assert any("VectorSensor_size6" in fault for fault in result.faults) != reaches
    assert any("sensors that Setup" in note for note in result.notes) == reaches
