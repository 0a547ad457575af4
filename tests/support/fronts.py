"""Both frameworks behind one interface: NumPy in and out, with feature maps always NCHW."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import torch

import xla_ops
from torch_bridge import ops, out_dtype
from xla_ops.extend.builtin import operators

BFLOAT16 = np.dtype(jnp.bfloat16)
FLOAT_TYPES = [np.dtype(np.float16), BFLOAT16, np.dtype(np.float32), np.dtype(np.float64)]
LAYOUTS = ["NCHW", "NHWC"]


def to_torch(array, device="cpu"):
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.astype(np.float32)).bfloat16().to(device)
    return torch.from_numpy(array.copy()).to(device)


def to_numpy(tensor):
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:
        return tensor.float().numpy().astype(BFLOAT16)
    return tensor.numpy()


def map_arrays(function, tree):
    return jax.tree.map(lambda x: function(x) if isinstance(x, np.ndarray) else x, tree)


def _field_of(result, field):
    return getattr(result, field) if field else result


class TorchFront:
    name = "torch"

    def __init__(self, platform):
        self.platform = platform
        self.raises_on_bad_index = platform.raises_on_bad_index

    def _tensors(self, tree, layout):
        def convert(array):
            tensor = to_torch(array, self.platform.device)
            if layout == "NHWC" and tensor.dim() >= 4:
                return tensor.movedim(1, -1).contiguous().movedim(-1, 1)
            return tensor

        return map_arrays(convert, tree)

    def call(self, op, *args, layout="NCHW", **kwargs):
        args, kwargs = self._tensors((args, kwargs), layout)
        return jax.tree.map(to_numpy, getattr(ops, op)(*args, **kwargs))

    def vjp(self, op, cotangent, *args, wrt=(0,), layout="NCHW", field=None, **kwargs):
        """The gradients of the positional arguments in `wrt`, through the result or its `field`."""
        cotangent, args, kwargs = self._tensors((cotangent, args, kwargs), layout)
        trained = jax.tree.map(torch.Tensor.requires_grad_, [args[i] for i in wrt])
        leaves, tree = jax.tree.flatten(trained)
        result = _field_of(getattr(ops, op)(*args, **kwargs), field)
        gradients = torch.autograd.grad(result, leaves, cotangent)
        return tree.unflatten(map(to_numpy, gradients))

    def out_dtype(self, op, dtype, *args):
        overload = getattr(
            getattr(torch.ops.aten, op), "Tensor" if op in ("mul", "div") else "default"
        )
        return to_numpy(out_dtype(overload, getattr(torch, dtype), *self._tensors(args, "NCHW")))

    def padded_nms(self, boxes, scores, iou_threshold, **kwargs):
        return self.call("padded_nms", boxes, scores, iou_threshold, **kwargs)

    def padded(self, op, *args, **kwargs):
        """The form of a selection that has a fixed shape."""
        return self.call(f"padded_{op}", *args, **kwargs)

    def nms(self, boxes, scores, iou_threshold, idxs=None):
        if idxs is None:
            return self.call("nms", boxes, scores, iou_threshold)
        return self.call("batched_nms", boxes, scores, idxs, iou_threshold)


class JaxFront:
    name = "jax"
    raises_on_bad_index = False
    implementation = None

    def __init__(self, platform):
        self.platform = platform

    def _jitted(self, function, tree, wide=False):
        """Runs under `jit`, with 64-bit types only if an array has one."""
        leaves, structure = jax.tree.flatten(tree)
        arrays = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray)}

        def traced(arrays):
            return function(*structure.unflatten(arrays.get(i, x) for i, x in enumerate(leaves)))

        wide = wide or any(array.dtype.itemsize == 8 for array in arrays.values())
        with jax.enable_x64(wide), jax.default_device(jax.devices(self.platform.device)[0]):
            return jax.tree.map(np.asarray, jax.jit(traced)(arrays))

    def function(self, op, layout):
        """The operator as a function of NCHW arrays."""
        function = getattr(xla_ops, op)
        if self.implementation:
            function = functools.partial(function, implementation=self.implementation)
        if layout == "NCHW":
            return function

        def to_nhwc(x):
            return jnp.moveaxis(x, 1, -1) if getattr(x, "ndim", 0) >= 4 else x

        def through_nhwc(*args, **kwargs):
            given = inspect.signature(function).bind(*args, **kwargs).arguments
            fixed = {o.name for o in operators[op].operands if not o.has_layout}
            moved = {k: x if k in fixed else jax.tree.map(to_nhwc, x) for k, x in given.items()}
            rank = jax.tree.leaves(next(iter(given.values())))[0].ndim
            return jnp.moveaxis(function(**moved, layout="NHWC"), -1, 1 - rank)

        return through_nhwc

    def call(self, op, *args, layout="NCHW", **kwargs):
        return self._jitted(lambda a, k: self.function(op, layout)(*a, **k), (args, kwargs))

    def vjp(self, op, cotangent, *args, wrt=(0,), layout="NCHW", field=None, **kwargs):
        def gradients(cotangent, args, kwargs):
            def of_trained(*trained):
                given = dict(enumerate(args)) | dict(zip(wrt, trained, strict=True))
                return _field_of(self.function(op, layout)(*given.values(), **kwargs), field)

            return list(jax.vjp(of_trained, *[args[i] for i in wrt])[1](cotangent))

        return self._jitted(gradients, (cotangent, args, kwargs))

    def out_dtype(self, op, dtype, *args):
        function = functools.partial(self.function("out_dtype", "NCHW"), op, dtype)
        return self._jitted(function, args, wide=dtype.endswith("64"))

    padded = call

    def padded_nms(self, boxes, scores, iou_threshold, idxs=None, **kwargs):
        if idxs is None:
            return self.call("nms", boxes, scores, iou_threshold, **kwargs)
        return self.call("batched_nms", boxes, scores, idxs, iou_threshold, **kwargs)

    def nms(self, boxes, scores, iou_threshold, idxs=None):
        indices, count = self.padded_nms(boxes, scores, iou_threshold, idxs)
        return indices[:count]


class PortableFront(JaxFront):
    name = "portable"
    implementation = "xla"
