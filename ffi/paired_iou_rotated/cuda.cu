// A thread takes a pair.
#include "paired_iou_rotated/problem.h"
#include "paired_iou_rotated/slopes.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace paired_iou_cuda {

template <typename T>
__global__ void measure(PairedIou problem) {
  const int64_t pair = grid_thread();
  if (pair >= problem.pairs) return;
  const RotatedBox<T> a = read_rotated_box<T>(problem.boxes[0].floats(), pair);
  const RotatedBox<T> b = read_rotated_box<T>(problem.boxes[1].floats(), pair);
  store_float(problem.iou, pair, rotated_iou(a, b, problem.over_first));
}

template <typename T>
__device__ void store_slopes(FloatBuffer to, int64_t pair, const BoxSlopes<T>& s) {
  const T columns[] = {s.x, s.y, s.width, s.height, s.degrees};
#pragma unroll
  for (int i = 0; i < 5; ++i) store_float(to, 5 * pair + i, columns[i]);
}

template <typename T>
__global__ void __launch_bounds__(256, 1) pull_back(PairedIouBackward problem) {
  const int64_t pair = grid_thread();
  if (pair >= problem.pairs) return;
  const AnyFloats first = problem.boxes[0].floats(), second = problem.boxes[1].floats();
  const auto sign = [&](AnyFloats boxes) { return boxes.get<T>(5 * pair + 2) < 0 ? T(-1) : T(1); };
  const PairGradients<T> found = iou_gradients(
      read_rotated_box<T>(first, pair), read_rotated_box<T>(second, pair), sign(first),
      sign(second), T(!problem.over_first), problem.iou.floats().get<T>(pair));
  store_slopes(problem.gradients[0], pair, found.first);
  store_slopes(problem.gradients[1], pair, found.second);
}

}  // namespace paired_iou_cuda

template <>
void run_cuda(const PairedIou& problem, Stream stream) {
  with_compute_type(problem.boxes[0].dtype, [&]<typename T>() {
    launch(paired_iou_cuda::measure<T>, thread_each(problem.pairs), stream, problem);
  });
}

template <>
void run_cuda(const PairedIouBackward& problem, Stream stream) {
  with_compute_type(problem.boxes[0].dtype, [&]<typename T>() {
    launch(paired_iou_cuda::pull_back<T>, thread_each(problem.pairs), stream, problem);
  });
}

}  // namespace xla_ops
