import re
from pathlib import Path

import attr
import pytest
import yaml
from mlagents.trainers import settings as stock
from mlagents.trainers.ppo.optimizer_torch import PPOSettings
from mlagents.trainers.sac.optimizer_torch import SACSettings

from dojo_trainers.algorithms import LEARNERS

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def table_cells(page, trainer):
    """Each name in backticks in a first column, with its cell in the trainer's column."""
    cells = {}
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / "docs" / page).read_text(), re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if f"`{trainer}`" in header:
            for row in rows:
                cells |= dict.fromkeys(re.findall(r"`(\w+)`", row[0]), row[header.index(f"`{trainer}`")])
    return cells


@pytest.mark.parametrize("trainer", LEARNERS)
def test_the_settings_reference_has_every_key_with_its_default(trainer):
    cells = table_cells("settings.md", trainer)
    documented = {key: yaml.safe_load(cell.strip("`")) for key, cell in cells.items() if cell}
    assert documented == {
        key: field.default for key, field in LEARNERS[trainer].Settings.model_fields.items()
    }


@pytest.mark.parametrize("trainer", LEARNERS)
def test_the_switching_table_has_every_stock_key_and_is_right_about_hyperparameters(trainer):
    cells = table_cells("switching.md", trainer)
    classes = (
        stock.RunOptions,
        stock.TrainerSettings,
        stock.NetworkSettings,
        stock.NetworkSettings.MemorySettings,
    )
    keys = {key for settings in classes for key in attr.fields_dict(settings)}
    assert keys | {signal.value for signal in stock.RewardSignalType} <= cells.keys()
    for key in attr.fields_dict(PPOSettings) | attr.fields_dict(SACSettings):
        assert cells[key] == ("yes" if key in LEARNERS[trainer].Settings.model_fields else "logged"), key


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"(?:\]\(|src=\")([^)#\"]+)", page.read_text())
    assert [link for link in links if "://" not in link and not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page.relative_to(ROOT).as_posix() not in readme] == []
