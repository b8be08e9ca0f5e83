"""Update rules that PyTorch lacks."""

from torch import Tensor


def centred_rmsprop_direction(
    gradient: Tensor, mean: Tensor, square: Tensor, decay: float, epsilon: float
) -> Tensor:
    """The RMSProp of Mnih et al. 2015. Moves the running `mean` and `square` of the gradient in place.

    PyTorch adds epsilon outside the root, which makes another optimiser at the paper's 0.01.
    """
    mean.lerp_(gradient, 1 - decay)
    square.mul_(decay).addcmul_(gradient, gradient, value=1 - decay)
    variance = square.addcmul(mean, mean, value=-1).clamp_(min=0)
    return variance.add_(epsilon).rsqrt_().mul_(gradient)
