"""A Unity project's folder, and the assets in it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dojo_bridge.model_check.csharp import Scripts
from dojo_bridge.model_check.package import package_folders
from dojo_trainers.core.errors import DojoError

_META_HEAD_BYTES = 256  # a project has thousands, and that of a mesh is long
_MESHES = (".fbx", ".obj", ".blend", ".dae", ".glb", ".gltf")
_MODELS = (".onnx", ".nn", ".sentis")
_WANTED = (".unity", ".prefab", ".cs", ".rendertexture", *_MODELS, *_MESHES)


class Project:
    """The assets under one folder, found by their GUID."""

    def __init__(self, assets: Path, deep: bool = True) -> None:
        self.assets, self._deep = assets, deep

    @classmethod
    def at(cls, path: str | Path) -> "Project":
        """For `--project`: a project's folder, one within its Assets, or a repository that holds one."""
        folder = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111  pathlib's raise on odd names
        if not os.path.isdir(folder):  # noqa: PTH112
            raise DojoError(f"--project must name a Unity project's folder, and {path} is no folder.")
        near = [each for each in (folder / "Assets", _assets_above(folder)) if each and each.is_dir()]
        below = (
            each.with_name("Assets")
            for depth in ("*", "*/*")
            for each in folder.glob(f"{depth}/ProjectSettings")
        )
        # Other folders are named Assets too, and on Windows so is a repository's "assets".
        found = [*filter(_has_settings, near)][:1] or sorted(filter(Path.is_dir, below)) or near[:1]
        if len(found) > 1:
            names = ", ".join(str(each.parent) for each in found)
            raise DojoError(f"{path} holds several Unity projects. Choose one: {names}")
        if not found:
            raise DojoError(f"{path} is no Unity project: it has no Assets folder.")
        return cls(found[0])

    @classmethod
    def around(cls, file: Path) -> "Project":
        """That of a file. One that lies in no project knows only the files beside it."""
        folder = file.resolve().parent
        return cls(assets) if (assets := _assets_above(folder)) else cls(folder, deep=False)

    @cached_property
    def files(self) -> list[Path]:
        """Those of the kinds that matter to agents."""
        return sorted(self._walk(self.assets, _WANTED), key=str)

    @cached_property
    def scripts(self) -> Scripts:
        """Those that run at Play, and so not those in a folder named Editor."""
        sources = (path for path in self.files if path.suffix == ".cs")
        return Scripts(path for path in sources if "Editor" not in path.relative_to(self.assets).parts)

    def asset(self, guid: str) -> Path | None:
        return self._paths.get(guid)

    def model(self, guid: str) -> Path | None:
        """A package may bring it. They hold many files, and are searched only for one that Assets lacks."""
        return (self.asset(guid) or self._models_of_packages.get(guid)) if guid else None

    def guid(self, path: Path) -> str:
        """Empty if Unity has not seen the file yet."""
        with suppress(OSError), open(f"{path}.meta", "rb", buffering=0) as meta:  # noqa: PTH123
            if found := re.search(rb"[\r\n]guid: (\w+)", meta.read(_META_HEAD_BYTES)):
                return found[1].decode()
        return ""

    def name(self, path: Path) -> str:
        """As Unity's Project window has it."""
        root = self.assets.parent
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return {guid: path for path in self.files if (guid := self.guid(path))}

    @cached_property
    def _models_of_packages(self) -> dict[str, Path]:
        folders = package_folders(self.assets.parent)
        return {self.guid(path): path for folder in folders for path in self._walk(folder, _MODELS)}

    def _walk(self, top: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
        for folder, below, names in os.walk(top):
            below[:] = filter(_is_imported, below) if self._deep else []
            wanted = (name for name in names if name.lower().endswith(suffixes) and _is_imported(name))
            yield from (Path(folder, name) for name in wanted)


def _is_imported(name: str) -> bool:
    """Nor are the copies of scenes wanted that Unity 6 makes after a crash."""
    return not (name.startswith(".") or name.endswith("~") or name == "_Recovery")


def _assets_above(folder: Path) -> Path | None:
    """One with ProjectSettings beside it comes first, as an asset pack may have a folder of that name too."""
    found = [each for each in (folder, *folder.parents) if each.name == "Assets"]
    return max(found, key=_has_settings, default=None)


def _has_settings(assets: Path) -> bool:
    return assets.with_name("ProjectSettings").is_dir()
