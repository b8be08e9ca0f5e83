"""Headless players for `--env`, built around Unity's own, unmodified ML-Agents assembly."""

import json
import shlex
import shutil
import subprocess
from itertools import chain
from pathlib import Path

from dojo_bridge.envs.options import SceneOptions
from tests.ports import free_port
from tests.unity import dotnet, engine_model
from tests.unity.packages import ML_AGENTS_2, ML_AGENTS_4

SOURCES = Path(__file__).parent / "player"
CORE = "UnityEngine.CoreModule"
# Unity's assemblies show their internals to assemblies of these names.
IMPORTER, HOST = "Unity.InferenceEngine.EditorTests", "Unity.ML-Agents.Editor.Tests"
HOST_SOURCES = "Engine Host FinalizerStopper ModelTrials PolicyRecorder SceneLoader SharedRandom"
# By behavior: observations, action spec and decision period. ProbeAgents.cs and TeamAgents.cs have the rules.
PROBES = {
    "Line": (2, {"m_NumContinuousActions": "1", "BranchSizes": ""}, 5),
    "Choice": (4, {"m_NumContinuousActions": "0", "BranchSizes": "04000000"}, 1),
    "Lamp": (0, {"m_NumContinuousActions": "0", "BranchSizes": "03000000"}, 1),
    "Timed": (17, {"m_NumContinuousActions": "2", "BranchSizes": ""}, 1),  # of python/benchmarks
    "Relay": (2, {"m_NumContinuousActions": "0", "BranchSizes": "02000000"}, 2),
}


def probe_player(*behaviors, agents=8, model=None, package=ML_AGENTS_4):
    """A player with that many agents of each behavior, "Line" or "Choice"."""
    objects = [probe(behavior, index) for index in range(agents) for behavior in behaviors]
    return _probes(objects, package, model)


def lamp_player(agents, stacks=1, model=None, png=False, package=ML_AGENTS_4):
    """Agents with an image, uncompressed or as a camera sends it. `model` is for their Model slots."""
    objects = [probe("Lamp", index) for index in range(agents)]
    for index, agent in enumerate(objects):
        fields = {"Stacks": str(stacks), "Png": str(int(png))}
        agent["components"].append({"id": f"sensor/{index}", "class": "LampSensor", "fields": fields})
    return _probes(objects, package, model)


def _probes(objects, package, model):
    slot = {"m_Model": {"guid": "model"}}
    if package is not ML_AGENTS_2:  # which always samples
        slot["m_DeterministicInference"] = "1"
    for agent in objects if model else ():
        agent["components"][0]["fields"] |= slot
    scripts = compile_scripts("Probes", [SOURCES / "ProbeAgents.cs"], package)
    return build_player(objects, scripts, model and {"model": model}, package)


def team_player(rooms=4, package=ML_AGENTS_4):
    """In each room, a `SimpleMultiAgentGroup` of two for each of two teams."""
    objects = [probe("Relay", index, team=index // 2 % 2) for index in range(4 * rooms)]
    for index, agent in enumerate(objects):
        agent["components"][1]["fields"] = {"Number": str(index)}
    scripts = compile_scripts("Teams", [SOURCES / "TeamAgents.cs"], package)
    return build_player(objects, scripts, package=package)


def open_player(player, logs, *arguments):
    """The bridge's environment for a player."""
    options = SceneOptions(seed=0, env_path=str(player), env_args=list(arguments), base_port=free_port())
    return options.open(logs)


def play_models(player, *arguments):
    """Presses Play with no trainer, and returns what PolicyRecorder.cs noted of each agent."""
    result = subprocess.run([player, "--models", *arguments], capture_output=True, text=True, timeout=500)
    assert result.returncode == 0, result.stderr
    assert "WARNING" not in result.stderr
    assert "ERROR" not in result.stderr
    agents = json.loads(result.stdout)
    assert [check for agent in agents for check in agent["failedChecks"]] == []
    return agents


def complaints(folder):
    """The warnings and errors in the logs that players wrote under a folder, such as a run's results."""
    logs = list(Path(folder).rglob("Player-*.log"))
    assert logs, f"No player wrote a log under {folder}."
    lines = [line for log in logs for line in log.read_text().splitlines()]
    return [line for line in lines if line.startswith(("WARNING", "ERROR"))]


def compile_scripts(name, sources, package=ML_AGENTS_4):
    """Compiles scripts against Unity's real assemblies, and returns the library."""
    references = package.references()

    def build(folder):
        dotnet.compile_as_unity(folder / f"{name}.dll", sources, references, package.symbol)

    return dotnet.cached(name, [*sources, *references], build) / f"{name}.dll"


def build_player(objects, scripts, models=None, package=ML_AGENTS_4):
    """Returns an executable that plays these objects, given in the form that SceneLoader.cs reads.

    `models` gives ONNX files by GUID. A Model slot that names none of them is left empty.
    """
    converted = {guid: str(importable(path, package)) for guid, path in (models or {}).items()}
    scene = json.dumps({"scripts": str(scripts), "objects": objects, "models": converted})
    settings = [f"{name}={value}" for name, value in dotnet.ENVIRONMENT.items()]
    start = shlex.join(["env", *settings, *dotnet.command(host(package))])
    launcher = f'#!/bin/sh\nexec {start} --scene "$(dirname "$0")/scene.json" "$@"\n'

    def build(folder):
        (folder / "scene.json").write_text(scene)
        (folder / "player.x86_64").write_text(launcher)
        (folder / "player.x86_64").chmod(0o755)

    return dotnet.cached("player", [scene, launcher], build) / "player.x86_64"


def host(package):
    assemblies = package.at_run_time()
    core = sorted(SOURCES.glob(f"stand_ins/{CORE}.*"))
    # Each stand-in is named after the assembly that it replaces.
    stand_ins = {CORE: core} | {
        path.stem: [path] for path in sorted(SOURCES.glob("stand_ins/*.cs")) if path not in core
    }
    importer = SOURCES / ("BarracudaImporter.cs" if package is ML_AGENTS_2 else "ModelImporter.cs")
    program = [SOURCES / f"{name}.cs" for name in HOST_SOURCES.split()]

    def build(folder):
        for name, sources in stand_ins.items():
            dotnet.compile_for_dotnet(folder / f"{name}.dll", sources, [*folder.glob(f"{CORE}.dll")])
        for assembly in assemblies:
            shutil.copy(assembly, folder)
        dotnet.compile_for_dotnet(folder / f"{IMPORTER}.dll", [importer], [*folder.glob("*.dll")])
        dotnet.compile_for_dotnet(
            folder / f"{HOST}.dll", program, [*folder.glob("*.dll")], True, package.symbol
        )

    inputs = [*assemblies, *chain(*stand_ins.values()), importer, *program]
    return dotnet.cached("host", inputs, build) / f"{HOST}.dll"


def importable(path, package):
    """An ONNX file in the form that the package's ModelImporter reads."""
    if package is ML_AGENTS_2:
        return path

    def build(folder):
        engine_model.write_engine_model(path.read_bytes(), folder / "model.json")

    return dotnet.cached("model", [path, Path(engine_model.__file__)], build) / "model.json"


def probe(behavior, index, team=0):
    observations, actions, period = PROBES[behavior]
    brain = {
        "VectorObservationSize": str(observations),
        "m_ActionSpec": actions,
        "hasUpgradedBrainParametersWithActionSpec": "1",
    }
    components = {
        "Unity.MLAgents.Policies.BehaviorParameters": {
            "m_BehaviorName": behavior,
            "m_BrainParameters": brain,
            "TeamId": str(team),
        },
        f"{behavior}Agent": {"MaxStep": "200"},
        "Unity.MLAgents.DecisionRequester": {"DecisionPeriod": str(period)},
    }
    return {
        "name": behavior,
        "components": [
            {"id": f"{behavior}/{index}/{name}", "class": name, "fields": fields}
            for name, fields in components.items()
        ],
    }
