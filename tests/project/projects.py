"""Small Unity projects, written in the Editor's own layout."""

from hashlib import md5

from tests.evaluation.test_unity_agents import HEADER, script

PLAIN_AGENT = "88b6042bc9a5d4aa58d931eae49442e5"
WALKER = "public override void CollectObservations(VectorSensor sensor) { sensor.AddObservation(1f); }"


def guid(name):
    return md5(name.encode()).hexdigest()


def reference(name):
    return f"{{fileID: 11500000, guid: {guid(name)}, type: 3}}"


def thing(file_id, name="Bot", father=0, active=1):
    """A GameObject. Its transform has the next ID."""
    return (
        f"--- !u!1 &{file_id}\nGameObject:\n  m_Name: {name}\n  m_IsActive: {active}\n"
        f"--- !u!4 &{file_id + 1}\nTransform:\n"
        f"  m_GameObject: {{fileID: {file_id}}}\n  m_Father: {{fileID: {father}}}\n"
    )


def components(owner, name="Walker", kind=0, size=1, branches="", model=None, source="Walker.cs", period=5):
    """Behavior Parameters, with the ID `owner + 2`, an Agent, and for a period a Decision Requester."""
    brain = (
        f"\n    VectorObservationSize: {size}\n    NumStackedVectorObservations: 1\n"
        f"    m_ActionSpec:\n      m_NumContinuousActions: 1\n      BranchSizes: {branches}"
    )
    slot = reference(model) if model else "{fileID: 0}"
    return (
        script(
            owner + 2, owner, m_BrainParameters=brain, m_Model=slot, m_BehaviorType=kind, m_BehaviorName=name
        )
        + script(owner + 3, owner, m_Script=reference(source), hasUpgradedFromAgentParameters=1)
        + (script(owner + 4, owner, DecisionPeriod=period) if period else "")
    )


def agent(file_id=10, active=1, **keys):
    return thing(file_id, active=active) + components(file_id, **keys)


def instance(file_id, prefab, *changes, parent=0):
    """Each change is a target, a property, and a value or a reference."""
    lines = "".join(
        f"    - target: {{fileID: {target}, guid: {guid(prefab)},\n        type: 3}}\n"
        f"      propertyPath: {path}\n"
        + (
            f"      value: \n      objectReference: {value}\n"
            if str(value).startswith("{")
            else f"      value: {value}\n      objectReference: {{fileID: 0}}\n"
        )
        for target, path, value in changes
    )
    return (
        f"--- !u!1001 &{file_id}\nPrefabInstance:\n  m_Modification:\n"
        f"    m_TransformParent: {{fileID: {parent}}}\n"
        f"    m_Modifications:\n{lines}    m_RemovedComponents: []\n  m_SourcePrefab: {reference(prefab)}\n"
    )


def stand_in(file_id, kind, source_id, instance_id):
    return (
        f"--- !u!1 &{file_id} stripped\n{kind}:\n"
        f"  m_CorrespondingSourceObject: {{fileID: {source_id}}}\n"
        f"  m_PrefabInstance: {{fileID: {instance_id}}}\n"
    )


class UnityProject:
    """It starts as a sound one, with a Walker in Main.unity."""

    def __init__(self, path):
        self.path, self.assets = path, path / "Assets"
        (path / "ProjectSettings").mkdir(parents=True)
        self.set_background(1)
        self.save("Main.unity", agent())
        self.walker()

    def set_background(self, value):
        text = f"{HEADER}--- !u!129 &1\nPlayerSettings:\n  runInBackground: {value}\n"
        (self.path / "ProjectSettings/ProjectSettings.asset").write_text(text)

    def save(self, name, *texts):
        (path := self.assets / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER * (path.suffix != ".cs") + "".join(texts), encoding="utf-8")
        return self.imported(name)

    def imported(self, name):
        (self.assets / f"{name}.meta").write_text(f"fileFormatVersion: 2\nguid: {guid(name)}\n")
        return self.assets / name

    def walker(self, members="", observing=WALKER):
        self.save("Walker.cs", f"public class Walker : Agent\n{{\n{members}\n{observing}\n}}\n")

    def files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}
