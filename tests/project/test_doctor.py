"""`doctor --project` finds each planted mistake, and passes what only looks like one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import mlagents_dojo as dojo
from dojo_bridge.model_check.unity_agents import read_agents
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_damaged_files import POINTER
from tests.evaluation.test_unity_agents import rays, script
from tests.project.projects import (
    PLAIN_AGENT,
    UnityProject,
    agent,
    components,
    guid,
    instance,
    reference,
    stand_in,
    thing,
)


def found(project):
    return [each for listed in dojo.doctor(project=project.path).findings.values() for each in listed]


def kinds(project):
    return sorted(each.kind for each in found(project))


def test_a_sound_project_is_listed_and_left_as_it_was(project, capsys):
    before = project.files()
    assert main(["doctor", "--project", str(project.path)]) == 0
    printed = capsys.readouterr().out
    assert "Assets/Main.unity: 1 agent, script Walker, Default, Decision Period 5" in printed
    assert printed.endswith("No findings.\n")
    assert project.files() == before


def test_our_own_project_has_no_finding_and_needs_no_pytorch():
    code = "import sys, mlagents_dojo.cli as c; c.main(sys.argv[1:]); assert 'torch' not in sys.modules"
    words = "doctor", "--project", Path(__file__).parents[2] / "unity_project"
    printed = subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True).stdout
    assert b"5 behaviors" in printed
    assert b"No findings." in printed


SECOND_AGENT = script(30, 10, m_Script=f"{{guid: {PLAIN_AGENT}}}", hasUpgradedFromAgentParameters=1)


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (agent(kind=2, model="fits.onnx"), ["inference-only"]),
        (agent(kind=2), ["inference-only", "no-model"]),
        (agent(kind=1), ["heuristic-only"]),
        (agent(period=None), ["no-decisions"]),
        (agent(branches="0300000001000000"), ["idle-branch"]),
        (agent(model="wide.onnx"), ["stale-model"]),
        (agent(size=3), ["observation-count"]),
        (agent() + SECOND_AGENT, ["two-agents"]),
        (agent(model="fits.onnx"), []),
        (agent() + agent(20, kind=2, model="fits.onnx"), []),  # a frozen rival
        (agent() + agent(20, name="Player", kind=1), []),
        (agent() + agent(20, active=0, period=None, size=9), []),
        (agent(period=None, source="InAPackage.cs"), []),
    ],
)
def test_mistakes_in_a_scene(project, scene, expected):
    for name, size in ("fits.onnx", 1), ("wide.onnx", 2):
        models.echo(size).save(project.imported(name))
    project.save("Main.unity", scene)
    assert kinds(project) == expected
    assert all("Assets/Main.unity" in each.problem and each.cure for each in found(project))


@pytest.mark.parametrize("place", ["Packages/bots", "Library/PackageCache/com.us.bots@1.0.0", "../bots"])
def test_a_model_that_a_package_brings_is_not_missing_and_is_compared(project, place):
    (project.path / "Packages").mkdir()
    manifest = {"dependencies": {"com.us.bots": "file:../../bots" if place == "../bots" else "1.0.0"}}
    (project.path / "Packages/manifest.json").write_text(json.dumps(manifest))
    (folder := project.path / place / "Models").mkdir(parents=True)
    for name, size in ("fits.onnx", 1), ("wide.onnx", 2):
        models.echo(size).save(folder / name)
        (folder / f"{name}.meta").write_text(f"fileFormatVersion: 2\nguid: {guid(name)}\n")
    for model, expected in ("fits.onnx", []), ("wide.onnx", ["stale-model"]), ("gone.onnx", ["no-model"]):
        project.save("Main.unity", agent(kind=2, model=model))
        assert kinds(project) == ["inference-only", *expected]


def test_run_in_background(project):
    project.set_background(0)
    assert kinds(project) == ["no-background"]
    project.walker("void Awake() { Application.runInBackground = true; }")
    assert kinds(project) == []


def test_a_prefab_is_judged_as_the_scene_overrides_it(project):
    models.echo(2).save(project.imported("wide.onnx"))
    project.save("Bot.prefab", agent(kind=2, period=None, model="wide.onnx"))
    changes = (12, "m_BehaviorType", 0), (12, "m_Model", "{fileID: 0}")
    added = stand_in(7, "GameObject", 10, 64), script(8, 7, DecisionPeriod=2)
    project.save("Main.unity", instance(64, "Bot.prefab", *changes), *added)
    assert kinds(project) == []
    project.save("Main.unity", instance(64, "Bot.prefab"))
    assert kinds(project) == ["inference-only", "no-decisions", "stale-model"]


def test_a_prefab_that_is_placed_nowhere_counts_if_something_refers_to_it(project):
    project.save("Spare.prefab", agent(period=None))
    assert kinds(project) == []
    project.save("Main.unity", agent(), script(40, 10, toSpawn=reference("Spare.prefab")))
    assert kinds(project) == ["no-decisions"]


def test_an_agent_on_an_imported_mesh(project):
    project.save("Car.fbx")
    mesh = instance(64, "Car.fbx"), stand_in(10, "GameObject", 5, 64), stand_in(11, "Transform", 6, 64)
    scene = project.save("Main.unity", *mesh, components(10), thing(20, father=11), rays(22, 20, "Eyes"))
    [setup] = read_agents(scene)
    eyes, vector = setup.spec.sensors
    assert eyes.feature_names[2:5] == ("ahead: miss", "ahead: distance", "23.3° right: wall")
    assert vector.feature_names == ("1f",)


@pytest.mark.parametrize(
    ("base", "code", "asks"),
    [
        ("MonoBehaviour", "bot?.RequestDecision();", True),
        ("MonoBehaviour", "bot.gameObject.AddComponent<DecisionRequester>();", True),
        ("MonoBehaviour", "onTurn += bot.RequestDecision;", True),
        ("Agent", "rival.RequestDecision();", True),
        ("Agent", "RequestDecision();", False),
        ("MonoBehaviour", "/* bot.RequestDecision(); */", False),
    ],
)
def test_another_script_may_ask_for_decisions(project, base, code, asks):
    project.save("Main.unity", agent(period=None))
    project.save("Turns.cs", f"class Turns : {base} {{ void Next() {{ {code} }} }}")
    assert kinds(project) == ["no-decisions"] * (not asks)


TIMER = "float age; void FixedUpdate() { age += Time.fixedDeltaTime; if (age > 9) { %s EndEpisode(); } }"


@pytest.mark.parametrize(
    ("members", "kind"),
    [
        ("void Update() { if (transform.position.y < 0) EndEpisode(); }", "frame-logic"),
        ("void LateUpdate() => this.RequestDecision();", "frame-logic"),
        ("void Update() { Pay(1); } void Pay(int n) { Pay(n - 1); AddReward(n); }", "frame-logic"),
        ("void Update() { if (Input.GetKeyDown(KeyCode.R)) { Die(); } } void Die() { EndEpisode(); }", None),
        ("void Update() { AddReward(-0.1f * Time.deltaTime); }", None),
        ("void Update() { onGoal = () => EndEpisode(); /* AddReward(1); */ }", None),
        ('void Update() { label = "AddReward(1)"; } void FixedUpdate() { AddReward(1); }', None),
        ("Wallet wallet; void Update() { wallet.AddReward(5); }", None),
        ("void Update() { RequestDecision(); Academy.Instance.EnvironmentStep(); }", None),
        ('public override void OnActionReceived(ActionBuffers a) { Debug.Log($"{a}"); }', "step-logging"),
        ("void FixedUpdate() { Show(); } void Show() { print(1); }", "step-logging"),
        ("void FixedUpdate() { if (verbose) Debug.Log(1); else { Debug.Log(2); } }", None),
        ("void FixedUpdate() { if (!verbose) return; Debug.Log(1); }", None),
        ("void FixedUpdate() { try { Move(); } catch (Exception e) { Debug.LogException(e); } }", None),
        ("void FixedUpdate() {\n#if VERBOSE\nDebug.Log(1);\n#endif\n}", None),
        ('void FixedUpdate() { Show(); } [Conditional("V")] void Show() { print(1); }', None),
        ("void OnTriggerEnter() { Debug.Log(1); }", None),
        (TIMER % "", "own-timer"),
        (TIMER % "SetReward(-1);", None),
        ("void Update( { ) ]] EndEpisode", None),
    ],
)
def test_mistakes_in_a_script(project, members, kind):
    project.save("Wallet.cs", "class Wallet { public void AddReward(int coins) {} }")
    project.walker(members)
    assert [(each.kind, each.subject) for each in found(project)] == [(kind, "Assets/Walker.cs:3")] * bool(
        kind
    )


def test_calls_are_followed_through_bases_parts_and_other_scripts_of_the_scene(project):
    project.save("Walker.cs", "namespace Game { partial class Walker : Bots.Base {} }")
    project.save("More.cs", "partial class Walker {\n public void Fall() { base.Die(); } }")
    project.save("Base.cs", "class Base : Agent {\n\n protected void Die() { EndEpisode(); } }")
    project.save("Pit.cs", "class Pit : MonoBehaviour { Walker bot; void Update() { bot.Fall(); } }")
    project.save("Main.unity", agent(size=0), script(40, 10, m_Enabled=0, m_Script=reference("Pit.cs")))
    assert kinds(project) == []
    project.save("Main.unity", agent(size=0), script(40, 10, m_Enabled=1, m_Script=reference("Pit.cs")))
    [finding] = found(project)
    assert finding.problem.startswith("Pit.Update() calls EndEpisode (Assets/Base.cs:3)")


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("s.AddObservation(transform.localPosition); s.AddObservation(body.velocity.x / 5);", 4),
        ("var to = goal.position - transform.position; s.AddObservation(to.normalized);", 3),
        ("base.CollectObservations(s); s.AddObservation(body.velocity); s.AddObservation(a > b);", 3),
        ("s.AddObservation(goal.rotation); s.AddObservation(Near() ? 1 : 0); s.AddObservation(Near());", 6),
        ("", 0),
        ("foreach (var each in all) s.AddObservation(1f);", None),
        ("if (!goal) return; s.AddObservation(goal.position);", None),
        ("s.AddObservation(goal.position); AddMore(s);", None),
        ("s.AddObservation(goal.position); s.AddObservation(unknown);", None),
        ("s.AddObservation(goal.position); s.AddOneHotObservation(kind, 4);", None),
    ],
)
def test_observations_are_counted_only_where_that_is_certain(project, body, count):
    members = "Rigidbody2D body; public Transform goal; bool Near() => true;"
    project.walker(members, f"public override void CollectObservations(VectorSensor s) {{ {body} }}")
    expected = f"Space Size is 1 in Assets/Main.unity, but CollectObservations adds {count}."
    assert [each.problem for each in found(project)] == [expected] * (count is not None)


def test_files_as_windows_saves_them_give_the_same(project):
    project.set_background(0)
    project.save("Main.unity", agent(kind=2))
    project.walker("// Größe\nvoid Update() { EndEpisode(); }")
    clean = found(project)
    assert len(clean) == 4
    for path, content in project.files().items():
        lines = b"\r\n".join([*content.splitlines(), b""])
        path.write_bytes(b"\xef\xbb\xbf" + lines.replace("ö".encode(), b"\xf6"))
    assert found(project) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (POINTER, "Git LFS pointer"),
        (b"\0\0\0\x16binary", "Force Text"),
        (f"%YAML\n{agent()}<<<<<<< HEAD\n".encode(), "merge unfinished"),
        (f"%YAML\n{agent(size='many')}".encode(), "unreadable field"),
    ],
    ids=["pointer", "binary", "merge", "field"],
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_read(project, content, cause):
    project.save("Other.unity").write_bytes(content)
    diagnosis = dojo.doctor(project=project.path)
    assert diagnosis.findings == {"Walker": []}
    assert any("Other.unity" in line and cause in line for line in diagnosis.text.splitlines())


def test_the_project_is_found_from_within_and_from_above(project, tmp_path):
    (tmp_path / "Assets").mkdir()  # a repository's pictures
    (project.assets / "Pack/Assets").mkdir(parents=True)
    for path in project.assets, project.assets / "Pack", tmp_path:
        assert list(dojo.doctor(project=path).findings) == ["Walker"]
    UnityProject(tmp_path / "Second")
    for path, cause in (
        (tmp_path, "several"),
        *((name, "no folder") for name in (tmp_path / "x", "~no such user", "x" * 300)),
        (Path(__file__).parent, "no Assets"),
    ):
        with pytest.raises(dojo.DojoError, match=cause):
            dojo.doctor(project=path)
    with pytest.raises(dojo.DojoError, match="--seconds needs a scene that is played"):
        dojo.doctor(project=project.path, seconds=30)
    for keywords in {"sim": "maze"}, {"write": "a.yaml"}, {"behavior": "Runner"}:
        with pytest.raises(dojo.DojoError):
            dojo.doctor(project=project.path, **keywords)
