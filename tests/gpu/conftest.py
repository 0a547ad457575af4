import contextlib
from unittest import mock

import pytest
import torch
from support.platforms import GPUS, has_gpu


@pytest.fixture
def device(request):
    chosen = request.config.getoption("device")
    if chosen is None and not has_gpu():
        pytest.skip("needs a GPU")
    with contextlib.ExitStack() as stack:
        stack.enter_context(GPUS[0].active())
        if chosen == "cpu":
            for name in ("stream", "graph", "CUDAGraph", "synchronize", "_sleep"):
                stack.enter_context(mock.patch.object(torch.cuda, name, autospec=True))
            for name in ("reset_peak_memory_stats", "Stream"):
                stack.enter_context(mock.patch.object(torch.cuda, name))
            torch.cuda.stream.return_value = contextlib.nullcontext()
        yield torch.device(chosen or "cuda")
