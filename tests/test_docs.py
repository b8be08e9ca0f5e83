import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
import yaml

from docs import generate
from dojo_trainers.config.run_config import read_config
from mlagents_dojo.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))
FRONT_PAGES = sorted(ROOT.glob("*.md"))


def leaves(values, path=()):
    for key, value in values.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def test_the_generated_reference_is_that_of_todays_code():
    stale = [path.name for path, text in generate.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run python docs/generate.py"


@pytest.mark.plugin
@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_the_reference_has_every_stock_key_and_the_defaults_are_stocks(trainer):
    from mlagents.plugins.trainer_type import register_trainer_plugins
    from mlagents.trainers.settings import RunOptions

    register_trainer_plugins()
    sections = {"self_play": {}, "behavioral_cloning": {"demo_path": "x"}, "network_settings": {"memory": {}}}
    signals = {"extrinsic": {}, "curiosity": {}, "rnd": {}, "gail": {"demo_path": "x"}}
    config = {"behaviors": {"A": {"trainer_type": trainer, "reward_signals": signals, **sections}}}
    ours = dict(leaves(read_config(config).parsed["A"].model_dump()))
    stock = RunOptions.from_dict(config).as_dict()
    reference = (ROOT / "docs/reference/settings.md").read_text("utf-8")
    assert {path[-1] for path, _ in leaves(stock)} - set(re.findall(r"\w+", reference)) == set()
    differing = {
        path[-1] for path, value in leaves(stock["behaviors"]["A"]) if ours.get(path) not in (None, value)
    }
    assert differing - {"trainer_type"} == ({"save_replay_buffer"} if trainer == "sac" else set())


@pytest.mark.parametrize("page", [*FRONT_PAGES, *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"(?:\]\(|src=\")([^)#\"]+)", page.read_text("utf-8"))
    assert [link for link in links if "://" not in link and not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", [*FRONT_PAGES, *PAGES], ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (name or page.name)).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings], name


def test_the_readme_and_the_contributors_guide_list_every_page():
    listed = "".join(page.read_text("utf-8") for page in FRONT_PAGES)
    assert [page.name for page in PAGES if page.relative_to(ROOT).as_posix() not in listed] == []


def test_the_users_manual_is_short():
    pages = [ROOT / "README.md", *(page for page in PAGES if page.parent.name != "contributing")]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) < 25_000


def test_every_config_in_the_manual_is_valid():
    texts = [page.read_text("utf-8") for page in PAGES if page.name != "settings.md"]
    blocks = [yaml.safe_load(each) for text in texts for each in re.findall(r"```yaml\n(.*?)```", text, re.S)]
    configs = [block for block in blocks if block.keys() & {"behaviors", "environment_parameters"}]
    assert len(configs) > 4
    for config in configs:
        read_config(config)


def command_blocks():
    """For each block of code in the docs, the words of its commands."""
    for page in ROOT / "README.md", *PAGES:
        for block in page.read_text("utf-8").replace("\\\n", "").split("```")[1::2]:
            lines = re.findall(r"^ *(?:\.venv/bin/)?(mlagents-(?:dojo|learn) .*)", block, re.MULTILINE)
            yield [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]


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
