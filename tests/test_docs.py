import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from docs import generate
from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.config.auto import AUTO, AUTO_LAYERS, TUNING_KEYS
from dojo_trainers.config.behavior import section_model
from mlagents_dojo.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def table_cells(page, trainer):
    """Each name in backticks in a first column, with its cell in the trainer's column."""
    cells = {}
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for column in (place for place, names in enumerate(header) if f"`{trainer}`" in names.split(", ")):
            for row in rows:
                cells |= dict.fromkeys(re.findall(r"`(\w+)`", row[0]), row[column])
    return cells


def defaults_of(trainer):
    defaults = {key: field.default for key, field in section_model(trainer).model_fields.items()}
    if trainer != AUTO:
        return defaults
    return {key: value for key, value in defaults.items() if key not in TUNING_KEYS} | AUTO_LAYERS


def test_the_generated_reference_is_that_of_todays_code():
    stale = [path.name for path, text in generate.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run python docs/generate.py"


@pytest.mark.plugin
@pytest.mark.parametrize("trainer", LEARNERS)
def test_the_switching_table_has_every_stock_key_and_is_right_about_hyperparameters(trainer):
    import attr
    from mlagents.trainers import settings as stock
    from mlagents.trainers.ppo.optimizer_torch import PPOSettings
    from mlagents.trainers.sac.optimizer_torch import SACSettings

    cells = table_cells("start/switching.md", trainer)
    classes = (
        stock.RunOptions,
        stock.TrainerSettings,
        stock.NetworkSettings,
        stock.NetworkSettings.MemorySettings,
    )
    keys = {key for settings in classes for key in attr.fields_dict(settings)}
    assert keys | {signal.value for signal in stock.RewardSignalType} <= cells.keys()
    for key in attr.fields_dict(PPOSettings) | attr.fields_dict(SACSettings):
        assert cells[key] == ("yes" if key in defaults_of(trainer) else "logged"), key


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"(?:\]\(|src=\")([^)#\"]+)", page.read_text("utf-8"))
    assert [link for link in links if "://" not in link and not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (name or page.name)).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings], name


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES if page.relative_to(ROOT).as_posix() not in readme] == []


def command_blocks():
    """For each block of code in the docs, the words of its commands."""
    for page in ROOT / "README.md", *PAGES:
        for block in page.read_text("utf-8").replace("\\\n", "").split("```")[1::2]:
            lines = re.findall(r"^ *(?:\.venv/bin/)?(mlagents-(?:dojo|learn) .*)", block, re.MULTILINE)
            yield [shlex.split(line, comments=True) for line in lines]


def test_every_command_has_flags_and_configs_that_exist(monkeypatch):
    commands = [words for block in command_blocks() for words in block]
    assert len(commands) > 30
    for program, *words in commands:
        assert [word for word in words if word.startswith("config/") and not (ROOT / word).is_file()] == []
        if program == "mlagents-dojo":
            monkeypatch.setattr(f"mlagents_dojo.commands.{words[0]}.run", lambda arguments: 0)
            assert main(words) == 0, words


def test_no_two_examples_claim_one_run_id():
    claims = Counter(["maze"])  # by `make train`
    for block in command_blocks():
        lines = [" ".join(words) for words in block if words[0] == "mlagents-learn" or words[1] == "train"]
        ids = [
            re.search(r"--run-id[= ](\S+)", line) for line in lines if not re.search("--force|--resume", line)
        ]
        assert all(ids), lines
        claims.update({found[1] for found in ids})  # within a block they are alternatives
    assert [name for name, count in claims.items() if count > 1] == []
