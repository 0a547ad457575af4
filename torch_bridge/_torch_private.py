"""Every private PyTorch name that this package uses, each with a test."""

import contextlib
import functools
import operator
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch._functorch import eager_transforms
from torch._functorch.utils import enable_single_level_autograd_function
from torch._higher_order_ops.out_dtype import out_dtype
from torch._higher_order_ops.while_loop import while_loop_op
from torch._higher_order_ops.wrap import wrap_with_set_grad_enabled
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensor,
    FakeTensorMode,
)
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.fx.experimental.symbolic_shapes import (
    ConstraintViolationError,
    GuardOnDataDependentSymNode,
)
from torch.utils import _device, _python_dispatch, _pytree, checkpoint

from torch_bridge._patching import patched

_F = TypeVar("_F", bound=Callable[..., object])
Hook = Callable[..., object]

# An autograd.Function that acts as a C++ autograd kernel does: on the one level of `torch.func`
# that the dispatcher is at. The public one refuses to run there.
SingleLevelFunction = _SingleLevelFunction
allow_single_level_function = enable_single_level_autograd_function

# A loaded library that links PyTorch's OpenMP runtime.
NATIVE_LIBRARY: str = torch._C.__file__

OpOverload = torch._ops.OpOverload
OpOverloadPacket = torch._ops.OpOverloadPacket
# The public one starts Dynamo, which cannot be done within a decomposition.
while_loop: Any = while_loop_op
# The node that holds a block under `no_grad` or `enable_grad`. Its first argument says which.
grad_mode_region = wrap_with_set_grad_enabled
# States a fact about sizes that a trace cannot know.
check = torch._check
is_all_true = torch.ops.aten._is_all_true.default
ASSERTING = torch._assert, torch._assert_async, torch.ops.aten._assert_async.default
# The names of the steps of `torch.func` and forward mode that a torch function mode sees.
ENTERING_JVP, MAKING_DUAL, LEAVING_GRAD = "_jvp_increment_nesting", "_make_dual", "_unwrap_for_grad"
tree_flatten = _pytree.tree_flatten
pytorchs_out_dtype = out_dtype
# For every device at once.
autocast_disabled = torch._C._DisableAutocast
no_function_modes = torch._C.DisableTorchFunction

# It has `alert_not_deterministic`, which raises or warns in deterministic mode.
alerts = torch._prims_common

# What `no_grad` and its like call. A torch function mode sees it.
set_grad_enabled = torch._C._set_grad_enabled
# `checkpoint(use_reentrant=False)` runs its function between the two steps of one of these.
CHECKPOINT_GENERATORS = [
    n for n in vars(checkpoint) if n.startswith("_checkpoint_without_reentrant_gen")
]
DATA_DEPENDENT_ERRORS = (
    GuardOnDataDependentSymNode,
    DataDependentOutputException,
    DynamicOutputShapeException,
)

_only_device_by_keyset: dict[int, bool] = {}
_USUAL_KEYS = "BackendSelect ADInplaceOrView CPU AutogradCPU AutocastCPU CUDA AutocastCUDA"
_UNUSUAL_KEYS = ~functools.reduce(
    operator.or_,
    (torch.DispatchKeySet(getattr(torch.DispatchKey, k)).raw_repr() for k in _USUAL_KEYS.split()),
)
# A tiny call would notice the time of looking these up.
_keys_of, _included_keys = torch._C._dispatch_keys, torch._C._dispatch_tls_local_include_set
_has_function_mode = torch._C._is_torch_function_mode_enabled
_is_profiled = torch._C._autograd._profiler_enabled


def needs_derivative(args: Iterable[object]) -> bool:
    """Whether reverse mode tracks any of these or of lists among them, or forward mode is on."""
    if forward_ad._current_level >= 0:
        return True
    if torch.is_grad_enabled():
        for arg in args:
            if getattr(arg, "requires_grad", False) or (
                type(arg) is list and needs_derivative(arg)
            ):
                return True
    return False


def current_cuda_stream(device: torch.device) -> int:
    """Its address. `torch.cuda.current_stream` takes as long as a whole tiny call."""
    return torch._C._cuda_getCurrentRawStream(device.index)


def is_in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def only_device_is_left(keyset: torch.DispatchKeySet) -> bool:
    """Whether the next stop after autograd is the CPU or CUDA kernel: no mode, no subclass."""
    raw = keyset.raw_repr()
    if raw not in _only_device_by_keyset:
        key = (keyset & torch._C._after_autograd_keyset).highestPriorityTypeId()
        _only_device_by_keyset[raw] = key in (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)
    return _only_device_by_keyset[raw]


def is_ordinary(tensor: torch.Tensor) -> bool:
    """It is dense, on the CPU or a GPU, with no flag such as a pending negation, and unwrapped."""
    return not _keys_of(tensor).raw_repr() & _UNUSUAL_KEYS


def is_watched() -> bool:
    """Whether a mode, a transform, a tracer or the profiler must see this thread's operators."""
    return bool(
        _included_keys().raw_repr() & _UNUSUAL_KEYS or _has_function_mode() or _is_profiled()
    )


@contextlib.contextmanager
def no_modes() -> Iterator[None]:
    """Within it, tensors are real and on the CPU, whatever default device or fake mode is on."""
    with torch._C.DisableTorchFunction(), _python_dispatch._disable_current_modes():
        yield


def is_intercepted() -> bool:
    """Whether a mode or a transform must see this thread's operators. A default device need not."""
    if _included_keys().raw_repr() & _UNUSUAL_KEYS:
        return True
    return _has_function_mode() and not all(
        isinstance(mode, _device.DeviceContext)
        for mode in torch.overrides._get_current_function_mode_stack()
    )


def only_fakes() -> bool:
    """Whether `FakeTensorMode` is the one dispatch mode, so that no graph is being recorded."""
    modes = _python_dispatch._get_current_dispatch_mode_stack()
    return all(isinstance(mode, FakeTensorMode) for mode in modes)


def as_base_tensor(tensor: torch.Tensor) -> torch.Tensor:
    with torch._C.DisableTorchFunction():
        return torch.Tensor.as_subclass(tensor, torch.Tensor)


def hidden_from_dynamo(function: _F) -> _F:
    """When it runs after a graph break, Dynamo compiles neither it nor what it calls.

    Unlike `torch.compiler.disable`, this costs a call nothing, and Dynamo may still inline it.
    """
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def constant_to_dynamo(function: Any) -> Any:
    """As `torch.compiler.assume_constant_result`, which imports Dynamo."""
    function._dynamo_marked_constant = True
    return function


@contextlib.contextmanager
def tracing_paused() -> Iterator[None]:
    """That of `torch.jit.trace`."""
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """Within an export, fake tensors go on working and the graph gets none of their operators."""
    from torch.fx.experimental import proxy_tensor

    # It records the steps of `torch.vmap` and of autocast.
    recorder, thread = proxy_tensor.PreDispatchTorchFunctionMode, threading.get_ident()
    record = recorder.__torch_function__

    def unrecorded(mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> object:
        if threading.get_ident() != thread:
            return record(mode, func, types, args, kwargs)
        autocast = torch.amp.autocast_mode
        if func in (autocast._enter_autocast, autocast._exit_autocast):
            return None  # They only tell of what has been done.
        return func(*args, **(kwargs or {}))

    shapes = torch._guards.detect_fake_mode().shape_env  # type: ignore[union-attr]
    with (
        proxy_tensor.disable_proxy_modes_tracing(),
        patched((recorder, "__torch_function__", unrecorded)),
        shapes.ignore_fresh_unbacked_symbols(),  # type: ignore[union-attr]
    ):
        yield


def call_below_autograd(op: OpOverload, keyset: torch.DispatchKeySet, *args: object) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keyset & torch._C._after_autograd_keyset, *args)


def outer_tangents_enabled() -> contextlib.AbstractContextManager[None]:
    """A Function's `jvp` runs with forward mode off, so an outer `jvp` would silently get zeros."""
    return forward_ad._set_fwd_grad_enabled(True)


@contextlib.contextmanager
def outer_derivatives_enabled() -> Iterator[None]:
    """A Function's forward runs with both modes off, which would blind outer transforms."""
    with torch.enable_grad(), outer_tangents_enabled():
        yield


def set_grad_enabled_unrecorded(is_enabled: bool) -> None:
    """Export would record it, and split the graph there."""
    with torch._C.DisableTorchFunction():
        set_grad_enabled(is_enabled)


@contextlib.contextmanager
def grad_disabled_unrecorded() -> Iterator[None]:
    before = torch.is_grad_enabled()
    set_grad_enabled_unrecorded(False)
    try:
        yield
    finally:
        set_grad_enabled_unrecorded(before)


def take_backward_hooks(module: torch.nn.Module) -> list[list[Hook]]:
    """Removes and gives those that run before its backward pass, and those that run after it."""
    tables = module._backward_pre_hooks, module._backward_hooks
    hooks = [[*table.values()] for table in tables]
    for table in tables:
        table.clear()
    return hooks


def hooks_of(module: torch.nn.Module) -> list[Hook]:
    """All that calling it would run: its own, and those for every module."""
    kinds = "forward_pre", "forward", "backward_pre", "backward"
    tables = [getattr(module, f"_{kind}_hooks") for kind in kinds]
    tables += [getattr(torch.nn.modules.module, f"_global_{kind}_hooks") for kind in kinds]
    return [hook for table in tables for hook in table.values()]


def register_pytree(kind: type, fields: tuple[str, ...], stored_name: str) -> None:
    """For a class that iterates over its fields, and is made from them."""
    keys = [*map(_pytree.GetAttrKey, fields)]
    _pytree.register_pytree_node(
        kind,
        lambda value: ([*value], None),
        lambda values, _: kind(*values),
        serialized_type_name=stored_name,
        flatten_with_keys_fn=lambda value: ([*zip(keys, value, strict=True)], None),
    )


def register_collation(kind: type, collate: Callable[..., object]) -> None:
    """Teaches `default_collate` a class, in the way that its documentation gives."""
    from torch.utils.data._utils.collate import default_collate_fn_map

    default_collate_fn_map[kind] = collate


def accumulation_hooks_of(tensor: torch.Tensor) -> list[Hook]:
    """Those that get the parameter itself, once it has its gradient."""
    return [*(tensor._post_accumulate_grad_hooks or {}).values()]


def version_of(tensor: torch.Tensor) -> int:
    """It counts the writes."""
    return tensor._version


def assert_value(condition: torch.Tensor, message: str) -> None:
    """A trace records it, and does not ask for the value."""
    torch._assert_async(condition, message)


def has_own_setup(function: type[torch.autograd.Function]) -> bool:
    """Whether an `autograd.Function` has `setup_context`, and so no `ctx` in its forward."""
    return torch.autograd.function._is_setup_context_defined(function.setup_context)


def after_compiled_functions(step: Any, is_wanted: Any) -> Any:
    """Within it, Dynamo also traces `step(result, *arguments)` for each `autograd.Function`."""
    from torch._dynamo.variables import UserFunctionVariable
    from torch._dynamo.variables.misc import AutogradFunctionVariable

    original = AutogradFunctionVariable.call_apply

    def call_apply(function: Any, tracer: Any, args: Any, kwargs: Any) -> Any:
        result = original(function, tracer, args, kwargs)
        if not is_wanted():
            return result
        given = [result, *args, *kwargs.values()]
        return UserFunctionVariable(step).call_function(tracer, given, {})

    return patched((AutogradFunctionVariable, "call_apply", call_apply))


def function_of(context: Any) -> type[torch.autograd.Function]:
    """The `autograd.Function` whose `ctx` this is."""
    return context._forward_cls


def gradient_hooks_of(tensor: torch.Tensor) -> list[Hook]:
    return [*(tensor._backward_hooks or {}).values()]


def through_aot_autograd(
    compiler: Callable[..., object], decompositions: Any
) -> Callable[..., Any]:
    """A back end that gives `compiler` functional ATen graphs, forward and backward."""
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_compiler
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    return aot_autograd(
        fw_compiler=make_boxed_compiler(compiler),
        decompositions=decompositions,
        partition_fn=min_cut_rematerialization_partition,
    )


def traced_strides(fake: torch.Tensor) -> list[int]:
    """A symbolic one is taken at the size that it was traced with."""
    return [n if isinstance(n, int) else n.node.hint for n in fake.stride()]


def size_errors() -> tuple[type[Exception], ...]:
    """What export raises for a module that cannot take the dynamic sizes asked for."""
    from torch._dynamo.exc import UserError

    return UserError, ConstraintViolationError


def schema_of(op: OpOverload) -> torch.FunctionSchema:
    return op._schema


def is_fake(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, FakeTensor)


def is_compiled_stand_in(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, (FakeTensor, FunctionalTensor))


def is_compiling_ahead_of_time() -> bool:
    """Whether AOTInductor is at work on this thread."""
    inductor = sys.modules.get("torch._inductor.virtualized")
    return inductor is not None and inductor.V.aot_compilation


def compile_package(
    program: torch.export.ExportedProgram,
    path: str,
    configs: Any,
    check: Callable[..., str],
    edit: Hook,
) -> str:
    """The package starts with `check(number, name, dtype, sizes, strides)` of each input, and
    each line of its body goes through `edit`."""
    from unittest import mock

    from torch._inductor import aoti_compile_and_package, ir
    from torch._inductor.codegen.cpp_wrapper_cpu import CppWrapperCpu
    from torch._inductor.virtualized import V

    read_sizes, write = CppWrapperCpu.codegen_inputs, CppWrapperCpu.writeline

    def read_sizes_and_check(wrapper: CppWrapperCpu) -> None:
        read_sizes(wrapper)
        for number, (name, x) in enumerate(V.graph.graph_inputs.items()):
            if V.graph.aot_mode and not V.graph.is_const_graph and isinstance(x, ir.TensorBox):
                given = V.graph.graph_inputs_original[name]
                layout = given.get_size(), given.get_stride()
                sizes, strides = ([*map(wrapper.codegen_sizevar, part)] for part in layout)
                wrapper.prefix.splice(check(number, name, given.get_dtype(), sizes, strides))

    with mock.patch.multiple(
        CppWrapperCpu,
        codegen_inputs=read_sizes_and_check,
        writeline=lambda wrapper, line: write(wrapper, edit(line)),
    ):
        return aoti_compile_and_package(program, package_path=path, inductor_configs=configs)


@contextlib.contextmanager
def with_fake_kernel(op: OpOverload, kernel: Hook) -> Iterator[None]:
    """`register_fake` would refuse torchvision 0.26's operators, which name their own module."""
    holder = torch._library.simple_registry.singleton.find(op.name()).fake_impl
    with torch.library._scoped_library(op.namespace, "FRAGMENT") as library:
        handle = holder.register(kernel, __file__, library, allow_override=True)
        try:
            yield
        finally:
            handle.destroy()


def rewrite_when_lowered(op: OpOverload, rewrite: Hook) -> None:
    """Inductor and the ONNX exporter both trace a program again, and `rewrite` then gets each call
    of `op`. It answers `NotImplemented` to keep it. Their tables would take seconds to import."""

    def rule(mode: Any, op: OpOverload, types: Any, args: Any, kwargs: Any) -> object:
        with mode:
            results = rewrite(*args, **kwargs)
        is_kept = results is NotImplemented
        return mode.__torch_dispatch__(op, types, args, kwargs) if is_kept else results

    torch.library.register_torch_dispatch(op, FunctionalTensorMode, rule)


def as_one_graph_call(function: _F) -> Any:
    """Dynamo does not look inside. Unlike `allow_in_graph`, it lets any pytree in and out."""
    from torch._dynamo import nonstrict_trace

    return nonstrict_trace(function)


def renaming_outputs(
    program: torch.export.ExportedProgram,
) -> contextlib.AbstractContextManager[None]:
    """Within it, an exported program's signature follows the replacement of its nodes."""
    return program.graph_module._set_replace_hook(program.graph_signature.get_replace_hook())


def is_dispatched(op: OpOverload) -> bool:
    return torch._C._dispatch_has_kernel(op.name())


def when_large(size: int | torch.SymInt) -> int:
    """A size. In an export it may be symbolic, and each symbol in it is then taken to be 1024."""
    if not (torch.compiler.is_exporting() and isinstance(size, torch.SymInt)):
        return int(size)
    expression = size.node.expr
    return int(expression.subs(dict.fromkeys(expression.free_symbols, 1024)))


def has_kernel(op: OpOverload, key: str) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key)


def lacks_meta_kernel(op: OpOverload) -> bool:
    """A composite operator has one: its kernel for every device."""
    composites = ("ImplicitAutograd", "ExplicitAutograd", "ExplicitAutogradNonFunctional")
    keys = ["Meta", *(f"Composite{kind}" for kind in composites)]
    return is_dispatched(op) and not any(has_kernel(op, key) for key in keys)


def is_composite_for_autograd(op: OpOverload) -> bool:
    """Such an operator has no derivative of its own: autograd follows its parts."""
    return has_kernel(op, "CompositeImplicitAutograd")


def all_decompositions() -> Any:
    """Those of core ATen operators too, which the public table leaves out."""
    from torch._decomp import decomposition_table

    return decomposition_table


int8_product = torch._int_mm
outside_device_name = torch._C._get_privateuse1_backend_name


def name_outside_device(name: str, module: Any) -> None:
    registration = torch.utils.backend_registration
    unnamed = registration._privateuse1_backend_name
    torch.utils.rename_privateuse1_backend(name)
    torch._register_device_module(name, module)
    torch.utils.generate_methods_for_privateuse1_backend()
    # A device named here is expected to have nested tensors and fused transformer layers.
    registration._privateuse1_backend_name = unnamed


def has_dispatch_mode() -> bool:
    """Such as the one with which `make_fx` records, also ahead of autograd."""
    before_autograd = torch._C._dispatch_tls_is_dispatch_key_included(torch.DispatchKey.PreDispatch)
    return before_autograd or torch._C._len_torch_dispatch_stack() > 0


def is_transformed() -> bool:
    """By `torch.func` or `torch.vmap`."""
    return torch._C._are_functorch_transforms_active()


def can_enter_transform() -> bool:
    """Whether `torch.func` is on, and is not in the middle of an operator."""
    front = torch.DispatchKey.FuncTorchDynamicLayerFrontMode
    return is_transformed() and not torch._C._dispatch_tls_is_dispatch_key_excluded(front)


def without_ended_transforms(tensor: Any) -> Any:
    """What `torch.func.vjp` saved is still wrapped when its function has returned."""
    functorch: Any = torch._C._functorch
    while isinstance(tensor, torch.Tensor) and functorch.is_dead_tensor_wrapper(tensor):
        tensor = functorch.unwrap_if_dead(tensor)
    return tensor


def is_below_autograd() -> bool:
    return torch._C._dispatch_tls_is_dispatch_key_excluded(torch.DispatchKey.AutogradFunctionality)


class _WithPythonDispatcher(_python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C._EnablePythonDispatcher():
            return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def autograd_restored() -> Iterator[None]:
    """Autograd records in it, even in a kernel, a decomposition or one level of `torch.func`."""
    keys, guard = torch.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with contextlib.ExitStack() as stack:
        # Export removes the derivatives of composite operators there, and fake tensors need it.
        if is_below_autograd() and torch._C._dispatch_tls_is_dispatch_key_included(
            keys.PythonDispatcher
        ):
            stack.enter_context(torch._C._DisablePythonDispatcher())
            stack.enter_context(_WithPythonDispatcher())
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        for key in (keys.AutogradFunctionality, keys.ADInplaceOrView):
            stack.enter_context(guard(key, False))
        with torch.enable_grad(), eager_transforms.enable_inplace_requires_grad(True):
            yield


def leave_integer_cotangents_out(ctx: object) -> None:
    """Otherwise a Function's `backward` gets zeros for each result that is no float."""
    ctx._materialize_non_diff_grads = False  # type: ignore[attr-defined]


def fake_mode_of(tensors: Sequence[torch.Tensor]) -> FakeTensorMode | None:
    """None if they are real. A graph that is traced with them holds it."""
    return torch._guards.detect_fake_mode(tensors)


def is_in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1
