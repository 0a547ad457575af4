// One thread files a cloud's points in a hash table of cells, while the others clear the result.
// Then all of them copy points to their slots.
#include <bit>

#include "runtime/memory.h"
#include "voxelize/problem.h"

namespace xla_ops {
namespace {

constexpr int kRun = 128;

struct CellRun {
  int count;
  int index[kRun], x[kRun], y[kRun], z[kRun];
  uint32_t hash[kRun];
};

// Of those among the points from `first` on that are in the grid.
template <typename T>
void find_cells(const Voxelization& problem, int64_t cloud, int first, CellRun& run) {
  const Clouds clouds = problem.clouds;
  const VoxelGrid<T> grid = problem.grid<T>();
  const int count = lesser(clouds.size - first, kRun);
  T x[kRun], y[kRun], z[kRun];
  for (int i = 0; i < count; ++i) {
    const Point<T> point = clouds.point<T>(cloud, first + i);
    x[i] = point.x, y[i] = point.y, z[i] = point.z;
  }
  for (int i = 0; i < count; ++i) {
    const VoxelCell cell = grid.cell_of({x[i], y[i], z[i]});
    run.x[i] = cell.x, run.y[i] = cell.y, run.z[i] = cell.z, run.hash[i] = cell.hash();
  }
  int inside = 0;
  for (int i = 0; i < count; ++i) run.index[inside] = i, inside += run.x[i] >= 0;
  run.count = inside;
}

struct Voxel {
  VoxelCell cell;
  int size;
};

void assign_slots(const Voxelization& problem, int64_t cloud) {
  const int points = problem.clouds.size, most = lesser(problem.max_voxels, points);
  const int max_points = problem.max_points;
  const IndexBuffer slots = problem.slots;
  // An entry is 0, or a voxel's number from 1 beneath the high bits of its hash.
  const uint32_t mask = std::bit_ceil(uint32_t(most) * 2 + 1) - 1, number_mask = mask >> 1;
  const Scratch<uint32_t> table(int64_t{mask} + 1);
  std::fill_n(table.data(), int64_t{mask} + 1, 0);
  const Scratch<Voxel> voxels(most);
  int count = 0;
  CellRun run;
  for (int first = 0; first < points; first += kRun) {
    with_compute_type(problem.clouds.points.dtype,
                      [&]<typename T>() { find_cells<T>(problem, cloud, first, run); });
    const int64_t row = cloud * points + first;
    for (int i = 0; i < run.count; ++i) __builtin_prefetch(&table[run.hash[run.index[i]] & mask]);
    for (int i = 0; i < lesser(points - first, kRun); ++i) slots.set(row + i, -1);
    for (int j = 0; j < run.count; ++j) {
      const int i = run.index[j];
      const VoxelCell cell{run.x[i], run.y[i], run.z[i]};
      const uint32_t tag = run.hash[i] & ~number_mask;
      for (uint32_t place = run.hash[i];; ++place) {
        uint32_t& entry = table[place & mask];
        if (entry == 0) {
          if (count == most) break;
          if (max_points > 0) slots.set(row + i, count * max_points);
          voxels[count] = {cell, 1};
          entry = tag | ++count;
          break;
        }
        const int number = (entry & number_mask) - 1;
        if ((entry & ~number_mask) == tag && voxels[number].cell == cell) {
          const int size = voxels[number].size++;
          slots.set(row + i, size < max_points ? number * max_points + size : -1);
          break;
        }
      }
    }
  }
  const IndexBuffer coordinates = problem.coordinates, sizes = problem.sizes;
  for (int64_t i = 0, row = cloud * problem.max_voxels; i < problem.max_voxels; ++i, ++row) {
    const auto [cell, size] = i < count ? voxels[i] : Voxel{{-1, -1, -1}, 0};
    coordinates.set(3 * row, cell.x), coordinates.set(3 * row + 1, cell.y);
    coordinates.set(3 * row + 2, cell.z), sizes.set(row, lesser(size, max_points));
  }
  problem.counts.set(cloud, count);
}

void copy_points(const Voxelization& problem, int64_t cloud, int first, int end) {
  const Clouds& clouds = problem.clouds;
  const int64_t bytes = clouds.columns * bytes_of(clouds.points.dtype), row = cloud * clouds.size;
  const IndexBuffer slots = problem.slots;
  const char* from = static_cast<const char*>(clouds.points.data) + row * bytes;
  char* to =
      static_cast<char*>(problem.voxels) + cloud * problem.max_voxels * problem.max_points * bytes;
  for (int i = first; i < end; ++i) {
    __builtin_prefetch(to + greater<int64_t>(slots.get(row + lesser(i + 24, end - 1)), 0) * bytes);
    const int64_t slot = slots.get(row + i);
    if (slot < 0) continue;
    if (bytes == 16)
      memcpy(to + slot * 16, from + i * bytes, 16);
    else
      memcpy(to + slot * bytes, from + i * bytes, bytes);
  }
}

}  // namespace

void run_without_vectors(const Voxelization& problem, const Threads& all_threads) {
  constexpr int64_t kPiece = 1 << 20, kPoints = 8192;
  const Clouds& clouds = problem.clouds;
  const int64_t bytes = clouds.count * problem.max_voxels * problem.max_points * clouds.columns *
                        bytes_of(clouds.points.dtype);
  const Threads threads =
      all_threads.for_nanoseconds(10. * clouds.count * clouds.size + bytes / 20);
  advise_huge_pages(problem.voxels, bytes);
  threads.parallel_for(clouds.count + ceil_div(bytes, kPiece), [&](int64_t item) {
    if (item < clouds.count) return assign_slots(problem, item);
    const int64_t start = (item - clouds.count) * kPiece;
    memset(static_cast<char*>(problem.voxels) + start, 0, lesser(bytes - start, kPiece));
  });
  const int64_t runs = ceil_div(clouds.size, kPoints);
  threads.parallel_for(clouds.count * runs, [&](int64_t item) {
    const int64_t first = item % runs * kPoints;
    copy_points(problem, item / runs, first, lesser<int64_t>(first + kPoints, clouds.size));
  });
}

}  // namespace xla_ops
