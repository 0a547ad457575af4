"""All that `torch_bridge` takes from this package, besides its public names.

An operator's record is `registry.operators[name]`, so a new one needs no line here.
"""

# ruff: noqa: F401
from xla_ops._core.arrays import INDEX, Array, Dim, Spec
from xla_ops._core.checks import (
    Size2d,
    bad_argument,
    bad_shape,
    check_choice,
    check_float,
    check_shape,
    pair,
)
from xla_ops._core.cuda import Cuda
from xla_ops._core.launch import Launch
from xla_ops._core.operator import Operator, Settings, repeated
from xla_ops._core.registry import registry
from xla_ops._core.results import NamedResult
from xla_ops._core.rotated import rotated_columns, rotated_iou
from xla_ops._installation import (
    NO_CUDA,
    NO_ROCM,
    serves_card,
    why_card_refuses,
    why_jaxlib_refuses,
)
from xla_ops._jax.call import Call
from xla_ops._jax.launch import InJax
from xla_ops._jax.lowering import warn_once
from xla_ops._jax.meshes import explicitly_sharded, on_automatic_axes
from xla_ops._jax.namespace import quotient
from xla_ops._jax.primitive import bind
from xla_ops._jax.results import register_result
from xla_ops._ops.box_iou_rotated import iou_of_all_pairs
from xla_ops._ops.ms_deform_attn.plain import levels_in
from xla_ops._ops.multiclass_nms import plain as multiclass
from xla_ops._ops.multiscale_roi_align import area_bounds, check_map_count
from xla_ops._ops.nms.selection import Suppression, upright_iou
from xla_ops._ops.out_dtype import float_convolution, products, promotion
from xla_ops._ops.out_dtype.settings import Product, Window
from xla_ops._ops.paired_iou_rotated import broadcast_pairs
from xla_ops._ops.roi import Pooling, check_index_type
from xla_ops._ops.roi.placement import Boxes
from xla_ops._ops.roi_pool.plain import round_away_from_zero
from xla_ops._ops.soft_nms import kept_softly
from xla_ops._ops.soft_nms.derivative import lowered_scores
from xla_ops._requirements import require
