"""YAML as people save it, and files that are no config."""

import pytest

from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", newline=None):
        (tmp_path / "config.yaml").write_text(text, encoding, newline=newline)
        return read_yaml(tmp_path / "config.yaml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_as_a_clean_one(read, encoding):
    assert read("a:\n  steps: 1e4\n  rate: 3e-4\n", encoding, "\r\n") == {
        "a": {"steps": 10_000, "rate": 0.0003}
    }


def test_an_anchor_may_override_a_merged_key_and_be_merged_further_up(read):
    text = """
    a:
      small: &small {hidden_units: 16, num_layers: 1}
      wide: &wide {<<: *small, hidden_units: 64}
    b: {<<: *wide, num_layers: 3}
    """
    content = read(text)
    assert content["a"]["wide"] == {"hidden_units": 64, "num_layers": 1}
    assert content["b"] == {"hidden_units": 64, "num_layers": 3}


def test_a_date_is_text(read):
    assert read("run_id: 2026-01-05") == {"run_id": "2026-01-05"}


def chain(link, length):
    """Anchors of which each uses the one before it, as `link` says."""
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {link.replace('LAST', f'*a{n}')}\n" for n in range(length)
    )


REFUSED = {
    "twice": ("a: 1\na: 2", "'a' is given twice.*line 2"),
    "cut off": ("a: [", "line 1"),
    "empty": ("", "holds no settings"),
    "a list": ("- a", "holds no settings"),
    "deep": ("a: " + "[" * 600 + "]" * 600, "nested more than 50 deep"),
    "deep by aliases": (chain("[LAST]", 600), "nested more than 50 deep"),
    "holds itself": ("a: &a [*a]", "nested more than 50 deep"),
    "aliases multiply": (chain("[" + "LAST, " * 9 + "]", 12), "over 200,000 values"),
    "merges multiply": (chain("{<<: [" + "LAST, " * 9 + "]}", 12), "over 200,000 values"),
    "no date": ("run_id: 2026-13-45", "'2026-13-45' is no valid timestamp. Put it in quotes"),
    "no number": ("a: !!int many", "'many' is no valid int"),
    "a tagged list": ("a: !!bool {=: maybe}", "is no valid bool"),
    "code": ("a: !!python/name:os.system", "could not determine a constructor"),
    "large": ("#" * 1_000_001, "too large"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_is_no_config_is_refused(read, case):
    text, words = REFUSED[case]
    with pytest.raises(DojoError, match=words):
        read(text)


@pytest.mark.parametrize(
    "text", ["a:\n\xa0\xa0b: 1", "a: 1\nb:\xa02", "a: 1\nb: 2\xa0", "a:\n  -\xa01", "a: 1\n\xa0\nb: 2"]
)
def test_a_no_break_space_is_named_with_its_line(read, text):
    with pytest.raises(DojoError, match=r"no-break space \(U\+00A0\) in line 2"):
        read(text)


def test_an_odd_space_may_stand_in_a_name_a_quotation_or_a_comment(read):
    assert read("迷路\u3000二: 'a:\xa0b'  # note\xa0: x") == {"迷路\u3000二": "a:\xa0b"}


def test_a_file_saved_as_ansi_is_named_with_its_line(read):
    with pytest.raises(DojoError, match=r"not UTF-8 in line 2.*ANSI"):
        read("a: 1\n# Größe\nb: 2", "cp1252")
