#include "box_iou_volumetric/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (boxes1, boxes2) -> (iou)
VolumetricIou parse(const Call& call) {
  const Array first = call.operand(0, "boxes1").require_float();
  const Array second = call.operand(1, "boxes2").require_float();
  const Shape batch = first.batch(2);
  const int rows = first.dim(-2), columns = second.dim(-2);
  first.require_shape(batch, {rows, 6});
  second.require_shape(batch, {columns, 6});
  const bool in_double = first.dtype == DType::kF64 || second.dtype == DType::kF64;
  const Array iou = call.result(0, "iou").require_dtype(in_double ? DType::kF64 : DType::kF32);
  iou.require_shape(batch, {rows, columns});
  return {
      batch.elements(),     rows, columns, {first.data, first.dtype}, {second.data, second.dtype},
      {iou.data, iou.dtype}};
}

const bool defined = define_target<parse>("xla_ops_box_iou_volumetric_v1");

}  // namespace
}  // namespace xla_ops
