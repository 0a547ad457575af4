// A stable sort by cell puts each voxel's points side by side. A second, by one bit, lists the
// voxels in the order of their first points.
#include "runtime/device.cuh"
#include "runtime/sort.cuh"
#include "voxelize/problem.h"

namespace xla_ops {
namespace voxelize_cuda {

// Each array is [clouds, points].
struct Lists {
  VoxelCell* cells;
  Keyed* keys;
  int* order;  // The points, sorted by cell.
  // For each point: 0 if it is its voxel's first, and its place in `order`.
  Keyed* firsts;
  int64_t points;
  int size;

  __device__ int64_t cloud_start() const { return grid_thread() / size * size; }
};

template <typename T>
__global__ void find_cells(Clouds clouds, VoxelGrid<T> grid, Lists lists) {
  if (grid_thread() >= lists.points) return;
  Digits<int64_t> place{grid_thread()};
  const int index = place.next(clouds.size);
  lists.cells[grid_thread()] = grid.cell_of(clouds.point<T>(place.rest, index));
}

// A key has as many axes as fit in it. `weights` is 0 for the others.
__global__ void find_keys(Lists lists, const Keyed* order, VoxelCell weights, unsigned outside) {
  if (grid_thread() >= lists.points) return;
  const int64_t start = lists.cloud_start();
  const int index = order ? order[grid_thread()].value : grid_thread() - start;
  const VoxelCell cell = lists.cells[start + index];
  const unsigned key = cell.x * weights.x + cell.y * weights.y + cell.z * weights.z;
  lists.keys[grid_thread()] = {cell.x < 0 ? outside : key, index};
}

__global__ void mark_firsts(Lists lists, const Keyed* sorted) {
  if (grid_thread() >= lists.points) return;
  const int64_t start = lists.cloud_start();
  const int place = grid_thread() - start, index = sorted[grid_thread()].value;
  const VoxelCell cell = lists.cells[start + index];
  const bool follows = place > 0 && cell == lists.cells[start + sorted[grid_thread() - 1].value];
  lists.order[grid_thread()] = index;
  lists.firsts[start + index] = {cell.x < 0 || follows, place};
}

// A thread takes a voxel.
__global__ void describe_voxels(Voxelization problem, Lists lists, const Keyed* firsts, int most) {
  if (grid_thread() >= problem.clouds.count * most) return;
  Digits<int64_t> place{grid_thread()};
  const int voxel = place.next(most);
  const int64_t start = place.rest * lists.size, row = place.rest * problem.max_voxels + voxel;
  const Keyed first = firsts[start + voxel];
  if (first.key != 0) return;
  const auto cell_at = [&](int i) {
    return lists.cells[start + lists.order[start + first.value + i]];
  };
  const VoxelCell cell = cell_at(0);
  const int room = lesser(problem.max_points, lists.size - first.value);
  problem.sizes.set(row, count_leading(room, [&](int i) { return cell_at(i) == cell; }));
  problem.coordinates.set(3 * row, cell.x), problem.coordinates.set(3 * row + 1, cell.y);
  problem.coordinates.set(3 * row + 2, cell.z);
  if (voxel + 1 == most || firsts[start + voxel + 1].key != 0)
    problem.counts.set(place.rest, voxel + 1);
}

// A few threads take a voxel's points in turn.
constexpr int kCopiers = 4;

template <typename Word>
__global__ void copy_points(Voxelization problem, Lists lists, const Keyed* firsts, int most) {
  if (grid_thread() >= problem.clouds.count * most * kCopiers) return;
  Digits<int64_t> place{grid_thread() / kCopiers};
  const int voxel = place.next(most), words = problem.clouds.columns;
  const int64_t start = place.rest * lists.size, row = place.rest * problem.max_voxels + voxel;
  for (int i = block_thread() % kCopiers; i < problem.sizes.get(row); i += kCopiers) {
    const int64_t point = start + lists.order[start + firsts[start + voxel].value + i];
    problem.slots.set(point, voxel * problem.max_points + i);
    const Word* from = static_cast<const Word*>(problem.clouds.points.data) + point * words;
    Word* to = static_cast<Word*>(problem.voxels) + (row * problem.max_points + i) * words;
    for (int word = 0; word < words; ++word) to[word] = from[word];
  }
}

// `scratch` is a copy, so each sort takes the same part of it.
const Keyed* sorted(Keyed* keys, const Clouds& clouds, unsigned largest, Arena scratch,
                    Stream stream) {
  return sort_by_key(keys, clouds.count, clouds.size, largest, scratch, stream);
}

}  // namespace voxelize_cuda

template <>
void run_cuda(const Voxelization& problem, Stream stream) {
  using namespace voxelize_cuda;
  const Clouds& clouds = problem.clouds;
  const int64_t points = clouds.count * clouds.size, rows = clouds.count * problem.max_voxels;
  const int64_t element = bytes_of(clouds.points.dtype);
  const auto fill = [&](IndexBuffer buffer, int value, int64_t count) {
    fill_bytes(buffer.data, value, count * buffer.bytes, stream);
  };
  fill_bytes(problem.voxels, 0, rows * problem.max_points * clouds.columns * element, stream);
  fill(problem.coordinates, 0xff, 3 * rows), fill(problem.slots, 0xff, points);
  fill(problem.sizes, 0, rows), fill(problem.counts, 0, clouds.count);

  Arena arena(problem.workspace);
  const Lists lists{arena.take<VoxelCell>(points),
                    arena.take<Keyed>(points),
                    arena.take<int>(points),
                    arena.take<Keyed>(points),
                    points,
                    clouds.size};
  with_compute_type(clouds.points.dtype, [&]<typename T>() {
    launch(find_cells<T>, thread_each(points), stream, clouds, problem.grid<T>(), lists);
  });
  const Keyed* order = nullptr;
  for (int axis = 0; axis < 3;) {
    int weights[3] = {};
    int64_t keys = 1;
    for (; axis < 3 && keys * int64_t(problem.given.cells[axis]) <= kMaxExtent; ++axis)
      weights[axis] = keys, keys *= int64_t(problem.given.cells[axis]);
    launch(find_keys, thread_each(points), stream, lists, order,
           VoxelCell{weights[0], weights[1], weights[2]}, unsigned(keys));
    order = sorted(lists.keys, clouds, keys, arena, stream);
  }
  launch(mark_firsts, thread_each(points), stream, lists, order);
  const Keyed* firsts = sorted(lists.firsts, clouds, 1, arena, stream);

  const int most = lesser(problem.max_voxels, clouds.size);
  launch(describe_voxels, thread_each(clouds.count * most), stream, problem, lists, firsts, most);
  launch(element == 2   ? copy_points<uint16_t>
         : element == 4 ? copy_points<uint32_t>
                        : copy_points<uint64_t>,
         thread_each(clouds.count * most * kCopiers), stream, problem, lists, firsts, most);
}

}  // namespace xla_ops
