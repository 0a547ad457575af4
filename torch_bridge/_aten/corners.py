"""Bilinear samples of a map that is surrounded by zeros, and their slopes."""

import torch
from torch import Tensor


class Corners:
    """Where samples lie, and the weights of their corners.

    Samples are `[N, group, channel, corner, P]`. A table is `[N, group, channel, pixel]`, with a
    last pixel of 0 for the corners that are off the map.
    """

    def __init__(self, y: Tensor, x: Tensor, height: int, width: int) -> None:
        near = (y >= -1) & (y < height) & (x >= -1) & (x < width)
        is_nan = y.isnan() | x.isnan()
        corner = torch.arange(4, device=y.device)[:, None]

        def along(at: Tensor, is_far: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            cell = torch.where(near, at, 0).detach().floor()
            # A NaN on either axis must reach the slopes along both.
            fraction = torch.where(near | is_nan, at, 0) - cell + torch.where(is_nan, torch.nan, 0)
            share = torch.where(is_far, fraction, 1 - fraction)
            return cell.long() + is_far, share, 2 * is_far.to(at.dtype) - 1

        row, y_share, y_sign = along(y, corner >= 2)
        column, x_share, x_sign = along(x, corner % 2 == 1)
        on_map = near & (row >= 0) & (row < height) & (column >= 0) & (column < width)
        self._places = torch.where(on_map, row * width + column, height * width)
        self.weights = y_share * x_share
        # The derivatives of the weights along y, along x, and along both.
        self.y_slopes, self.x_slopes = y_sign * x_share, y_share * x_sign
        self.twist = y_sign * x_sign

    def _index(self, table: Tensor) -> Tensor:
        return self._places.flatten(3).expand(*table.shape[:3], -1)

    def read(self, table: Tensor) -> Tensor:
        return table.gather(3, self._index(table)).unflatten(3, self._places.shape[3:])

    def add(self, table: Tensor, terms: Tensor) -> Tensor:
        return table.scatter_add(3, self._index(table), terms.flatten(3))
