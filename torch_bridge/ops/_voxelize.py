"""`voxelize` for PyTorch."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._results import pytree
from xla_ops.extend.builtin import VOXELIZE, as_numbers, from_voxels, to_voxels


def _gradients(_: Arguments, kept: Sequence[Tensor], *grads: Tensor) -> dict[str, Tensor]:
    return {"points": from_voxels(TORCH, grads[0], kept[1])}


def _tangents(args: Arguments, kept: Sequence[Tensor], dots: Arguments) -> list[Tensor | None]:
    return [to_voxels(TORCH, args.max_points, dots.points, *kept), *[None] * 4]


_op = define(
    schema_of(VOXELIZE),
    lambda launch, *args: tuple(launch.call(VOXELIZE, *args)),
    VOXELIZE,
    derivatives=Derivatives(_gradients, _tangents, (), (2, 4)),
)


@pytree
class Voxels(NamedTuple):
    """The result of `voxelize`, with room for `V` voxels of `P` points.

    Attributes:
        voxels: `[..., V, P, 3 + F]` in the type of the points, padded with 0.
        coordinates: `[..., V, 3]`, each voxel's cell as `(x, y, z)`, padded with -1.
        sizes: `[..., V]`, how many points each holds, padded with 0.
        count: `[...]`, how many voxels are not padding.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.voxelize(points, (2, 2, 2), (0, 0, 0, 8, 8, 8), 4, 3).count.item()
        2
    """

    voxels: Tensor
    coordinates: Tensor
    sizes: Tensor
    count: Tensor  # type: ignore[assignment]


def voxelize(
    points: Tensor,
    voxel_size: Sequence[float],
    bounds: Sequence[float],
    max_points: int,
    max_voxels: int,
    *,
    valid: Tensor | None = None,
) -> Voxels:
    """Groups points by the cells of a grid. Voxels come in the order of their first points.

    Args:
        points: `[..., N, 3 + F]`: x, y, z and any features. Leading axes are separate clouds.
        voxel_size: A cell's sides along x, y and z.
        bounds: `(x1, y1, z1, x2, y2, z2)`. The grid starts at the low corner, and has
            `round((high - low) / voxel_size)` cells. Points outside it are dropped.
        max_points: A voxel keeps its first points, up to this many.
        max_voxels: The length of the result. Later voxels are dropped.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.

    Returns:
        `(voxels, coordinates, sizes, count)`. The voxels pass gradients to the points.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> found = ops.voxelize(points, (2, 2, 2), (0, 0, 0, 8, 8, 8), 4, 3)
        >>> found.coordinates.tolist(), found.sizes.tolist()
        ([[0, 0, 0], [2, 0, 0], [-1, -1, -1]], [2, 1, 0])
    """
    grid = as_numbers("voxel_size", voxel_size), as_numbers("bounds", bounds)
    return Voxels(*_op(points, *grid, max_points, max_voxels, valid)[:4])
