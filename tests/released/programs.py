"""Programs that use every operator. Run as a script, it stores them for the present version.

Do that once for a release, on the oldest JAX and PyTorch that it supports. Never change the files
of an earlier release.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import jax
import numpy as np
import runtime_programs
import torch
from support.operators import OPERATORS

import xla_ops
from torch_bridge import ops

HERE = Path(__file__).parent


def with_gradients(arrays):
    """So that the backward targets are stored too."""
    results = []
    for op, given in zip([op for op in OPERATORS if op.jax], arrays, strict=True):
        results.append(op.jax(*given))
        if op.trained:
            function, trained = op.of_trained(op.jax, given)
            results += jax.vjp(function, *trained)[1](results[-1])
    return results


class EveryOperator(torch.nn.Module):
    def forward(self, *tensors):
        given = iter(tensors)
        return [op.torch(*[next(given) for _ in op.arrays()]) for op in OPERATORS]


class Head(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.deform, self.pool = ops.DeformConv2d(2, 3, 2), ops.RoIAlign(2, 1.0, 2)

    def forward(self, features, offset):
        return self.pool(self.deform(features, offset), [torch.tensor([[0.5, 0, 3, 2]])])


def store(folder):
    folder.mkdir()
    arrays = [op.arrays(dtype=np.float32) for op in OPERATORS if op.jax]
    tensors = tuple(
        torch.from_numpy(a).clone() for op in OPERATORS for a in op.arrays(dtype=np.float32)
    )
    flat = jax.jit(lambda *leaves: with_gradients(jax.tree.structure(arrays).unflatten(leaves)))
    leaves = jax.tree.leaves(arrays)
    jax.config.update("jax_traceback_in_locations_limit", 0)  # They hold this machine's paths.
    exported = jax.export.export(flat, disabled_checks=xla_ops.disabled_export_checks())(*leaves)
    (folder / "program.jax").write_bytes(exported.serialize())

    program = torch.export.export(EveryOperator(), tensors)
    program.example_inputs = None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, folder / "program.pt2")

    torch.manual_seed(0)
    head, inputs = Head(), (torch.randn(1, 2, 4, 5), torch.randn(1, 8, 3, 4))
    torch.save(head.state_dict(), folder / "state_dict.pt")
    calls = {
        "jax": jax.tree.map(lambda a: torch.tensor(np.asarray(a)), (leaves, flat(*leaves))),
        "torch": (tensors, EveryOperator()(*tensors)),
        "head": (inputs, head(*inputs).detach()),
    }
    torch.save(calls, folder / "calls.pt")
    runtime_programs.store(folder)


if __name__ == "__main__":
    store(HERE / xla_ops.__version__)
