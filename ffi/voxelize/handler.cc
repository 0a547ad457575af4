#include "runtime/target.h"
#include "voxelize/problem.h"

namespace xla_ops {
namespace {

// (points[, valid]) -> (voxels, coordinates, sizes, count, slots)
Voxelization parse(const Call& call) {
  Voxelization p{parse_clouds(call, 1, true)};
  const auto read = [&](const char* name, double* to) {
    const auto values = call.attribute<std::span<const double>>(name);
    require(values.size() == 3, name, " must have 3 numbers, got ", values.size());
    std::copy_n(values.begin(), 3, to);
  };
  read("low", p.given.low), read("voxel_size", p.given.size), read("cells", p.given.cells);
  for (double cells : p.given.cells) {
    const bool is_exact = p.clouds.points.dtype == DType::kF64 || float(cells) == cells;
    require(cells >= 1 && cells <= kMaxExtent && cells == std::floor(cells) && is_exact,
            "cells must be whole numbers of the compute type, from 1 to below 2^31, got ", cells);
  }
  const Shape batch = call.operands[0].batch(2);
  const Array voxels = call.result(0, "voxels").require_dtype(p.clouds.points.dtype);
  p.max_voxels = voxels.dim(-3), p.max_points = voxels.dim(-2);
  p.voxels = voxels.require_shape(batch, {p.max_voxels, p.max_points, p.clouds.columns}).data;
  require(int64_t{p.max_voxels} * p.max_points <= kMaxExtent,
          "voxels must have room for fewer than 2^31 points, got shape ", voxels.shape);
  const auto integers = [&](int index, const char* name, std::initializer_list<int64_t> shape) {
    return call.result(index, name).require_shape(batch, shape).as_indices();
  };
  p.coordinates = integers(1, "coordinates", {p.max_voxels, 3});
  p.sizes = integers(2, "sizes", {p.max_voxels});
  p.counts = integers(3, "count", {});
  p.slots = integers(4, "slots", {p.clouds.size});
  p.workspace = Workspace::after(call, 5);
  return p;
}

const bool defined = define_target<parse>("xla_ops_voxelize_v1");

}  // namespace
}  // namespace xla_ops
