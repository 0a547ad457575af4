#include "paste_masks/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (masks, boxes) -> (pasted)
template <bool kIsBinary>
Paste parse(const Call& call) {
  const Array masks = call.operand(0, "masks").require_float();
  const Shape batch = masks.batch(3);
  const int64_t side = masks.dim(-1), padding = call.attribute<int64_t>("padding");
  masks.require_shape(batch, {1, side, side});
  require(side >= 1 && side < 1 << 20, "masks must have a side from 1 to below 2^20, got ", side);
  require(padding >= 0 && padding < 1 << 20, "padding must be from 0 to below 2^20, got ", padding);
  const Array boxes = call.operand(1, "boxes").require_float().require_shape(batch, {4});
  const Array pasted =
      call.result(0, "pasted").require_dtype(kIsBinary ? DType::kBool : masks.dtype);
  pasted.require_shape(batch, {1, pasted.dim(-2), pasted.dim(-1)});
  return {batch.elements(),
          int(side),
          int(padding),
          int(pasted.dim(-2)),
          int(pasted.dim(-1)),
          {masks.data, masks.dtype},
          {boxes.data, boxes.dtype},
          kIsBinary,
          kIsBinary ? call.attribute<double>("threshold") : 0,
          {pasted.data, pasted.dtype}};
}

const bool defined = define_target<parse<false>>("xla_ops_paste_masks_v1") &&
                     define_target<parse<true>>("xla_ops_paste_binary_masks_v1");

}  // namespace
}  // namespace xla_ops
