"""Loading a checkpoint into a run whose reward signals or behavioral cloning differ from the saved ones."""

import logging
import re
from collections.abc import Mapping

from torch import Tensor

logger = logging.getLogger(__name__)

# A signal's networks, its value heads (the extrinsic one's are called `output`), and cloning's optimiser.
_SIGNAL = re.compile(r"signals\.(\w+)\.")
_HEAD = re.compile(r"(?!actor\.).*[._]output\.(weight|bias)$")
_CLONING = "cloning_optimiser."
_COUPLING = ".head.coupling."  # which a checkpoint of release 0.2.0 lacks


def with_signals_of(own: Mapping[str, Tensor], saved: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The `saved` tensors, without those of a dropped signal, and with the `own` ones of a new signal."""
    own_signals, saved_signals = _shapes_by_signal(own), _shapes_by_signal(saved)
    changed = {
        name for name in own_signals | saved_signals if own_signals.get(name) != saved_signals.get(name)
    }
    for name in sorted(changed):
        if name not in own_signals:
            logger.info("The %s signal of the checkpoint is dropped.", name)
        elif name in saved_signals:
            logger.warning("The %s signal has other settings than in the checkpoint, and starts anew.", name)
        else:
            logger.info("The %s signal is not in the checkpoint, and starts anew.", name)

    one_sided = own.keys() ^ saved.keys()
    heads = {name for name in one_sided if _HEAD.match(name) and not _SIGNAL.match(name)}
    gains_coupling = any(_COUPLING in name for name in one_sided)

    def starts_anew(name: str) -> bool:
        if signal := _SIGNAL.match(name):
            return signal[1] in changed
        if name.startswith("optimiser."):  # its state is flat, and other heads shift it
            return bool(heads) or gains_coupling
        if name.startswith(_CLONING) and gains_coupling:
            return True
        return name in heads or (name.startswith(_CLONING) and name in one_sided)

    kept = {name: tensor for name, tensor in saved.items() if not starts_anew(name)}
    return kept | {name: tensor for name, tensor in own.items() if starts_anew(name)}


def _shapes_by_signal(tensors: Mapping[str, Tensor]) -> dict[str, dict[str, tuple[int, ...]]]:
    shapes: dict[str, dict[str, tuple[int, ...]]] = {}
    for name, tensor in tensors.items():
        if signal := _SIGNAL.match(name):
            shapes.setdefault(signal[1], {})[name] = tuple(tensor.shape)
    return shapes
