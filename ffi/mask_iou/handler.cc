#include "mask_iou/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

MaskSet parse_masks(const Array& masks) {
  const int64_t pixels = masks.require_dtype(DType::kBool).dim(-2) * masks.dim(-1);
  require(pixels <= kMaxExtent, "each of ", masks.name, " must have fewer than 2^31 pixels");
  return {static_cast<const uint8_t*>(masks.data), int(masks.dim(-3)), int(pixels)};
}

// (masks1, masks2) -> (iou)
MaskIou overlaps(const Call& call) {
  const Array first = call.operand(0, "masks1"), second = call.operand(1, "masks2");
  const Shape batch = first.batch(3);
  second.require_shape(batch, {second.dim(-3), first.dim(-2), first.dim(-1)});
  const Array iou = call.result(0, "iou").require_dtype(DType::kF32);
  iou.require_shape(batch, {first.dim(-3), second.dim(-3)});
  return {batch.elements(), parse_masks(first), parse_masks(second), static_cast<float*>(iou.data),
          Workspace::after(call, 1)};
}

// As NMS, with masks in place of the boxes.
MaskNms suppression(const Call& call) {
  const Array masks = call.operand(0, "masks");
  return {parse_masks(masks), parse_candidates(call, masks.batch(3), masks.dim(-3))};
}

const bool defined = define_target<overlaps>("xla_ops_mask_iou_v1") &&
                     define_target<suppression>("xla_ops_mask_nms_v1");

}  // namespace
}  // namespace xla_ops
