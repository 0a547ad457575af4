"""Which GPUs our kernels run on. Finding out starts CUDA, so only those in use are asked."""

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._core import launch


@private.constant_to_dynamo
def _serves(gpu: torch.device) -> bool:
    if reason := launch.why_no_kernels(gpu):
        PATCHES.report.unserved_gpus[str(gpu)] = reason
    return not reason


def has_kernels_for(tensor: Tensor) -> bool:
    return tensor.is_cpu or (tensor.is_cuda and _serves(tensor.device))


def ask_the_current_gpu() -> None:
    if torch.cuda.is_initialized():
        _serves(torch.device("cuda", torch.cuda.current_device()))
