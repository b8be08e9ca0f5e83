import signal

import pytest

import mlagents_dojo as dojo
from dojo_trainers.config.yaml_file import yaml_text
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.runs.commands import same_tensors, sim
from tests.runs.games import Side
from tests.runs.setups import side_config

CONFIG = side_config("reinforce", max_steps=384, summary_freq=128)


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(**keywords):
    return dojo.train(CONFIG, sim=sim(Side), agents=32, verbose=False, **{"run_id": "x"} | keywords)


def weights(folder):
    return Checkpoint.read(folder / "Side/checkpoint.pt")


def test_each_seed_gives_what_it_gives_alone(tmp_path):
    (tmp_path / "side.yaml").write_text(yaml_text(CONFIG))
    assert main(f"train side.yaml --run-id=x --sim={sim(Side)} --agents=32 --seeds 1 2".split()) == 0
    first, second = (weights(tmp_path / f"results/x/seed{seed}") for seed in (1, 2))
    assert same_tensors(second, weights(train(seed=2, run_id="alone").folder))
    assert not same_tensors(first, second)


def test_ctrl_c_ends_all_seeds_and_resume_goes_on_with_all(tmp_path):
    with pytest.raises(dojo.TrainingInterrupted):
        train(
            seeds=[1, 2],
            callbacks=[lambda summary: summary.step == 256 and signal.raise_signal(signal.SIGINT)],
        )
    assert not (tmp_path / "results/x/seed2").exists()
    with pytest.raises(dojo.DojoError, match="seed1 holds an earlier run"):
        train(seeds=[2, 1])
    assert not (tmp_path / "results/x/seed2").exists()

    resumed, fresh = train(seeds=[1, 2], resume=True)
    assert (resumed.seed, fresh.seed) == (1, 2)
    assert resumed.steps == fresh.steps == {"Side": 384}
    assert [list(each.curves["Side"]["Environment/Episode Length"].steps) for each in (resumed, fresh)] == [
        [384],
        [128, 256, 384],
    ]


def test_the_seeds_of_a_forced_run_that_is_interrupted_do_not_resume_as_the_earlier_ones(tmp_path):
    train(seeds=[1, 2, 3])
    interrupt = [lambda summary: summary.step == 256 and signal.raise_signal(signal.SIGINT)]
    with pytest.raises(dojo.TrainingInterrupted):
        train(seeds=[1, 2], force=True, callbacks=interrupt)
    assert [(tmp_path / f"results/x/seed{seed}/Side.onnx").exists() for seed in (1, 2, 3)] == [
        True,
        False,
        True,
    ]
    _, second = train(seeds=[1, 2], resume=True)
    assert list(second.curves["Side"]["Environment/Episode Length"].steps) == [128, 256, 384]


def test_force_beside_resume_replaces_no_seed(tmp_path):
    train(seeds=[1, 2])
    longer = side_config("reinforce", max_steps=512, summary_freq=128)
    flags = {"run_id": "x", "resume": True, "force": True, "verbose": False}
    results = dojo.train(longer, sim=sim(Side), agents=32, seeds=[1, 2], **flags)
    assert [list(each.curves["Side"]["Environment/Episode Length"].steps) for each in results] == [[512]] * 2


def test_a_seed_that_lacks_its_checkpoint_is_resumed_from_another_and_not_replaced(tmp_path):
    train(seeds=[1, 2])
    (tmp_path / "results/x/seed2/Side/checkpoint.pt").unlink()
    assert [each.curves["Side"] for each in train(seeds=[1, 2], resume=True)] == [{}, {}]


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"seeds": []}, "from 1 to"),
        ({"seeds": [1, 1]}, "must all differ"),
        ({"seeds": [-1]}, "at least 0"),
        ({"seeds": [1, 2**31]}, "seed"),
        ({"seeds": [1], "seed": 2}, "not both"),
        ({"seeds": [1], "resume": True}, "Leave out --resume"),
        ({"seeds": [1], "inference": True}, "Leave out --seeds"),
        ({"seeds": [1], "run_id": "single", "force": True}, "holds a run without --seeds"),
    ],
    ids=str,
)
def test_bad_seeds_are_refused_before_anything_is_written(tmp_path, keywords, complaint):
    (tmp_path / "results/single").mkdir(parents=True)
    (tmp_path / "results/single/configuration.yaml").touch()
    with pytest.raises(dojo.DojoError, match=complaint):
        train(**keywords)
    assert len(list(tmp_path.rglob("*"))) == 3
