#pragma once

#include "nms/geometry.h"

namespace xla_ops {

// Leading batch axes are flattened into `images`.
struct VolumetricIou {
  int64_t images;
  int rows, columns;
  AnyFloats first, second;  // [images, rows, 6] and [images, columns, 6]
  FloatBuffer iou;          // [images, rows, columns] in the compute type.
};

}  // namespace xla_ops
