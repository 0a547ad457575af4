"""`points_in_boxes` for PyTorch."""

from torch import Tensor

from torch_bridge._core.library import define
from torch_bridge._core.schemas import schema_of
from xla_ops.extend.builtin import POINTS_IN_BOXES

_op = define(
    schema_of(POINTS_IN_BOXES),
    lambda launch, *args: launch.call(POINTS_IN_BOXES, *args)[0],
    POINTS_IN_BOXES,
)


def points_in_boxes(points: Tensor, boxes: Tensor, *, valid: Tensor | None = None) -> Tensor:
    """The first box that holds each point. A box's sides are open, and its top and bottom closed.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        boxes: `[..., M, 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y. One that is not finite holds nothing.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.

    Returns:
        `[..., N]` indices in int64, and -1 for a point that is in no box.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.points_in_boxes(points, torch.tensor([[4.0, 0, 0, 7, 1, 1, 0]])).tolist()
        [-1, 0, 0]
    """
    return _op(points, boxes, valid)
