#include "points/clouds.h"

namespace xla_ops {

Clouds parse_clouds(const Call& call, size_t valid_at, bool has_features) {
  const Array points = call.operand(0, "points").require_float();
  const Shape batch = points.batch(2);
  const int size = points.dim(-2), columns = has_features ? greater<int>(points.dim(-1), 3) : 3;
  points.require_shape(batch, {size, columns});
  require(size < 1 << 30, "points must have fewer than 2^30 rows, got ", size);
  const void* valid = nullptr;
  if (call.operands.size() > valid_at) {
    const Array flags = call.operand(valid_at, "valid").require_dtype(DType::kBool);
    valid = flags.require_shape(batch, {size}).data;
  }
  return {batch.elements(),
          size,
          columns,
          {points.data, points.dtype},
          static_cast<const uint8_t*>(valid)};
}

Array parse_rows(const Call& call, size_t index, const char* name, int columns) {
  const Array points = call.operand(0, "points"), rows = call.operand(index, name).require_float();
  rows.require_shape(points.batch(2), {rows.dim(-2), columns});
  require(rows.dim(-2) < 1 << 30, name, " must have fewer than 2^30 rows, got ", rows.dim(-2));
  require((rows.dtype == DType::kF64) == (points.dtype == DType::kF64), name,
          " must be float64 if and only if points is, got ", rows.dtype, " and ", points.dtype);
  return rows;
}

}  // namespace xla_ops
