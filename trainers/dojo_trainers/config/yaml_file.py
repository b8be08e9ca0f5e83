"""Reading YAML as people write it, and writing it so that it reads back the same."""

import logging
import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.lfs import refuse_lfs_pointer

logger = logging.getLogger(__name__)

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000  # with every alias written out

# Web pages and word processors put these in the place of a space. Between two letters, one is part of a name.
_ODD_SPACES = "[\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000]"
_ODD_SPACE = re.compile(rf"(?<!\w){_ODD_SPACES}|{_ODD_SPACES}(?!\w)")
_COMMENT_OR_QUOTE = re.compile(r"""#.*|"[^"]*"|'[^']*'""")


class _Loader(yaml.SafeLoader):
    """Reads `1e6` and `3e-4` as numbers, as YAML 1.2 does, and a date as the text that it is."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # PyYAML lets these through, as for 2026-13-45
            kind = node.tag.rpartition(":")[2]
            raise _fault(f"'{node.value!s:.40}' is no valid {kind}. Put it in quotes,", node) from None
        return node.value if node.tag.endswith(":timestamp") else value


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_EXPONENT = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
yaml.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+0123456789."), _Loader, _Dumper)


def yaml_text(content: dict[str, Any]) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False)


def read_yaml(path: Path, like_mlagents: bool = False) -> dict[str, Any]:
    """`like_mlagents` reads the system's encoding, and only warns of a key that is given twice."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DojoError(f"{path} is too large for a config: it has over {MAX_BYTES:,} bytes.")
        refuse_lfs_pointer(path)
        _check_characters(path, any_encoding=like_mlagents)
        with path.open("r" if like_mlagents else "rb") as file:
            loader = _Loader(file)
            root = loader.get_single_node()
        # Before the values are made, as merging with `<<` rewrites the nodes.
        for key in _repeated_keys(root) if root else ():
            if not like_mlagents:
                raise _fault(f"'{key.value}' is given twice", key)
            logger.warning("'%s' is given again in line %d, which wins.", key.value, key.start_mark.line + 1)
        content = loader.construct_document(root) if root else None
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise DojoError(f"{path} is nested more than {MAX_DEPTH} deep.") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise DojoError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise DojoError(f"{path} holds no settings.")
    return content


def read_value(key: str, text: str) -> Any:
    """What is typed after `key=` on the command line means what it would after `key:` in a config."""
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _mappings(root)
        return loader.construct_document(root)
    except (yaml.YAMLError, RecursionError):
        raise DojoError(f"The value of {key} is not valid YAML: {text:.80}") from None


def _check_characters(path: Path, any_encoding: bool) -> None:
    """Names the faults that an editor does not show."""
    content = path.read_bytes()
    try:
        text = yaml.reader.Reader(content).buffer
    except yaml.reader.ReaderError as error:
        if any_encoding or error.encoding != "utf-8":
            return
        line = content.count(b"\n", 0, error.position) + 1
        raise DojoError(
            f"{path} is not UTF-8 in line {line}. It was probably saved as ANSI: save it as UTF-8."
        ) from None
    for line, written in enumerate(text.splitlines(), 1):
        if found := _ODD_SPACE.search(_COMMENT_OR_QUOTE.sub("", written)):
            raise DojoError(
                f"{path} has an invisible {unicodedata.name(found[0]).lower()} (U+{ord(found[0]):04X}) in "
                f"line {line}, as text copied from a web page may. Replace each with a plain space."
            )


def _repeated_keys(root: yaml.Node) -> list[yaml.Node]:
    repeated = []
    for mapping in _mappings(root):
        seen = set()
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                repeated += [key] if key.value in seen else []
                seen.add(key.value)
    return sorted(repeated, key=lambda key: key.start_mark.index)


def _mappings(root: yaml.Node) -> set[yaml.MappingNode]:
    """Refuses aliases that multiply or contain themselves."""
    mappings, waiting, count = set(), [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            mappings.add(node)
            children = [part for pair in node.value for part in pair]
        if (count := count + len(children)) > MAX_VALUES:
            raise _fault(f"it holds over {MAX_VALUES:,} values once its aliases are written out,", root)
        waiting += [(child, depth + 1) for child in children]
    return mappings


def _fault(problem: str, node: yaml.Node) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
