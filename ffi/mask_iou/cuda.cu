// Masks are packed to a bit a pixel. A warp then counts for a tile of pairs, with its lanes along
// the pixels.
#include "mask_iou/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace masks_cuda {

constexpr int kSide = 4, kWarps = 4, kPackThreads = 256;
using Words = Pack<unsigned, 4>;

// [images, count, length]. xla_ops/_ops/mask_iou sizes the workspace by this.
struct Packed {
  Words* words;
  int count, length;
};

// A 1 for each byte that is not 0.
__device__ inline unsigned as_flags(unsigned bytes) {
  return (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) >> 7 & 0x01010101;
}

// A thread makes a word. Its pixel 4 i + j goes to bit 8 j + i.
__global__ void __launch_bounds__(kPackThreads)
    pack_masks(MaskSet set, Packed to, bool is_aligned) {
  Digits<unsigned> block{blockIdx.x};
  const int own = kPackThreads * block.next(ceil_div(4 * to.length, kPackThreads)) + block_thread();
  if (own >= 4 * to.length) return;
  const int64_t mask = block.rest, first = mask * set.pixels + int64_t{own} * 32;
  const int left = set.pixels - int64_t{own} * 32;
  unsigned word = 0;
  if (is_aligned && left >= 32) {
    const Words* from = reinterpret_cast<const Words*>(set.data + first);
    const Words low = from[0], high = from[1];
#pragma unroll
    for (int i = 0; i < 4; ++i) word |= as_flags(low.at[i]) << i | as_flags(high.at[i]) << (4 + i);
  } else {
#pragma unroll
    for (int i = 0; i < 32; ++i)
      word |= unsigned{i < left && set.data[first + i]} << (i % 4 * 8 + i / 4);
  }
  to.words[mask * to.length + own / 4].at[own % 4] = word;
}

Packed packed(MaskSet set, int64_t images, Arena& arena, Stream stream) {
  const int length = ceil_div(set.pixels, 8 * sizeof(Words));
  const Packed to{arena.take<Words>(images * set.count * length), set.count, length};
  launch(pack_masks, {images * set.count * ceil_div(4 * length, kPackThreads), kPackThreads},
         stream, set, to, is_aligned(set.data, sizeof(Words)) && set.pixels % sizeof(Words) == 0);
  return to;
}

__device__ inline int count_common(const Words& a, const Words& b) {
  int count = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) count += __popc(a.at[i] & b.at[i]);
  return count;
}

__device__ inline int sum_of_warp(int value) {
#pragma unroll
  for (int flip = kWarpSize / 2; flip > 0; flip /= 2)
    value += __shfl_xor_sync(kAllLanes, value, flip);
  return value;
}

struct WriteIou {
  static constexpr bool kIsSymmetric = false;
  MaskIou problem;

  __device__ void operator()(int64_t image, int row, int column, int overlap, int a, int b) const {
    problem.iou[(image * problem.first.count + row) * problem.second.count + column] =
        iou_of_counts<float>(overlap, a, b);
  }
};

template <typename T>
struct WriteDrops {
  static constexpr bool kIsSymmetric = true;
  Nms problem;
  bool* table;

  __device__ void operator()(int64_t image, int row, int column, int overlap, int a, int b) const {
    if (column < row) return;
    const int64_t count = problem.boxes_per_image;
    table[(image * count + row) * count + column] = table[(image * count + column) * count + row] =
        iou_of_counts<T>(overlap, a, b) > problem.iou_limit<T>(image);
  }
};

template <typename Write>
__global__ void __launch_bounds__(kWarps* kWarpSize, 2)
    count_pairs(Packed first, Packed second, Write write) {
  Digits<unsigned> block{blockIdx.x};
  const int left =
      kSide * (kWarps * block.next(ceil_div(second.count, kSide * kWarps)) + warp_index());
  const int top = kSide * block.next(ceil_div(first.count, kSide));
  if (left >= second.count || (Write::kIsSymmetric && left < top)) return;
  const int64_t image = block.rest;
  const auto words_of = [&](const Packed& set, int mask, int at) {
    return set.words[(image * set.count + lesser(mask, set.count - 1)) * set.length + at];
  };
  int overlaps[kSide][kSide] = {}, row_areas[kSide] = {}, column_areas[kSide] = {};
  for (int at = lane_index(); at < first.length; at += kWarpSize) {
    Words rows[kSide], columns[kSide];
#pragma unroll
    for (int i = 0; i < kSide; ++i)
      rows[i] = words_of(first, top + i, at), columns[i] = words_of(second, left + i, at);
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      column_areas[i] += count_common(columns[i], columns[i]);
      const int area = count_common(rows[i], rows[i]);
      if (area == 0) continue;
      row_areas[i] += area;
#pragma unroll
      for (int j = 0; j < kSide; ++j) overlaps[i][j] += count_common(rows[i], columns[j]);
    }
  }
  const int row = lane_index() / kSide, column = lane_index() % kSide;
  int overlap = 0, row_area = 0, column_area = 0;
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    if (const int sum = sum_of_warp(row_areas[i]); i == row) row_area = sum;
    if (const int sum = sum_of_warp(column_areas[i]); i == column) column_area = sum;
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
      if (const int sum = sum_of_warp(overlaps[i][j]); i == row && j == column) overlap = sum;
    }
  }
  if (row < lesser(first.count - top, kSide) && column < second.count - left)
    write(image, top + row, left + column, overlap, row_area, column_area);
}

template <typename Write>
void for_each_pair(int64_t images, Packed first, Packed second, Write write, Stream stream) {
  const int64_t blocks =
      images * ceil_div(first.count, kSide) * ceil_div(second.count, kSide * kWarps);
  launch(count_pairs<Write>, {blocks, kWarps * kWarpSize}, stream, first, second, write);
}

}  // namespace masks_cuda

template <>
void run_cuda(const MaskIou& problem, Stream stream) {
  using namespace masks_cuda;
  Arena arena(problem.workspace);
  const Packed first = packed(problem.first, problem.images, arena, stream);
  const Packed second = packed(problem.second, problem.images, arena, stream);
  for_each_pair(problem.images, first, second, WriteIou{problem}, stream);
}

template <>
void run_cuda(const MaskNms& call, Stream stream) {
  using namespace masks_cuda;
  Nms problem = call.candidates;
  Arena arena(problem.workspace);
  const Packed masks = packed(call.masks, problem.images, arena, stream);
  bool* table = arena.take<bool>(problem.images * masks.count * masks.count);
  if (problem.in_double)
    for_each_pair(problem.images, masks, masks, WriteDrops<double>{problem, table}, stream);
  else
    for_each_pair(problem.images, masks, masks, WriteDrops<float>{problem, table}, stream);
  const int64_t room = greater<int64_t>(arena.room(1), 0);
  problem.boxes.data = table, problem.workspace = {arena.take<char>(room), room};
  suppress_by_table(problem, stream);
}

}  // namespace xla_ops
