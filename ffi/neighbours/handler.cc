#include "neighbours/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (points[, valid]) -> (indices)
FurthestPoints furthest(const Call& call) {
  const Clouds clouds = parse_clouds(call, 1);
  const Array indices = call.result(0, "indices");
  const int samples = indices.dim(-1);
  indices.require_shape(call.operands[0].batch(2), {samples});
  return {clouds, samples, indices.as_indices(), Workspace::after(call, 1)};
}

Search search(const Call& call) {
  const Clouds clouds = parse_clouds(call, 2);
  const Array queries = parse_rows(call, 1, "queries", 3), indices = call.result(0, "indices");
  const int size = queries.dim(-2), k = indices.dim(-1);
  return {clouds,
          {clouds.count, size, 3, {queries.data, queries.dtype}, nullptr},
          k,
          indices.require_shape(queries.batch(1), {k}).as_indices(),
          Workspace::after(call, 2)};
}

// (points, queries[, valid]) -> (indices, distances)
NearestSearch nearest(const Call& call) {
  const Search found = search(call);
  const DType real = found.clouds.points.dtype == DType::kF64 ? DType::kF64 : DType::kF32;
  const Array distances = call.result(1, "distances").require_dtype(real);
  return {found, distances.require_shape(call.results[0].shape, {}).data};
}

// (points, queries[, valid]) -> (indices, counts)
BallSearch ball(const Call& call) {
  const Search found = search(call);
  const Array counts = call.result(1, "counts").require_shape(call.results[0].batch(1), {});
  return {found, call.attribute<double>("radius"), call.attribute<double>("min_radius"),
          counts.as_indices()};
}

const bool defined = define_target<furthest>("xla_ops_furthest_point_sample_v1") &&
                     define_target<nearest>("xla_ops_knn_v1") &&
                     define_target<ball>("xla_ops_ball_query_v1");

}  // namespace
}  // namespace xla_ops
