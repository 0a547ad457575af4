"""Forms with fixed shapes, for the functions that PyTorch's export cannot trace as they are."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from torch_bridge import _torch_private as private
from torch_bridge._typing import Args, Function, Kwargs
from torch_bridge.lowering._ctc import ctc_loss
from torch_bridge.lowering._experts import grouped_mm
from torch_bridge.lowering._linalg import is_vector


def _bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    if not minlength or input.dim() != 1 or input.is_floating_point():
        return NotImplemented
    fits = ((input >= 0) & (input < minlength)).all()
    private.assert_value(fits, "bincount has a fixed length, so its input must be below minlength")
    if weights is None:
        weights = torch.ones_like(input, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return weights.new_zeros(minlength).scatter_add(0, input.long(), weights)


def _matrix_rank(
    input: Tensor, *args: object, atol: Any = None, rtol: Any = None, **more: object
) -> Tensor:
    """PyTorch's own would take its tolerances in float64."""
    if args or more.keys() - {"hermitian"} or not input.numel():
        return NotImplemented
    a = input.detach()
    values = torch.linalg.eigvalsh(a).abs() if more.get("hermitian") else torch.linalg.svdvals(a)
    atol = torch.as_tensor(atol if atol is not None else 0, dtype=values.dtype, device=a.device)
    if rtol is None:
        rtol = (atol <= 0) * (torch.finfo(values.dtype).eps * torch.sym_max(*a.shape[-2:]))
    return (values > torch.maximum(atol, rtol * values.amax(-1))[..., None]).sum(-1)


def _lstsq(
    input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> tuple[Tensor, ...]:
    """Where PyTorch gives residuals only at full rank, they are given at any."""
    if not input.numel():
        return NotImplemented
    driver = driver or ("gelsy" if input.is_cpu else "gels")
    columns = b[..., None] if (is_one := is_vector(b, input)) else b
    rtol = 0.0 if driver == "gels" else rcond
    solution = torch.linalg.pinv(input, rtol=rtol) @ columns
    residuals = singular_values = input.real.new_empty(0)
    rank = input.new_empty(0, dtype=torch.int64)
    if driver != "gelsy" and input.shape[-2] > input.shape[-1]:
        residuals = (input @ solution - columns).abs().square().sum(-2)
    if driver != "gels":
        rank = _matrix_rank(input, rtol=rtol)
    if driver in ("gelsd", "gelss"):
        singular_values = torch.linalg.svdvals(input.detach())
    solution = solution[..., 0] if is_one else solution
    return torch.return_types.linalg_lstsq((solution, residuals, rank, singular_values))  # type: ignore[attr-defined]


def _grouped_mm(
    x: Tensor,
    y: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    is_usual = bias is None and out_dtype in (None, x.dtype)
    return grouped_mm(x, y, offs) if is_usual else NotImplemented


def _lstm(
    input: Tensor, hx: Tensor | Sequence[Tensor], *args: object, **kwargs: object
) -> tuple[Tensor, ...]:
    """While it is traced, PyTorch 2.11 may give the final states one axis too many."""
    if isinstance(hx, Tensor):  # The batch sizes of a packed sequence.
        return NotImplemented
    output, *finals = torch.lstm(input, hx, *args, **kwargs)  # type: ignore[call-overload]
    return output, *[new.reshape_as(old) for new, old in zip(finals, hx, strict=True)]


_FORMS: dict[object, Function] = {
    functional.ctc_loss: ctc_loss,
    torch.ctc_loss: ctc_loss,
    torch.lstm: _lstm,
    torch.bincount: _bincount,
    Tensor.bincount: _bincount,
    torch.linalg.lstsq: _lstsq,
    torch.linalg.matrix_rank: _matrix_rank,
}
# transformers defines its operator only when a model needs it.
_GROUPED_PRODUCTS = "_grouped_mm", "grouped_mm_fallback", "grouped_mm_fallback.default"


class TraceableForms(TorchFunctionMode):
    def __torch_function__(
        self, func: Function, types: object, args: Args = (), kwargs: Kwargs | None = None
    ) -> object:
        is_grouped = getattr(func, "__name__", "") in _GROUPED_PRODUCTS
        form, kwargs = _grouped_mm if is_grouped else _FORMS.get(func), kwargs or {}
        result = form(*args, **kwargs) if form else NotImplemented
        return func(*args, **kwargs) if result is NotImplemented else result
