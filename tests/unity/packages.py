"""The releases of ML-Agents whose own assemblies the tests run."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Package:
    version: str
    variable: str  # of the environment, which lists the folders of its assemblies
    engine: str  # the assembly that runs models
    others: tuple  # the assemblies that these two need at run time
    symbol: str  # for `#if` in the player's C#

    def assembly(self, name):
        for folder in filter(None, os.environ.get(self.variable, "").split(os.pathsep)):
            for path in Path(folder).rglob(f"{name}.dll"):
                return path
        pytest.skip(
            f"Set {self.variable} to the Managed folder of a player built with ML-Agents {self.version}: "
            f"no {name}.dll."
        )

    def references(self):
        """What scripts are compiled against."""
        engine = self.assembly("UnityEngine.CoreModule").parent.glob("UnityEngine*.dll")
        return [*sorted(engine), self.assembly("Unity.ML-Agents"), self.assembly(self.engine)]

    def at_run_time(self):
        names = ("Unity.ML-Agents", "Unity.ML-Agents.CommunicatorObjects", "Unity.Mathematics", self.engine)
        return [self.assembly(name) for name in (*names, *self.others)]


ML_AGENTS_4 = Package(
    "4.0.0",
    "UNITY_MANAGED",
    "Unity.InferenceEngine",
    ("Google.Protobuf_Packed", "System.IO.Abstractions"),
    "INFERENCE_ENGINE",
)
ML_AGENTS_2 = Package(
    "2.0.1",
    "UNITY_2_MANAGED",
    "Unity.Barracuda",
    ("Unity.Barracuda.ONNX", "Google.Protobuf", "System.IO.Abstractions"),
    "BARRACUDA",
)
PACKAGES = (ML_AGENTS_4, ML_AGENTS_2)
each_package = pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.version)
