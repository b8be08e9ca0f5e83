"""`mlagents-dojo pretrain`: teach an encoder to read features from a picture."""

import argparse
import json

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_bridge.pretraining.options import PretrainingOptions
from dojo_sims.catalog import GAMES
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_scene_flags, add_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With none of --sim, --env and --demos, it waits for Play in the Editor."
    parser.add_argument("output", metavar="ENCODER.pt", help="where to write the encoder")
    parser.add_argument("--demos", nargs="+", metavar="PATH", help="read .demo files, or their folders")
    add_settings(parser, PretrainingOptions, SingleSceneOptions.model_fields)
    add_scene_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    options = PretrainingOptions.of(keywords(arguments))
    import torch

    from dojo_bridge.pretraining.collecting import gather
    from dojo_bridge.pretraining.teaching import error_table, teach

    labelled = GAMES[options.sim].labelled if options.sim in GAMES else None
    if labelled is not None:
        twin = {"sim": labelled.location, "labels": options.labels or labelled.sensor}
        options = options.model_copy(update=twin)
    try:
        examples = gather(options)
        if options.threads:
            torch.set_num_threads(options.threads)
        errors = teach(examples, options.epochs, options.seed, options.output)
    except KeyboardInterrupt:
        raise DojoError(f"Stopped. If an epoch was finished, its encoder is in {options.output}.") from None

    picture, labels = examples.picture_sensor, examples.label_sensor
    numbered = [f"{printable(labels.name)}[{index}]" for index in range(labels.shape[0])]
    print("\nRoot mean square errors on the held-out pictures:")
    print(error_table(errors, labels.feature_names or numbered))
    print(f"\nWrote {options.output}. To train on it, add under hyperparameters:")
    print(f"  pretrained_encoders: {json.dumps({picture.name: str(options.output)}, ensure_ascii=False)}")
    if labelled is None:
        print(f"  hidden_sensors: {json.dumps([labels.name], ensure_ascii=False)}  # if the agent keeps it")
