"""Each kernel in plain ATen, behind the interface of `launch`."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._launch import checked_results
from xla_ops._kernel import Kernel, Params

Form = Callable[[Sequence[Tensor], Params], list[Tensor]]


# Each operator's module enters those of its kernels.
FORMS: dict[Kernel, Form] = {}


def launch_in_aten(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    checked_results(kernel, operands, params)
    with private.autocast_disabled():
        results = FORMS[kernel](operands, params)
    last = params.get("channels_last")
    return [
        r.contiguous(memory_format=torch.channels_last) if last and r.dim() == 4 else r.contiguous()
        for r in results
    ]
