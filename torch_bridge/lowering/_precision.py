"""The settings that lowerings run under. float32 products are in TF32 only where PyTorch's are."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple

import jax
import torch

_of_convolutions: contextvars.ContextVar[str] = contextvars.ContextVar("precision")


class Precision(NamedTuple):
    """Where PyTorch allows TF32 on a GPU: by default in convolutions, and not in other products."""

    tf32_products: bool
    tf32_convolutions: bool

    @classmethod
    def now(cls) -> "Precision":
        products, convolutions = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
        return cls(products.fp32_precision == "tf32", convolutions.fp32_precision == "tf32")


@contextlib.contextmanager
def as_pytorch_computes(precision: Precision) -> Iterator[None]:
    """A precision that the user has set in JAX holds for all products."""
    chosen = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
    # "high" is TF32 on a GPU, and finer than that everywhere else.
    products, convolutions = (chosen or ("high" if tf32 else "highest") for tf32 in precision)
    outer = _of_convolutions.set(convolutions)
    try:
        with (
            jax.numpy_rank_promotion("allow"),
            jax.numpy_dtype_promotion("standard"),
            jax.default_matmul_precision(products),
        ):
            yield
    finally:
        _of_convolutions.reset(outer)


@contextlib.contextmanager
def at_convolution_precision() -> Iterator[None]:
    with jax.default_matmul_precision(_of_convolutions.get("highest")):
        yield
