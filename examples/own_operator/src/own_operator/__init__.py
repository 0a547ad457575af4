import ctypes
from importlib.resources import files

import numpy as np

from xla_ops.extend import define

library = ctypes.CDLL(str(files(__name__) / "kernels.so"))


def handlers(name):
    return {p: kernel for p in ("cpu", "cuda") if (kernel := getattr(library, f"{name}_{p}", None))}


def reference(xp, x, weight, *, eps):
    return x / xp.sqrt(xp.mean(x**2, axis=-1, keepdims=True) + eps) * weight


@define("own::rms_norm_vjp", handlers("backward"), axes="...d, ...d, d -> ...d, ...d")
def vjp(grad, x, weight, *, eps: np.float32):
    return x, x  # The gradient of x, and each row's share of the weight's.


@define(
    "own::rms_norm", handlers("forward"), axes="...d, d -> ...d", reference=reference, backward=vjp
)
def rms_norm(x, weight, *, eps: np.float32 = 1e-5):
    """Divides each row by its root mean square, and multiplies it by the weight."""
    return x
