"""A line for each public name, operator schema and FFI target. Run as a script, it prints them."""

import importlib
import inspect

import torch
import xla_ops_ffi

from torch_bridge._core.registry import registry

PACKAGES = ("ops", "decomp", "onnx", "libtorch", "lowering", "device")
STORED = "xla_ops_script::", "xla_ops_node::"
MODULES = [
    "xla_ops",
    "xla_ops.nn",
    "xla_ops.extend",
    "torch_bridge",
    *(f"torch_bridge.{name}" for name in PACKAGES),
]


def _signature(value):
    if not callable(value):
        return ""
    parameters = inspect.signature(
        value.__init__ if "nn.Deform" in repr(value) else value
    ).parameters
    bare = [p.replace(annotation=p.empty) for p in parameters.values() if p.name != "self"]
    return str(inspect.Signature(bare))


def lines():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}{_signature(getattr(module, name))}"
    yield from sorted(str(op._schema) for op in registry if op.namespace == "xla_ops")
    schemas = map(str, torch._C._jit_get_all_schemas())
    yield from sorted(schema for schema in schemas if schema.startswith(STORED))
    yield from sorted(xla_ops_ffi.handlers()["cpu"])


if __name__ == "__main__":
    print(*lines(), sep="\n")
