// A stable sort of each image's boxes by key. Every box finds its own place: among a short run by
// counting, and then among several sorted runs by bisection.
#pragma once

#include <utility>

#include "nms/geometry.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace nms_cuda {

constexpr int kFirstRun = 256, kMergedRuns = 8;

// Both are [images, boxes_per_image].
template <typename T>
struct Order {
  ScoreKey<T>* keys;
  int* indices;
};

template <typename T>
__global__ void __launch_bounds__(kFirstRun) sort_runs(Nms problem, Order<T> to) {
  auto& keys = shared_memory<ScoreKey<T>[kFirstRun]>();
  Digits<unsigned> block{blockIdx.x};
  const int first = kFirstRun * block.next(ceil_div(problem.boxes_per_image, kFirstRun));
  const int count = lesser(problem.boxes_per_image - first, kFirstRun), mine = block_thread();
  const int64_t run = int64_t{block.rest} * problem.boxes_per_image + first;
  if (mine < count) keys[mine] = key_of_box<T>(problem, run + mine);
  __syncthreads();
  if (mine >= count) return;
  const ScoreKey<T> key = keys[mine];
  int place = 0;
#pragma unroll 8
  for (int other = 0; other < count; ++other) {
    place += keys[other] < key || (keys[other] == key && other < mine);
  }
  to.keys[run + place] = key;
  to.indices[run + place] = first + mine;
}

// `run`, the length of the sorted runs, is a power of two.
template <typename T>
__global__ void merge_runs(Order<T> from, Order<T> to, int64_t images, int count, int run) {
  const int64_t index = grid_thread();
  if (index >= images * count) return;
  const int within = static_cast<int>(index % count), own = within / run % kMergedRuns;
  const int first = within - within % run - own * run;
  const int64_t group = index - within + first;
  const ScoreKey<T> key = from.keys[index];
  // The bisections advance together, so that their loads overlap.
  int ahead[kMergedRuns] = {};
  for (int step = run; step > 0; step /= 2) {
#pragma unroll
    for (int other = 0; other < kMergedRuns; ++other) {
      const int64_t probe = int64_t{other} * run + ahead[other] + step - 1;
      const bool exists = step <= run - ahead[other] && probe < count - first;
      const ScoreKey<T> found = from.keys[exists ? group + probe : index];
      if (exists && (found < key || (found == key && group + probe < index))) ahead[other] += step;
    }
  }
  int64_t place = group;
#pragma unroll
  for (int other = 0; other < kMergedRuns; ++other) place += ahead[other];
  to.keys[place] = key;
  to.indices[place] = from.indices[index];
}

template <typename T>
Order<T> sort_boxes(const Nms& problem, Arena& arena, Stream stream) {
  const int count = problem.boxes_per_image;
  const int64_t total = problem.images * count;
  Order<T> order{arena.take<ScoreKey<T>>(total), arena.take<int>(total)};
  Order<T> spare{arena.take<ScoreKey<T>>(total), arena.take<int>(total)};
  launch(sort_runs<T>,
         {problem.images * ceil_div(count, kFirstRun), kFirstRun, kFirstRun * sizeof(ScoreKey<T>)},
         stream, problem, order);
  for (int64_t run = kFirstRun; run < count; run *= kMergedRuns) {
    launch(merge_runs<T>, thread_each(total), stream, order, spare, problem.images, count,
           static_cast<int>(run));
    std::swap(order, spare);
  }
  return order;
}

}  // namespace nms_cuda
}  // namespace xla_ops
