#include "box_iou_rotated/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (boxes1, boxes2) -> (iou)
template <int kColumns>
RotatedIou parse(const Call& call) {
  const Array first = call.operand(0, "boxes1").require_float();
  const Array second = call.operand(1, "boxes2").require_float();
  const Shape batch = first.batch(2);
  const int rows = first.dim(-2), columns = second.dim(-2);
  first.require_shape(batch, {rows, kColumns});
  second.require_shape(batch, {columns, kColumns});
  const bool in_double = first.dtype == DType::kF64 || second.dtype == DType::kF64;
  const Array iou = call.result(0, "iou").require_dtype(in_double ? DType::kF64 : DType::kF32);
  return {batch.elements(),
          rows,
          columns,
          in_double,
          kColumns == 7,
          call.optional_attribute<bool>("over_first").value_or(false),
          {first.data, first.dtype},
          {second.data, second.dtype},
          iou.require_shape(batch, {rows, columns}).data};
}

const bool defined = define_target<parse<5>>("xla_ops_box_iou_rotated_v1") &&
                     define_target<parse<7>>("xla_ops_box_iou_3d_v1");

}  // namespace
}  // namespace xla_ops
