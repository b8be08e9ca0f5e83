"""`clone`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.core.text import table
from mlagents_dojo.exporting import model_path

if TYPE_CHECKING:
    from dojo_bridge.pretraining.cloning import Accuracy
    from dojo_trainers.core.spec import BehaviorSpec
    from dojo_trainers.networks.actor import ActorConfig


@dataclass(frozen=True)
class CloneResult:
    """What `clone` wrote and measured. Printing it gives the command's text."""

    model: Path
    checkpoint: Path
    held_out: int  # how many decisions the next two were measured on
    whole_episodes: bool  # those were whole episodes, and not the end of one
    accuracy: Accuracy  # `right` for each branch, and `errors` for each continuous action
    guessing: Accuracy  # the same for always taking the commonest action, or the mean one

    def __repr__(self) -> str:
        part = "whole episodes" if self.whole_episodes else "too few episodes to hold whole ones out"
        rows = [("", "clone", "guessing")]
        for index, shares in enumerate(zip(self.accuracy.right, self.guessing.right, strict=True)):
            rows.append((f"Branch {index}, same action", f"{shares[0]:.1%}", f"{shares[1]:.1%}"))
        for index, errors in enumerate(zip(self.accuracy.errors, self.guessing.errors, strict=True)):
            rows.append((f"Continuous {index}, RMS error", f"{errors[0]:.3f}", f"{errors[1]:.3f}"))
        return (
            f"On {self.held_out:,} held-out decisions ({part}):\n\n{table(rows)}\n\n"
            "Guessing always takes the commonest action, or the mean one.\n"
            f"Wrote {self.model}, and {self.checkpoint} for init_path."
        )


def clone(
    demos: str | Path | Sequence[str | Path],
    output: str | Path | None = None,
    *,
    config: str | Path | Mapping[str, Any] | None = None,
    behavior: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    force: bool = False,
) -> CloneResult:
    """Trains a policy on demonstrations alone, as `mlagents-dojo clone` does.

    Args:
        demos: One or more .demo files, or folders of them.
        output: The .onnx to write, with the checkpoint beside it. The default is the first of `demos`,
            by name, in the current folder.
        config: The YAML file or dict that will train on from the clone, for its network and trainer type.
            Without one, the network has the default settings and `normalize: true`, and suits `fast_ppo`
            and `auto`.
        behavior: The entry of `config`, if it has several and none has the recorded name.
        epochs: Passes over the demonstrations. The default makes about 10,000 updates, in 10 to 200.
        seed: Decides the first weights, and which episodes are held out.
        threads: PyTorch's threads. The default is half the cores, at most 4.
        force: Replace the outputs if they exist.

    Returns:
        The paths of the `model` and the `checkpoint`, and the `accuracy` on held-out episodes beside
        that of `guessing`.
    """
    paths = [Path(demos)] if isinstance(demos, str | Path) else list(map(Path, demos))
    if not paths:
        raise DojoError("Give at least one .demo file, or a folder of them.")
    limits = ("epochs", epochs, 1, 10**6), ("threads", threads, 1, 1024), ("seed", seed, 0, 2**31 - 1)
    for name, number, lowest, highest in limits:
        if number is not None and not lowest <= number <= highest:
            raise DojoError(f"--{name} must be at least {lowest} and at most {highest:,}, not {number}.")
    if behavior and config is None:
        raise DojoError("--behavior names an entry of --config, and needs that.")
    model = model_path(output or f"{paths[0].resolve().stem}.onnx", force)
    if (checkpoint := model.with_suffix(".pt")).exists() and not force:
        raise DojoError(f"{checkpoint} exists. Give another --output, or --force.")
    import torch

    from dojo_bridge.pretraining.cloning import clone_policy
    from dojo_bridge.training.threads import torch_threads
    from dojo_trainers.demos.loading import find_demos, join_demos
    from dojo_trainers.demos.reading import read_demo
    from dojo_trainers.export.model import export_model, require_exportable
    from dojo_trainers.networks.actor import Actor
    from dojo_trainers.results.checkpoint import Checkpoint
    from dojo_trainers.run.imitation import as_the_policy_sees
    from dojo_trainers.storage.network_budget import TO_TRAIN, WeightBudget

    recordings = {file: read_demo(file) for file in find_demos(*paths)}
    first_file, first = next(iter(recordings.items()))
    spec = first.spec
    with torch_threads(threads), torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(seed)
        actor_config = _actor_config(spec, config, behavior, first.spec.behavior)
        with WeightBudget(actor_config.network, TO_TRAIN):
            actor: Actor = Actor(actor_config)
        actor.preprocessor.load_encoders()
        require_exportable(actor, spec)
        played = join_demos(recordings, spec, actor.memory_size, owner=first_file.name)
        cloned = clone_policy(actor, as_the_policy_sees(played, actor, torch.device("cpu")), epochs, seed)
        write_whole(model, export_model(actor, behavior=spec.behavior))
    write_whole(checkpoint, Checkpoint.of_actor(actor, first.spec.behavior, "clone", cloned.updates).encode())
    return CloneResult(model, checkpoint, cloned.held_out, cloned.whole_episodes, cloned.model, cloned.guess)


def _actor_config(
    spec: BehaviorSpec, config: str | Path | Mapping[str, Any] | None, behavior: str | None, recorded: str
) -> ActorConfig:
    from dojo_trainers.algorithms.lookup import find_learner
    from dojo_trainers.config.run_config import read_config
    from dojo_trainers.networks.actor import ActorConfig
    from dojo_trainers.networks.settings import NetworkSettings

    if not (spec.continuous_size or spec.branches):
        raise DojoError("The recorded behavior has no actions.")
    if config is None:
        return ActorConfig(spec=spec, network=NetworkSettings(normalize=True), head="clipped_policy")
    run = read_config(config)
    names = list(run.behaviors)
    name = behavior or (names[0] if len(names) == 1 else recorded)
    if name not in names and (behavior or not run.default_settings):
        raise DojoError(
            f"The config has the behaviors {names}, and not '{name}'. Choose one with --behavior."
        )
    settings = run.behavior(name)
    learner = find_learner(settings.trainer_type)
    if not learner.takes_cloning or learner.policy_head is None:
        raise DojoError(
            f"{settings.trainer_type} has no policy to clone into. Use auto, fast_ppo or fast_sac."
        )
    return ActorConfig(spec=spec, network=settings.network_settings, head=learner.policy_head)
