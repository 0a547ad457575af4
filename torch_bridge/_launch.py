"""Runs a kernel's FFI handler on tensors, through DLPack and with no copy."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import xla_ops_ffi
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from torch_bridge._torch_private import NATIVE_LIBRARY
from xla_ops._checks import bad_argument
from xla_ops._cuda import cuda_call
from xla_ops._kernel import Kernel, Params, Spec

# (kernel, operands, params) -> results. `launch` computes them and `allocate` does not.
Launch = Callable[[Kernel, Sequence[Tensor], Params], list[Tensor]]

CPU_HANDLERS = xla_ops_ffi.handlers()["cpu"]
CUDA_HANDLERS = xla_ops_ffi.handlers().get("cuda", {})
xla_ops_ffi.adopt_openmp_of(NATIVE_LIBRARY)

DTYPE_NAMES = {
    dtype: str(dtype).removeprefix("torch.")
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}
INTEGER_DTYPES = frozenset(DTYPES[f"{u}int{bits}"] for u in ("", "u") for bits in (8, 16, 32, 64))


def spec_of(tensor: Tensor) -> Spec:
    return Spec(tensor.shape, DTYPE_NAMES[tensor.dtype])


def as_floats(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in INTEGER_DTYPES else tensor


def is_channels_last(tensor: Tensor) -> bool:
    strides = tensor.stride()
    return len(strides) == 4 and bool(strides[3] > 1 and strides[1] == 1)


def checked_results(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> Sequence[Spec]:
    devices = sorted({str(operand.device) for operand in operands})
    if len(devices) > 1:
        raise bad_argument(kernel.target, "all tensors", "be on the same device", devices)
    if params.get("channels_last"):
        operands = _as_they_lie(operands)
    return kernel.results([spec_of(operand) for operand in operands], params)


def allocate(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    specs = checked_results(kernel, operands, params)
    return [_empty(operands[0], spec, params.get("channels_last")) for spec in specs]


# A tiny call spends most of its time here, hence the plain loops.
def launch(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    first, channels_last = operands[0], params.get("channels_last")
    specs, inputs, results, outputs = [], [], [], []
    for operand in _as_they_lie(operands) if channels_last else operands:
        specs.append(Spec(operand.shape, DTYPE_NAMES[operand.dtype]))
        inputs.append(to_dlpack(operand.contiguous()))
    for spec in kernel.results(specs, params):
        results.append(_empty(first, spec, channels_last))
    for result in _as_they_lie(results) if channels_last else results:
        outputs.append(to_dlpack(result))
    run = _run_on_cpu if first.is_cpu else _run_on_cuda
    run(kernel, first, specs, params, inputs, outputs)
    return results


# The launches whose operands must be as the kernels take them.
REACH_KERNELS: set[Launch] = {launch, allocate}


def _as_they_lie(tensors: Sequence[Tensor]) -> list[Tensor]:
    """PyTorch keeps the axes NCHW whatever the memory holds, and kernels name them in order."""
    return [tensor.permute(0, 2, 3, 1) if tensor.dim() == 4 else tensor for tensor in tensors]


def _empty(like: Tensor, spec: Spec, channels_last: bool | None) -> Tensor:
    shape, dtype = spec.shape, DTYPES[spec.dtype]
    if channels_last and len(shape) == 4:
        shape = (shape[0], shape[3], shape[1], shape[2])
        return torch.empty(
            shape, dtype=dtype, device=like.device, memory_format=torch.channels_last
        )
    # PyTorch parses separate sizes faster than a tuple.
    return like.new_empty(*shape, dtype=dtype) if shape else like.new_empty(size=(), dtype=dtype)


def _run_on_cpu(
    kernel: Kernel,
    first: Tensor,
    specs: Sequence[Spec],
    params: Params,
    inputs: list[Any],
    outputs: list[Any],
) -> None:
    handler, threads = CPU_HANDLERS[kernel.target], torch.get_num_threads()
    xla_ops_ffi.call(handler, inputs, outputs, kernel.attributes, params, threads, 0)


def _stream_of(device: torch.device) -> int:
    return torch.cuda.current_stream(device).cuda_stream


def _run_on_cuda(
    kernel: Kernel,
    first: Tensor,
    specs: Sequence[Spec],
    params: Params,
    inputs: list[Any],
    outputs: list[Any],
) -> None:
    if not CUDA_HANDLERS:
        raise RuntimeError("xla-ops was built without CUDA: reinstall it with nvcc on the PATH")
    deterministic = torch.are_deterministic_algorithms_enabled()
    attributes, workspace = cuda_call(kernel, specs, params, deterministic)
    # The allocator reuses these only in the order of this stream, so they may be freed at once.
    outputs += [to_dlpack(first.new_empty(spec.shape, dtype=torch.uint8)) for spec in workspace]
    handler, stream = CUDA_HANDLERS[kernel.target], _stream_of(first.device)
    xla_ops_ffi.call(handler, inputs, outputs, tuple(sorted(attributes)), attributes, 1, stream)
