"""The functions of `mmcv._ext` that are built from other operators. A compiled mmcv keeps them."""

import functools
from typing import Any

from torch import Tensor

from torch_bridge._accelerate.for_mmcv import (
    batch_norm,
    cuboids,
    features,
    points,
    polygons,
    voxels,
)
from torch_bridge._accelerate.for_mmcv.extension import add_gradients
from torch_bridge._typing import Function


def _writing(layer: Function) -> Function:
    def forward(*args: Tensor, **given: Any) -> None:
        args[-1].copy_(layer(*args[:-1], **given))

    return forward


def _transposed(layer: Function) -> Function:
    """For a layer that is linear in its first tensor, which is the only one with a gradient."""

    def backward(grad: Tensor, *args: Tensor, **given: Any) -> None:
        *others, total = args
        add_gradients(lambda x: layer(x, *others, **given), [total], grad, [total])

    return backward


def _psa_mask(input: Tensor, psa_type: int, h_mask: int, w_mask: int, **_: int) -> Tensor:
    return features.psa_mask(input, psa_type, h_mask, w_mask)


def _pooling(layer: Function) -> Function:
    def pool(*arrays: Tensor, pooled_height: int, pooled_width: int, **given: Any) -> Tensor:
        return layer(*arrays, (pooled_height, pooled_width), **given)

    return pool


_deform_roi_pool = _pooling(features.deform_roi_pool)


def _deform_roi_pool_backward(*args: Tensor, **given: Any) -> None:
    grad, input, rois, offset, *totals = args

    def pool(maps: Tensor, moves: Tensor) -> Tensor:
        return _deform_roi_pool(maps, rois, moves, **given)

    add_gradients(pool, [input, offset], grad, totals)


def _carafe_forward(
    maps: Tensor, masks: Tensor, saved: Tensor, *args: Tensor, **given: Any
) -> None:
    """The backward pass is given `saved` in place of the maps."""
    saved.copy_(maps)
    args[-1].copy_(features.carafe(maps, masks, **given))


def _carafe_backward(
    grad: Tensor, maps: Tensor, masks: Tensor, *args: Tensor, **given: Any
) -> None:
    add_gradients(functools.partial(features.carafe, **given), [maps, masks], grad, args[-2:])


def _chamfer_distance_backward(*args: Tensor) -> None:
    sets, nearest, grads, totals = (args[n : n + 2] for n in range(0, 8, 2))
    for side, step in enumerate((1, -1)):
        distances = functools.partial(polygons.squared_distances, nearest=nearest[side])
        add_gradients(distances, sets[::step], grads[side], totals[::step])


def _assign_score_withk_forward(*args: Tensor, **_: int) -> None:
    for *cloud, output in zip(*(x.split(1) for x in args), strict=True):  # To bound the memory.
        output.copy_(points.assigned_scores(*cloud))


def _assign_score_withk_backward(*args: Tensor, **_: int) -> None:
    for grad, *cloud in zip(*(x.split(1) for x in args), strict=True):
        assign = functools.partial(points.assigned_scores, indices=cloud[3])
        add_gradients(assign, cloud[:3], grad, cloud[4:])


_LINEAR: dict[str, Function] = {
    "rotated_feature_align": features.rotated_feature_align,
    "active_rotated_filter": features.active_rotated_filter,
    "riroi_align_rotated": _pooling(features.riroi_align_rotated),
    "psamask": _psa_mask,
}
_AS_NAMED: tuple[Function, ...] = (
    polygons.convex_iou,
    polygons.convex_giou,
    polygons.min_area_polygons,
    polygons.points_in_polygons_forward,
    polygons.box_iou_quadri,
    polygons.nms_quadri,
    polygons.chamfer_distance_forward,
    batch_norm.sync_bn_forward_mean,
    batch_norm.sync_bn_forward_var,
    batch_norm.sync_bn_forward_output,
    batch_norm.sync_bn_backward_param,
    batch_norm.sync_bn_backward_data,
    points.furthest_point_sampling_with_dist_forward,
    points.ball_query_forward,
    points.stack_ball_query_forward,
    points.three_nn_forward,
    points.gather_points_forward,
    points.gather_points_backward,
    points.stack_group_points_forward,
    points.stack_group_points_backward,
    points.three_interpolate_forward,
    points.three_interpolate_backward,
    voxels.hard_voxelize_forward,
    voxels.dynamic_voxelize_forward,
    voxels.dynamic_point_to_voxel_forward,
    voxels.dynamic_point_to_voxel_backward,
    cuboids.points_in_boxes_cpu_forward,
    cuboids.roipoint_pool3d_forward,
    cuboids.roiaware_pool3d_forward,
    cuboids.roiaware_pool3d_backward,
    cuboids.iou3d_boxes_overlap_bev_forward,
    cuboids.iou3d_nms3d_forward,
    cuboids.iou3d_nms3d_normal_forward,
)
FUNCTIONS: dict[str, Function] = {
    **{function.__name__: function for function in _AS_NAMED},
    **{f"{name}_forward": _writing(layer) for name, layer in _LINEAR.items()},
    **{f"{name}_backward": _transposed(layer) for name, layer in _LINEAR.items()},
    "chamfer_distance_backward": _chamfer_distance_backward,
    "deform_roi_pool_forward": _writing(_deform_roi_pool),
    "deform_roi_pool_backward": _deform_roi_pool_backward,
    "group_points_forward": points.gather_points_forward,
    "group_points_backward": points.gather_points_backward,
    "assign_score_withk_forward": _assign_score_withk_forward,
    "assign_score_withk_backward": _assign_score_withk_backward,
    "carafe_forward": _carafe_forward,
    "carafe_backward": _carafe_backward,
    "carafe_naive_forward": _writing(features.carafe),
    "carafe_naive_backward": _carafe_backward,
}
