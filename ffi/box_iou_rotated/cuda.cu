// A block screens a tile of pairs and lists the near ones, so that whole warps then clip.
#include "box_iou_rotated/geometry.h"
#include "box_iou_rotated/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace rotated_iou_cuda {

constexpr int kSide = 64, kThreads = 256;

template <typename T>
struct Tile {
  RotatedBox<T> rows[kSide], columns[kSide];
  Span<T> row_spans[kSide], column_spans[kSide];
  uint16_t near[kSide * kSide];
  int near_count;
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) pairwise_iou(RotatedIou problem) {
  auto& tile = shared_memory<Tile<T>>();
  Digits<unsigned> block{blockIdx.x};
  const int left = kSide * block.next(ceil_div(problem.columns, kSide));
  const int top = kSide * block.next(ceil_div(problem.rows, kSide)), thread = block_thread();
  const int rows = lesser(problem.rows - top, kSide);
  const int columns = lesser(problem.columns - left, kSide);
  const int64_t image = block.rest, first_row = image * problem.rows + top;
  if (thread < rows) {
    const auto box = BoxRow<T>::read(problem.first, first_row + thread, problem.is_3d);
    tile.rows[thread] = box.footprint(), tile.row_spans[thread] = box.span;
  }
  if (const int i = thread - kSide; i >= 0 && i < columns) {
    const auto box =
        BoxRow<T>::read(problem.second, image * problem.columns + left + i, problem.is_3d);
    tile.columns[i] = box.footprint(), tile.column_spans[i] = box.span;
  }
  if (thread == 0) tile.near_count = 0;
  __syncthreads();

  T* results = static_cast<T*>(problem.iou) + first_row * problem.columns + left;
  if (const int column = thread % kSide; column < columns) {
    const RotatedBox<T> box = tile.columns[column];
    for (int row = thread / kSide; row < rows; row += kThreads / kSide) {
      if (may_meet(tile.rows[row], box))
        tile.near[atomicAdd(&tile.near_count, 1)] = row * kSide + column;
      else
        results[int64_t{row} * problem.columns + column] = 0;
    }
  }
  __syncthreads();
  for (int i = thread; i < tile.near_count; i += kThreads) {
    const int row = tile.near[i] / kSide, column = tile.near[i] % kSide;
    const RotatedBox<T> a = tile.rows[row], b = tile.columns[column];
    results[int64_t{row} * problem.columns + column] =
        iou_with_spans(rotated_overlap(a, b).area, a.area, b.area, tile.row_spans[row],
                       tile.column_spans[column], problem.over_first);
  }
}

}  // namespace rotated_iou_cuda

template <>
void run_cuda(const RotatedIou& problem, Stream stream) {
  using namespace rotated_iou_cuda;
  const int64_t tiles =
      problem.images * ceil_div(problem.rows, kSide) * ceil_div(problem.columns, kSide);
  if (problem.in_double)
    launch(pairwise_iou<double>, {tiles, kThreads, sizeof(Tile<double>)}, stream, problem);
  else
    launch(pairwise_iou<float>, {tiles, kThreads, sizeof(Tile<float>)}, stream, problem);
}

}  // namespace xla_ops
