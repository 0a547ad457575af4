#pragma once

#include "runtime/call.h"

namespace xla_ops {

// Leading batch axes are flattened into `images`.
struct RotatedIou {
  int64_t images;
  int rows, columns;
  bool in_double, is_3d;
  bool over_first;          // Divides by the first box's area, not the union.
  AnyFloats first, second;  // [images, rows, 5 or 7] and [images, columns, 5 or 7]
  void* iou;                // [images, rows, columns] in the compute type.
};

}  // namespace xla_ops
