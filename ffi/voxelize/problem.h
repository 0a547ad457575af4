#pragma once

#include <cmath>

#include "points/clouds.h"
#include "runtime/threads.h"

namespace xla_ops {

struct VoxelCell {
  int x, y, z;  // x is -1 for a point that is in none.

  XLA_OPS_ALWAYS_INLINE bool operator==(const VoxelCell& other) const {
    return (x == other.x) & (y == other.y) & (z == other.z);
  }

  // Every bit of it depends on all three.
  XLA_OPS_ALWAYS_INLINE uint32_t hash() const {
    uint32_t mixed = uint32_t(x) * 0x9e3779b1 + uint32_t(y) * 0x85ebca77 + uint32_t(z) * 0xc2b2ae3d;
    mixed = (mixed ^ mixed >> 15) * 0x2c1b3c6d;
    return mixed ^ mixed >> 15;
  }
};

template <typename T>
struct VoxelGrid {
  T low[3], size[3], cells[3];

  XLA_OPS_ALWAYS_INLINE VoxelCell cell_of(const Point<T>& point) const {
    const T x = (point.x - low[0]) / size[0], y = (point.y - low[1]) / size[1];
    const T z = (point.z - low[2]) / size[2];
    const bool is_in =
        (x >= 0) & (x < cells[0]) & (y >= 0) & (y < cells[1]) & (z >= 0) & (z < cells[2]);
    return {int(is_in ? x : T(-1)), int(is_in ? y : T(0)), int(is_in ? z : T(0))};
  }
};

struct Voxelization {
  Clouds clouds;
  VoxelGrid<double> given;
  int max_voxels, max_points;
  void* voxels;             // [clouds, max_voxels, max_points, columns] in the type of the points.
  IndexBuffer coordinates;  // [clouds, max_voxels, 3]
  IndexBuffer sizes;        // [clouds, max_voxels]
  IndexBuffer counts;       // [clouds]
  IndexBuffer slots;        // [clouds, points]: each one's row among the voxels' points, or -1.
  Workspace workspace;

  template <typename T>
  VoxelGrid<T> grid() const {
    VoxelGrid<T> grid;
    for (int i = 0; i < 3; ++i)
      grid.low[i] = given.low[i], grid.size[i] = given.size[i], grid.cells[i] = given.cells[i];
    return grid;
  }
};

void run_without_vectors(const Voxelization& problem, const Threads& threads);

}  // namespace xla_ops
