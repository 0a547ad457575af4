#include "points_in_boxes/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (points, boxes[, valid]) -> (indices)
PointsInBoxes parse(const Call& call) {
  const Clouds clouds = parse_clouds(call, 2);
  const Array boxes = parse_rows(call, 1, "boxes", 7);
  const Array owners = call.result(0, "indices").require_shape(boxes.batch(2), {clouds.size});
  return {clouds, int(boxes.dim(-2)), {boxes.data, boxes.dtype}, owners.as_indices()};
}

const bool defined = define_target<parse>("xla_ops_points_in_boxes_v1");

}  // namespace
}  // namespace xla_ops
