"""Compiles and runs C# with the .NET SDK's compiler alone, and keeps what it has built."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
CACHE = REPOSITORY / ".unity_cache"
RUNTIME_CONFIG = {
    "runtimeOptions": {
        "tfm": "net8.0",
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
        "configProperties": {"System.Globalization.Invariant": True},
    }
}
ENVIRONMENT = {"DOTNET_LTTNG": "0", "DOTNET_EnableDiagnostics": "0", "DOTNET_TieredPGO": "0"}


class CompileError(Exception):
    pass


def sdk_root():
    on_path = shutil.which("dotnet")
    root = os.environ.get("DOTNET_ROOT") or (on_path and Path(on_path).resolve().parent)
    if not root or not any(Path(root).glob("sdk/8.*")):
        pytest.skip("Install the .NET 8 SDK, and put dotnet on PATH or set DOTNET_ROOT.")
    return Path(root)


def command(program):
    return [str(sdk_root() / "dotnet"), str(program)]


def run(program, *arguments):
    return subprocess.run(
        [*command(program), *map(str, arguments)],
        env=os.environ | ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=300,
    )


def compile_as_unity(output, sources, references=(), symbol="NONE"):
    """C# 9 on .NET Standard 2.1. CS0649 is off because Unity, not code, assigns serialized fields."""
    standard = _reference_pack("NETStandard.Library.Ref/2.1.*/ref/netstandard2.1")
    options = ("-target:library", "-langversion:9", "-nowarn:649", f"-define:{symbol}")
    _compile(output, sources, [*standard, *references], *options)


def compile_for_dotnet(output, sources, references=(), program=False, symbol="NONE"):
    runtime = _reference_pack("Microsoft.NETCore.App.Ref/8.*/ref/net8.0")
    target = "-target:exe" if program else "-target:library"
    # CS9113 is an unread parameter, of which the stand-ins have many.
    _compile(output, sources, [*runtime, *references], target, "-unsafe", "-nowarn:9113", f"-define:{symbol}")
    if program:
        output.with_suffix(".runtimeconfig.json").write_text(json.dumps(RUNTIME_CONFIG))


def cached(name, inputs, build):
    """The folder that `build` fills, made anew only when an input, a file or a string, has changed."""
    digest = hashlib.sha256()
    for item in (Path(__file__), str(sdk_root()), *inputs):
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            build(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise a parallel test got there first
                    raise
    return folder


def _reference_pack(pattern):
    return sorted(max((sdk_root() / "packs").glob(pattern)).glob("*.dll"))


def _compile(output, sources, references, *options):
    compiler = max(sdk_root().glob("sdk/8.*/Roslyn/bincore/csc.dll"))
    options = ("-nologo", "-noconfig", "-nostdlib", "-warnaserror", "-optimize", f"-out:{output}", *options)
    result = run(compiler, *options, *(f"-reference:{path}" for path in references), *sources)
    if result.returncode:
        raise CompileError(result.stdout + result.stderr)
