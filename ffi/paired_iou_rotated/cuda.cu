// A thread takes a pair.
#include "paired_iou_rotated/problem.h"
#include "paired_iou_rotated/slopes.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace paired_iou_cuda {

template <typename T>
__device__ BoxRow<T> row_of(const PairedIou& problem, int set, int64_t pair) {
  return BoxRow<T>::read(problem.boxes[set].floats(), pair, problem.is_3d);
}

template <typename T>
__global__ void __launch_bounds__(256, 1) measure(PairedIou problem) {
  const int64_t pair = grid_thread();
  if (pair >= problem.pairs) return;
  const BoxRow<T> first = row_of<T>(problem, 0, pair), second = row_of<T>(problem, 1, pair);
  const RotatedBox<T> a = first.footprint(), b = second.footprint();
  store_float(problem.iou, pair,
              iou_with_spans(rotated_overlap(a, b).area, a.area, b.area, first.span, second.span,
                             problem.over_first));
}

template <typename T>
__device__ void store_slopes(FloatBuffer to, int64_t pair, const BoxSlopes<T>& slopes, bool is_3d) {
  const int64_t start = pair * (is_3d ? 7 : 5);
  slopes.write([&](int column, T slope) { store_float(to, start + column, slope); }, is_3d);
}

template <typename T>
__global__ void __launch_bounds__(256, 1) pull_back(PairedIouBackward problem) {
  const int64_t pair = grid_thread();
  if (pair >= problem.pairs) return;
  const PairGradients<T> found =
      iou_gradients(row_of<T>(problem, 0, pair), row_of<T>(problem, 1, pair),
                    T(!problem.over_first), problem.iou.floats().get<T>(pair));
  store_slopes(problem.gradients[0], pair, found.first, problem.is_3d);
  store_slopes(problem.gradients[1], pair, found.second, problem.is_3d);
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
