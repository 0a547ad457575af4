"""`from_flax`, which can be imported without Flax."""

from typing import TYPE_CHECKING

from xla_ops.extend.installation import require

if TYPE_CHECKING:
    from flax import nnx

    from torch_bridge._convert.flax_module import FlaxModule


def from_flax(module: "nnx.Module") -> "FlaxModule":
    """Wraps a Flax NNX module, so that PyTorch can call, train and save it.

    Its `nnx.Param`s become parameters, and its other variables become buffers, such as running
    statistics and random streams. All are copies, named by their paths: `layers.0.kernel`.
    It starts on PyTorch's default device and in the module's mode,
    and `train()` and `eval()` are Flax's.

    Args:
        module: It is left as it is.

    Returns:
        An `nn.Module`, whose `to_flax()` gives a Flax module with the present values.

    Examples:
        >>> from flax import nnx
        >>> layer = torch_bridge.from_flax(nnx.Linear(3, 2, rngs=nnx.Rngs(0)))
        >>> layer(torch.ones(5, 3)).sum().backward()
        >>> layer.bias.grad.tolist()
        [5.0, 5.0]
    """
    require("flax", "0.12", "from_flax", "xla-ops[flax]")
    from torch_bridge._convert.flax_module import FlaxModule

    return FlaxModule(module)
