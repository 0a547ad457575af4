// A thread takes a point. Its block works out a run of boxes together, and each thread tries them.
#include "points_in_boxes/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace points_in_boxes_cuda {

constexpr int kThreads = 256;

template <typename T>
using Boxes = HoldingBox<T>[kThreads];

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) find_owners(PointsInBoxes problem) {
  auto& boxes = shared_memory<Boxes<T>>();
  const int size = problem.clouds.size, thread = block_thread();
  Digits<unsigned> block{blockIdx.x};
  const int index = kThreads * block.next(ceil_div(size, kThreads)) + thread;
  const int64_t cloud = block.rest;
  const Point<T> point = problem.clouds.point<T>(cloud, lesser(index, size - 1));
  int owner = -1;
  for (int first = 0; first < problem.box_count; first += kThreads) {
    const int count = lesser(problem.box_count - first, kThreads);
    if (thread < count)
      boxes[thread] =
          HoldingBox<T>::read(problem.boxes, cloud * problem.box_count + first + thread);
    __syncthreads();
    for (int i = 0; i < count && owner < 0; ++i) owner = boxes[i].holds(point) ? first + i : -1;
    __syncthreads();
  }
  if (index < size) problem.owners.set(cloud * size + index, owner);
}

}  // namespace points_in_boxes_cuda

template <>
void run_cuda(const PointsInBoxes& problem, Stream stream) {
  using namespace points_in_boxes_cuda;
  const int64_t blocks = problem.clouds.count * ceil_div(problem.clouds.size, kThreads);
  with_compute_type(problem.clouds.points.dtype, [&]<typename T>() {
    launch(find_owners<T>, {blocks, kThreads, sizeof(Boxes<T>)}, stream, problem);
  });
}

}  // namespace xla_ops
