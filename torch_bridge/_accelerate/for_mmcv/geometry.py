"""Hulls and overlaps of small polygons. Points are `[..., n, 2]`, in float64."""

import torch
from torch import Tensor


def cross(a: Tensor, b: Tensor) -> Tensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def edges_of(polygons: Tensor) -> Tensor:
    return polygons.roll(-1, -2) - polygons


def signed_area(polygons: Tensor) -> Tensor:
    return cross(polygons - polygons[..., :1, :], edges_of(polygons)).sum(-1) / 2


def _hull_order(points: Tensor) -> Tensor:
    """Wraps each set from its lowest point, taking the least turn and then the longest step."""
    x, y = points.unbind(-1)
    start = torch.where(y == y.amin(-1, True), x, torch.inf).argmin(-1, True)
    x, y = x - x.gather(-1, start), y - y.gather(-1, start)
    # Points this close are one, since the direction between them is only rounding.
    near = (x * x + y * y).amax(-1, True) * 1e-18
    order, is_closed = [start], torch.zeros_like(start, dtype=torch.bool)
    ahead_x, ahead_y, dx, dy = torch.ones_like(near), torch.zeros_like(near), x, y
    for _ in range(points.shape[-2] - 1):
        length = dx * dx + dy * dy
        turn = torch.atan2((ahead_x * dy - ahead_y * dx).abs(), ahead_x * dx + ahead_y * dy)
        turn = torch.where(length > near, turn, torch.inf)
        best = torch.where(turn <= turn.amin(-1, True) + 1e-12, length, -1).argmax(-1, True)
        at_x, at_y = x.gather(-1, best), y.gather(-1, best)
        is_closed |= at_x * at_x + at_y * at_y <= near
        if is_closed.all():
            break
        order.append(torch.where(is_closed, start, best))
        ahead_x, ahead_y, dx, dy = dx.gather(-1, best), dy.gather(-1, best), x - at_x, y - at_y
    return torch.cat(order, -1)


def hull_of(points: Tensor) -> Tensor:
    """Its area is positive, and its first corner repeats as padding. It is NaN unless finite."""
    corners = points.take_along_dim(_hull_order(points.detach())[..., None], -2)
    return torch.where(points.isfinite().all((-2, -1), True), corners, torch.nan)


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """The area that two simple polygons share.

    A polygon is the signed sum of the strips under its edges. So the overlap is a signed sum of
    the areas between each pair of edges, which has no special case for edges that touch.
    """
    # An upright edge has no strip, and so no gradient. Nobody draws edges at this angle.
    turn, origin = first.new_tensor([1.0, 0.5772156649]), second[..., :1, :].detach()
    turn = turn / turn.norm()

    def strips(polygons: Tensor, axis: int) -> list[Tensor]:
        x, y = ((polygons - origin) * turn).sum(-1), cross(turn, polygons - origin)
        end = x.roll(-1, -1)
        slope = (y.roll(-1, -1) - y) / torch.where(end == x, 1, end - x)
        parts = x.minimum(end), x.maximum(end), (end - x).sign(), x, y, slope
        return [part.unsqueeze(axis) for part in parts]

    (low1, high1, sign1, x1, y1, slope1) = strips(first, -1)
    (low2, high2, sign2, x2, y2, slope2) = strips(second, -2)
    low, high = low1.maximum(low2), high1.minimum(high2)
    left, right = (y1 + slope1 * (x - x1) - y2 - slope2 * (x - x2) for x in (low, high))
    gaps, is_crossed = left.abs() + right.abs(), left * right < 0
    gaps = torch.where(is_crossed, (left**2 + right**2) / torch.where(is_crossed, gaps, 1), gaps)
    return (sign1 * sign2 * (high - low).clamp(min=0) * gaps).sum((-2, -1)).abs() / 4


def may_meet(first: Tensor, second: Tensor) -> Tensor:
    """`[N, K]`, false where the upright boxes around two sets of points are apart."""
    (low1, high1), (low2, high2) = first.aminmax(dim=1), second.aminmax(dim=1)
    return ~((low1[:, None] > high2) | (high1[:, None] < low2)).any(2)


def smallest_rectangles(points: Tensor) -> Tensor:
    """One side lies along an edge of the hull. Among equal areas, the first edge is taken."""
    hull = hull_of(points)
    edges = edges_of(hull)
    angles = torch.atan2(edges[..., 1], edges[..., 0]).remainder(torch.pi / 2)
    along = torch.stack([angles.cos(), angles.sin()], -1)[:, :, None]
    moved = (hull - hull[:, :1])[:, None]
    turned = torch.stack([(along * moved).sum(-1), cross(along, moved)], -1)
    low, high = turned.aminmax(dim=2)
    areas = (high - low).prod(-1)
    best = (areas <= areas.amin(1, True) * (1 + 1e-9)).byte().argmax(1)[:, None, None]
    low, high, along = (x.take_along_dim(best, 1) for x in (low, high, along[:, :, 0]))
    is_high = torch.tensor([[1, 0], [0, 0], [0, 1], [1, 1]], dtype=torch.bool, device=low.device)
    u, v = torch.where(is_high, high, low).unbind(-1)
    cos, sin = along.unbind(-1)
    return hull[:, :1] + torch.stack([u * cos - v * sin, u * sin + v * cos], -1)
