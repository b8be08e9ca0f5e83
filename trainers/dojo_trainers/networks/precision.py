"""Learning large layers in bfloat16. Weights, gradients, acting and the export stay in float32."""

import torch
from torch import nn


def has_fast_bfloat16(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class MixedPrecision(nn.Module):
    learn_in_bfloat16 = False

    @property
    def in_bfloat16(self) -> bool:
        """Never while acting, so that agents pick what the exported model picks."""
        return self.learn_in_bfloat16 and not torch.is_inference_mode_enabled()
