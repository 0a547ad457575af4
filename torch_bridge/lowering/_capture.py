"""Exports a module as a functional graph that keeps what PyTorch's export forgets."""

import contextlib
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.export import ExportedProgram

from torch_bridge import _torch_private as private
from torch_bridge import decomp, replace_out_dtype
from torch_bridge._core.python_state import PythonState
from torch_bridge._core.stock import stock_operators
from torch_bridge.lowering._constants import fold_float64
from torch_bridge.lowering._fused import FUSED
from torch_bridge.lowering._graph import drop_assertions, obstacles
from torch_bridge.lowering._integers import find_wide_integers
from torch_bridge.lowering._marks import without_gradient
from torch_bridge.lowering._refusals import line_of, line_that_raised, unsupported
from torch_bridge.lowering._table import table
from torch_bridge.lowering._tracing import AutogradRules, refuse_module_hooks
from xla_ops._door import registry

_FROM_WEIGHT = (
    "a tensor that was made from a weight outside forward would not follow it. It is read"
)


@dataclass(frozen=True)
class Modes:
    """The settings of the calling thread that change what a module computes."""

    # The type of each kind of device that has it on.
    autocast: Mapping[str, torch.dtype]
    default_dtype: torch.dtype

    @classmethod
    def now(cls) -> "Modes":
        kinds = "cpu", "cuda", "mps", "xpu", private.outside_device_name()
        on = {k: torch.get_autocast_dtype(k) for k in kinds if torch.is_autocast_enabled(k)}
        return cls(on, torch.get_default_dtype())

    def entered(self) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        for kind, dtype in self.autocast.items():
            stack.enter_context(torch.autocast(kind, dtype))
        if (present := torch.get_default_dtype()) != self.default_dtype:
            stack.callback(torch.set_default_dtype, present)
            torch.set_default_dtype(self.default_dtype)
        return stack


def _weights_of(module: nn.Module) -> dict[str, Tensor]:
    """Its parameters and buffers, with tied ones under each of their names."""
    every = dict(remove_duplicate=False)
    return dict((*module.named_parameters(**every), *module.named_buffers(**every)))  # type: ignore[arg-type]


class _Weights(nn.Module):
    """What export sees: each weight once, as `w0`, `w1` and so on, and a function of them."""

    def __init__(self, weights: Sequence[Tensor], function: Callable[..., Any]) -> None:
        super().__init__()
        self.names, self.function = [f"w{i}" for i in range(len(weights))], function
        for name, weight in zip(self.names, weights, strict=True):
            is_parameter = isinstance(weight, nn.Parameter)
            (self.register_parameter if is_parameter else self.register_buffer)(name, weight)  # type: ignore[arg-type]

    def forward(self, *tensors: Tensor) -> Any:
        return self.function([getattr(self, name) for name in self.names], tensors)


class _Run:
    """Runs the module on stand-ins for its weights, and notes which tensors cannot be constants."""

    def __init__(self, module: nn.Module, call: Callable[..., Any], modes: Modes) -> None:
        self._module, self._call, self._modes = module, call, modes
        self.weights = dict((*module.named_parameters(), *module.named_buffers()))
        # What is wrong with reading each, by its address.
        self.changing = {_address(weight): _FROM_WEIGHT for weight in self.weights.values()}

    def __call__(self, traced: Sequence[Tensor], tensors: Sequence[Tensor]) -> Any:
        """Gives the call's result, and the buffers that it assigned to."""
        stand_ins = dict(zip(map(id, self.weights.values()), traced, strict=True))

        def stand_in(tensor: Tensor) -> Tensor:
            if not private.is_fake(tensor) and tensor.grad_fn is not None:
                self.changing[_address(tensor)] = _FROM_WEIGHT
            return stand_ins.get(id(tensor), tensor)

        state = PythonState(self._module, stand_in)
        try:
            with state.applied(), self._modes.entered():
                before = _weights_of(self._module)
                refuse_module_hooks(self._module)
                with AutogradRules(stand_ins).following():
                    result = self._call(*tensors)
                after = _weights_of(self._module)
                for name, tensor in state.replaced_tensors():
                    if not private.is_fake(tensor):
                        problem = f"{name} is replaced at each call: make it a buffer. It is read"
                        self.changing[_address(tensor)] = problem
        except private.DATA_DEPENDENT_ERRORS as error:
            line = line_that_raised(error)
            raise unsupported([f"a shape or a branch depends on the data, at {line}"]) from None
        first_names = dict(zip(map(id, traced), self.weights, strict=True))
        return result, {
            first_names[id(old)]: after[name]
            for name, old in before.items()
            if after.get(name, old) is not old
        }


def _address(tensor: Tensor) -> int:
    """Of its storage. It is 0 for all that are empty."""
    return tensor.untyped_storage().data_ptr()


@dataclass(frozen=True)
class Program:
    """Its result is the call's, and the buffers that the call assigned to."""

    exported: ExportedProgram
    # The module's name for each weight of the program.
    names: dict[str, str]
    # The weights and constants that the graph reads, by the program's names.
    read: frozenset[str]


def _has_no_gradient(node: Any) -> bool:
    if node.target is operator.getitem:
        region = node.args[0]
        return region.target is private.grad_mode_region and not region.args[0]
    return node.target is torch.ops.aten.detach.default


def _mark_detached(module: fx.GraphModule) -> None:
    """For the branches of `torch.cond` and its like, which `AutogradRules` does not see."""
    for node in list(module.graph.nodes):
        value = node.meta.get("val")
        if _has_no_gradient(node) and isinstance(value, Tensor) and value.is_floating_point():
            with module.graph.inserting_after(node):
                marked = module.graph.call_function(without_gradient, (node,))
            marked.meta = dict(node.meta)
            node.replace_all_uses_with(marked, lambda user, marked=marked: user is not marked)
    module.recompile()


def decompositions(more: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    """Those that take a graph to operators that have a lowering."""
    # Ours that have none are kept too, or it would be hidden that their results' length varies.
    kept = {*table, *registry.overloads}
    known = {**decomp.decomposition_table, **(more or {})}
    return {op: function for op, function in known.items() if op not in kept}


def _changing_constants(program: ExportedProgram, changing: Mapping[int, str]) -> list[str]:
    """Tensors that are no weights are frozen, which is wrong for some."""
    constants, problems = program.graph_signature.inputs_to_lifted_tensor_constants, []
    for node in program.graph.nodes:
        if node.name in constants and node.users:
            tensor: Any = program.constants[constants[node.name]]
            if tensor.numel() and (problem := changing.get(_address(tensor))):
                problems.append(f"{problem} at {line_of(next(iter(node.users)))}")
    return problems


def _export(module: nn.Module, tensors: Sequence[Tensor], dynamic_shapes: Any) -> ExportedProgram:
    shapes = dynamic_shapes and (dynamic_shapes,)
    try:
        return torch.export.export(module, tuple(tensors), dynamic_shapes=shapes, strict=False)
    except private.size_errors() as error:
        if not shapes:
            raise
        reasons = re.findall(r"^ +- (.*)", str(error), re.M) or [str(error).partition("\n")[0]]
        problem = f"it does not run alike at every size, so give it fixed ones. {reasons[0]}"
        raise unsupported([problem]) from None


def capture(
    module: nn.Module,
    call: Callable[..., Any],
    tensors: Sequence[Tensor],
    modes: Modes,
    dynamic_shapes: Any = None,
) -> Program:
    """Exports `call(*tensors)`, which runs the module. Hold EXPORT_LOCK."""
    stock_operators()  # Makes them all traceable.
    run = _Run(module, call, modes)
    traced = _Weights([*run.weights.values()], run)
    with torch.inference_mode(False), torch.enable_grad(), private.autocast_disabled():
        program = _export(traced, tensors, dynamic_shapes)
        replace_out_dtype(program)
        with private.renaming_outputs(program):
            for part in program.graph_module.modules():
                if isinstance(part, fx.GraphModule):
                    _mark_detached(part)
        program = program.run_decompositions(decompositions(FUSED))
    drop_assertions(program.graph_module)
    changing = _changing_constants(program, run.changing)
    fold_float64(program)
    if problems := obstacles(program.graph_module) + changing:
        raise unsupported(problems)
    find_wide_integers(program.graph_module, program.graph_signature.inputs_to_buffers)
    used = {node.name for node in program.graph.nodes if node.users}
    specs = program.graph_signature.input_specs
    read = frozenset(spec.target for spec in specs if spec.target and spec.arg.name in used)
    return Program(program, dict(zip(traced.names, run.weights, strict=True)), read)
