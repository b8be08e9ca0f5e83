"""Training on a pretrained encoder, under both commands."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from dojo_bridge.judging import Model, play_sim
from dojo_trainers.networks.embedding import EMBEDDING_SIZE, ENCODER_FORMAT, EmbeddingEncoder
from dojo_trainers.selection.model_selection import FEWEST_STEPS_BETWEEN, STEPS_FOR_EACH_DECISION
from mlagents_dojo.cli import main
from tests.pretrain.games import EPISODE_DECISIONS, SPOT, Spot
from tests.runs.commands import DIRECT, LEARN, Project
from tests.training import quick_entry

DRIVERS = [pytest.param(LEARN, marks=pytest.mark.plugin), DIRECT]
STEPS, AGENTS = 1600, 16
EXPORT_ALLOWANCE = 100  # pictures on which exported models are traced and checked


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    path = tmp_path_factory.mktemp("pretrained") / "encoder.pt"
    flags = ["--labels=Truth", "--pictures=1200", "--epochs=8", "--threads=1"]
    assert main(["pretrain", str(path), "--sim", SPOT, *flags]) == 0
    return path


@pytest.fixture
def project(tmp_path, pretrained):
    shutil.copy(pretrained, tmp_path)
    with closing(Project(tmp_path)) as project:
        yield project


def config(trainer="fast_sac", steps=STEPS, **keys):
    frozen = {"pretrained_encoders": {"Eye": "encoder.pt"}, "hidden_sensors": ["Truth"]}
    return {"behaviors": {"Spot": quick_entry(trainer, gamma=0.5, max_steps=steps, **frozen, **keys)}}


def count_encoded_pictures():
    forward = EmbeddingEncoder.forward

    def counting(encoder, pictures):
        with Path("encoded").open("a") as tally:
            tally.write("." * len(pictures))
        return forward(encoder, pictures)

    EmbeddingEncoder.forward = counting


def assert_frozen(checkpoint, encoder_file):
    for name, weight in ENCODER_FORMAT.read(encoder_file)["weights"].items():
        assert checkpoint.tensors[f"actor.perception.encoders.0.{name}"].equal(weight)


@pytest.mark.parametrize("driver", DRIVERS)
def test_sac_learns_from_the_embedding_alone_and_resumes_without_the_file(project, pretrained, driver):
    scene = {"games": [Spot], "agents": AGENTS}
    project.train(driver, config(save_replay_buffer=True), prepare=count_encoded_pictures, **scene)
    results = project.results(Spot)
    steps = results.checkpoint.step

    # Once for each decision and each ending, though learning reads every step many times.
    encoded = (project.folder / "encoded").stat().st_size
    unfinished = 2 * AGENTS * EPISODE_DECISIONS
    evaluated = FEWEST_STEPS_BETWEEN / STEPS_FOR_EACH_DECISION + unfinished  # at the end, by two models
    assert (
        steps <= encoded <= (steps + evaluated) * (1 + 1 / EPISODE_DECISIONS) + unfinished + EXPORT_ALLOWANCE
    )
    with (results.folder / "replay.bin").open("rb") as replay:
        (store,) = json.loads(replay.readline())["stores"]
        assert store["dtype"] == "float32"
        assert 4 * EMBEDDING_SIZE < len(replay.read()) / store["written"] < 8 * EMBEDDING_SIZE

    assert np.mean(play_sim(results.model, SPOT, episodes=40, deterministic=True).rewards) > 8.5  # chance: 5
    pictures, labels = Spot(200, seed=5).deal()
    model = Model(results.model)
    honest, misled = (model.act([pictures, told], deterministic=True) for told in (labels, 23 - labels))
    np.testing.assert_array_equal(honest.discrete, misled.discrete)

    (project.folder / "encoder.pt").unlink()
    project.train(driver, config(steps=steps + 160, save_replay_buffer=True), "--resume", **scene)
    assert results.checkpoint.step > steps
    assert_frozen(results.checkpoint, pretrained)


@pytest.mark.parametrize("trainer", ["dqn", "reinforce", "fast_ppo"])
def test_the_other_trainers_learn_and_leave_the_encoder_frozen(project, pretrained, trainer):
    project.train(DIRECT, config(trainer, steps=3200), games=[Spot], agents=AGENTS)
    results = project.results(Spot)
    assert np.mean(play_sim(results.model, SPOT, episodes=40, deterministic=True).rewards) > 8
    assert_frozen(results.checkpoint, pretrained)


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_encoder_of_another_shape_is_refused_at_the_start(project, driver):
    EmbeddingEncoder((3, 48, 64)).save(project.folder / "encoder.pt")
    message = project.refusal(driver, config(), games=[Spot], agents=AGENTS)
    assert "reads 3x48x64 pictures, which does not fit sensor 'Eye' (3x36x36)" in message
    assert not project.results(Spot).saved_files()
