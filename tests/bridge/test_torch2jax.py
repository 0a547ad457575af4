"""With the real torch2jax. Registering replaces functions everywhere, hence the other process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
import pytest
import torch
import torchvision
from torchvision.ops import nms as imported_before

import torch_bridge

torch2jax = pytest.importorskip("torch2jax")


class Head(torch.nn.Module):
    def __init__(self, ops):
        super().__init__()
        self.deform, self.align = ops.DeformConv2d(4, 4, 1), ops.RoIAlign(2, 1.0, 2)
        self.others = torch.nn.ModuleList(
            [ops.RoIPool(2, 1.0), ops.PSRoIAlign(2, 1.0, 2), ops.PSRoIPool(2, 1.0)]
        )

    def forward(self, x, offset, boxes):
        x = self.deform(x, offset)
        return sum((pool(x, [boxes]) for pool in self.others), self.align(x, [boxes]))


def check():
    heads = [Head(ops) for ops in (torchvision.ops, torch_bridge.ops)]
    torch_bridge.register_with_torch2jax()
    boxes, scores = (
        torch.tensor([[1, 1, 4, 5.0], [1, 1, 4, 4.5], [0, 3, 3, 6]]),
        torch.tensor([1, 3, 2.0]),
    )
    tensors = torch.randn(1, 4, 8, 8), torch.randn(1, 2, 8, 8), boxes
    for head in heads:
        state = {name: torch2jax.t2j(tensor) for name, tensor in head.state_dict().items()}
        converted = jax.jit(torch2jax.t2j(head))
        got = converted(*map(torch2jax.t2j, tensors), state_dict=state)
        np.testing.assert_allclose(got, head(*tensors).detach(), atol=1e-5)

    arrays = [*map(torch2jax.t2j, (boxes, scores))]
    suppress = torch2jax.t2j(lambda b, s: imported_before(b, s, 0.5))
    assert suppress(*arrays).tolist() == [1, 2]
    with pytest.raises(TypeError, match="use padded_nms"):
        jax.jit(suppress)(*arrays)
    padded = torch2jax.t2j(lambda b, s: torch_bridge.ops.padded_nms(b, s, 0.5).indices)
    assert jax.jit(padded)(*arrays).tolist() == [1, 2, -1]

    ops, turned = torch_bridge.ops, torch.cat([boxes, torch.tensor([[10.0], [20], [30]])], 1)
    for function, first, transform in [
        (lambda b, s: ops.batched_nms(b, s, s, 0.5), boxes, lambda f: f),
        (lambda b, s: ops.nms_rotated(b, s, 0.5), turned, lambda f: f),
        (lambda b, s: ops.soft_nms(b, s, min_score=0.5)[1], boxes, lambda f: f),
        (lambda b, s: ops.padded_nms_rotated(b, s, 0.5).indices, turned, jax.jit),
        (lambda b, s: ops.padded_soft_nms(b, s, method="gaussian").scores, boxes, jax.jit),
    ]:
        got = transform(torch2jax.t2j(function))(torch2jax.t2j(first), arrays[1])
        np.testing.assert_allclose(got, function(first, scores), rtol=1e-6)


def test_t2j_converts_both_libraries_operators():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(check).result()
