// A thread keeps one of the second boxes, and meets a few of the first.
#include "box_iou_volumetric/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace volumetric_iou_cuda {

constexpr int kRowsEach = 8, kWarps = 4, kRows = kRowsEach * kWarps;

template <typename T>
__global__ void __launch_bounds__(kWarps* kWarpSize) pairwise_iou(VolumetricIou problem) {
  Digits<unsigned> block{blockIdx.x};
  const int column = kWarpSize * block.next(ceil_div(problem.columns, kWarpSize)) + lane_index();
  const int top = kRows * block.next(ceil_div(problem.rows, kRows)) + warp_index() * kRowsEach;
  if (column >= problem.columns) return;
  const int64_t image = block.rest;
  const Cuboid<T> own = read_cuboid<T>(problem.second, image * problem.columns + column);
#pragma unroll 4
  for (int i = 0; i < lesser(problem.rows - top, kRowsEach); ++i) {
    const int64_t row = image * problem.rows + top + i;
    static_cast<T*>(problem.iou.data)[row * problem.columns + column] =
        iou_of(read_cuboid<T>(problem.first, row), own);
  }
}

}  // namespace volumetric_iou_cuda

template <>
void run_cuda(const VolumetricIou& problem, Stream stream) {
  using namespace volumetric_iou_cuda;
  const int64_t tiles =
      problem.images * ceil_div(problem.rows, kRows) * ceil_div(problem.columns, kWarpSize);
  with_compute_type(problem.iou.dtype, [&]<typename T>() {
    launch(pairwise_iou<T>, {tiles, kWarps * kWarpSize}, stream, problem);
  });
}

}  // namespace xla_ops
