"""Keeps the import paths of release 0.1.0 working, with a warning that names the new one."""

import pkgutil
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_B, _T = "dojo_bridge.", "dojo_trainers."
# `module` or `module:name`. A name that is not listed has moved with its module.
MOVED = {
    _B + "direct": _B + "training",
    **{_B + f"direct.{name}": _B + f"training.{name}" for name in ("behavior", "driver", "progress")},
    _B + "direct.training": _B + "training.train",
    **{
        _B + f"judging.{name}": _B + f"model_check.{name}"
        for name in (
            "description",
            "fit",
            "graph",
            "inspector",
            "model",
            "setups",
            "unity_agents",
            "unity_files",
        )
    },
    **{_B + f"judging.{name}": _B + f"evaluation.{name}" for name in ("live", "score", "sim", "watchers")},
    _B + "judging.evaluation": _B + "evaluation.evaluate",
    _B + "judging.graph:opset_of": _T + "export.importer:opset_of",
    _B + "judging.players": _B + "evaluation.policies",
    **{
        _B + f"judging.players:{kind}Player": _B + f"evaluation.policies:{kind}Policy"
        for kind in ("", "Model", "Random", "Scripted")
    },
    _B + "judging.referee": _B + "evaluation.scorer",
    _B + "judging.referee:Referee": _B + "evaluation.scorer:EpisodeScorer",
    **{
        _B + f"sweep.cluster:{name}": _B + f"cluster.connection:{name}"
        for name in ("LOOPBACK", "environment_with")
    },
    _B + "sweep.cluster:OBJECT_STORE_BYTES": _B + "cluster.head:OBJECT_STORE_BYTES",
    _B + "sweep.ports": _B + "envs.ports",
    _B + "judging.verdict": _B + "evaluation.result",
    _B + "judging.verdict:Verdict": _B + "evaluation.result:EvaluationResult",
    _B + "judging.watchers:MazePath": _B + "evaluation.watchers:PathWatcher",
    _B + "player:main": _B + "player.command:main",
    **{_B + f"report.{name}": _B + f"report.games.{name}" for name in ("maze", "race")},
    _B + "report.policy": _B + "report.probe",
    _B + "report.policy:Policy": _B + "report.probe:ModelProbe",
    _B + "report.runs:Run": _B + "report.runs:StoredRun",
    _B + "scene": _B + "envs.interface",
    _B + "scene:Brain": _B + "envs.interface:Controller",
    _B + "scene:Scene": _B + "envs.interface:Environment",
    _B + "scenes": _B + "envs",
    _B + "scenes:open_scene": _B + "envs:open_environment",
    **{
        _B + f"scenes.{name}": _B + f"envs.{name}" for name in ("addresses", "decoder", "launcher", "signals")
    },
    _B + "scenes.answering": _B + "envs.dispatch",
    _B + "scenes.answering:Answering": _B + "envs.dispatch:RequestBatcher",
    _B + "scenes.in_process": _B + "envs.local",
    _B + "scenes.in_process:InProcessScene": _B + "envs.local:LocalEnvironment",
    _B + "scenes.keeper": _B + "envs.watchdog",
    _B + "scenes.link": _B + "envs.connection",
    _B + "scenes.link:Link": _B + "envs.connection:PlayerConnection",
    _B + "scenes.orders": _B + "envs.pending",
    _B + "scenes.orders:Orders": _B + "envs.pending:PendingCommands",
    _B + "scenes.remote": _B + "envs.unity",
    _B + "scenes.remote:RemoteScene": _B + "envs.unity:UnityEnvironment",
    _B + "stage": _B + "player.local_games",
    _B + "stage:Stage": _B + "player.local_games:LocalGames",
    _B + "sweep.record:Evaluation": _B + "sweep.record:EvaluationSettings",
    _B + "sweep.record:Scene": _B + "sweep.record:SceneSettings",
    _B + "ticks": _B + "wire.ticks",
    _B + "wire.client": _B + "player.client",
    _B + "wire.messages:Introduction": _T + "protocol.protos:InitializationOutput",
    **{_B + f"wire.{name}": _T + f"protocol.{name}" for name in ("png", "protobuf")},
    _B + "wire.side_channels:write_parameter": _B + "envs.pending:write_parameter",
    _B + "wire.specs:describe_brain": _B + "wire.specs:describe_behavior",
    _B + "yaml_file": _T + "config.yaml_file",
    _T + "networks.actor:Blueprint": _T + "networks.actor:ActorConfig",
    _T + "networks.heads:Policy": _T + "networks.heads:ActionDistribution",
    _T + "networks.perception": _T + "networks.preprocessor",
    _T + "networks.perception:Perception": _T + "networks.preprocessor:Preprocessor",
    _T + "networks.senses": _T + "networks.observation_encoder",
    _T + "networks.senses:Senses": _T + "networks.observation_encoder:ObservationEncoder",
    _T + "plugin.policy:Luggage": _T + "plugin.policy:ActionExtras",
    _T + "run.acting:perceive": _T + "run.acting:preprocess",
    _T + "run.folder:Folder": _T + "run.folder:BehaviorFolder",
    _T + "run.judge": _T + "run.best_model",
    _T + "run.judge:Judge": _T + "run.best_model:BestModelTracker",
    _T + "run.ledger": _T + "run.logger",
    _T + "run.ledger:Ledger": _T + "run.logger:Logger",
    _T + "run.roster": _T + "run.slots",
    _T + "run.roster:Roster": _T + "run.slots:AgentSlots",
    _T + "run.settings": _T + "config.behavior",
    _T + "storage.sampler:Sampler": _T + "storage.sampler:ReplaySampler",
}
_OLD_MODULES = {old.partition(":")[0] for old in MOVED}


def _find_moved(module: str, name: str) -> Any:
    """The `__getattr__` of an old module."""
    new = MOVED.get(f"{module}:{name}")
    if new is None and module in MOVED and not name.startswith("__") and f"{module}.{name}" not in MOVED:
        new = f"{MOVED[module]}:{name}" if hasattr(import_module(MOVED[module]), name) else None
    if new is None:
        raise AttributeError(f"module '{module}' has no attribute '{name}'")
    warnings.warn(f"{module}.{name} is now {new.replace(':', '.')}", DeprecationWarning, stacklevel=2)
    return pkgutil.resolve_name(new)


class _OldPaths(MetaPathFinder, Loader):
    """Makes a module that has moved, and loads one that has lost a name, with that `__getattr__`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        if name in MOVED:
            return ModuleSpec(name, self, is_package=True)
        spec = PathFinder.find_spec(name, path)
        assert spec is not None
        spec.loader_state, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec is not None
        vars(module)["__getattr__"] = partial(_find_moved, spec.name)
        if (loader := spec.loader_state) is not None:
            module.__loader__ = spec.loader = loader
            loader.exec_module(module)


def keep_old_paths() -> None:
    sys.meta_path.insert(0, _OldPaths())
