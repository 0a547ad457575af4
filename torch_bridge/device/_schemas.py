"""What an operator's schema says of how to run it."""

import functools

import torch

from torch_bridge import _torch_private as private
from torch_bridge._typing import OpOverload

_OPTIONS = ("dtype", "layout", "device", "pin_memory")
# Their numbers change from step to step, as a learning rate does.
_WITH_VARYING_NUMBERS = (
    *("add", "sub", "rsub", "mul", "div", "addcmul", "addcdiv", "lerp", "fill", "masked_fill"),
    *("clamp", "clamp_min", "clamp_max", "eq", "ne", "lt", "le", "gt", "ge"),
    "_native_batch_norm_legit_functional",
)


def base_name(op: OpOverload) -> str:
    return op.overloadpacket.__name__


class Signature:
    def __init__(self, op: OpOverload) -> None:
        schema = private.schema_of(op)
        self.arguments, self.returns = schema.arguments, schema.returns
        self.names = [argument.name for argument in self.arguments]
        self.outs = [argument.name for argument in self.arguments if argument.is_out]
        aliases = {a.name: a.alias_info for a in self.arguments if a.alias_info}
        self.written = [name for name, alias in aliases.items() if alias.is_write]
        self.is_view = len(self.written) < len(aliases) or torch.Tag.inplace_view in op.tags
        self.is_random = torch.Tag.nondeterministic_seeded in op.tags
        takes_any_number = op.namespace == "aten" and base_name(op) in _WITH_VARYING_NUMBERS
        self.varying = {
            argument.name
            for argument in self.arguments
            if takes_any_number and str(argument.type) not in ("int", "bool")
        }

    def inputs(self, with_options: bool = True) -> list[str]:
        dropped = self.outs if with_options else [*self.outs, *_OPTIONS]
        return [str(a.type) for a in self.arguments if a.name not in dropped]


signature_of = functools.cache(Signature)


@functools.cache
def functional_form(op: OpOverload) -> OpOverload | None:
    """The operator that returns what this one writes to `self` or to its outs, or else None."""
    signature, name = signature_of(op), base_name(op)
    if signature.is_view or signature.written not in (["self"], signature.outs or None):
        return None
    if not signature.outs:
        name = f"__{name[3:]}" if name.startswith("__i") else name.removesuffix("_")
    namespace = getattr(torch.ops, op.namespace)
    packets = [getattr(namespace, name + suffix, None) for suffix in ("", "_functional")]
    others = [getattr(p, kind) for p in packets if p is not None for kind in p.overloads()]
    for other in filter(private.is_dispatched, others):
        found = signature_of(other)
        if found.written or found.is_view or len(found.returns) != len(signature.written):
            continue
        is_factory = "device" in found.names and bool(signature.outs)
        if found.inputs(not is_factory) == signature.inputs():
            return other
    return None
