// Each round depends on the one before, so one block takes an image. A thread rescores its own
// boxes and proposes the best of them.
#include "runtime/block.cuh"
#include "runtime/launch.cuh"
#include "soft_nms/problem.h"

namespace xla_ops {
namespace soft_nms_cuda {

constexpr int kMostThreads = 512;

template <typename T>
__global__ void __launch_bounds__(kMostThreads, 1)
    suppress(SoftNms batch, T* all_scores, uint8_t* all_left) {
  const SoftNms problem = batch.of_image<T>(blockIdx.x);
  const int64_t image = blockIdx.x, size = problem.boxes_per_image, first = image * size;
  T* scores = all_scores + first;
  uint8_t* has_left = all_left + first;
  const Ranked<ScoreKey<T>> none{kRemoved<T>, 0};
  Ranked<ScoreKey<T>> mine = none;
  for (int64_t i = block_thread(); i < size; i += blockDim.x) {
    has_left[i] = false;
    mine.consider({score_key(scores[i] = problem.scores.get<T>(first + i)), int(i)});
  }
  int count = 0;
  for (; count < problem.limit; ++count) {
    const auto best = least_of_block(mine, shared_memory<LeastOfWarps<ScoreKey<T>>>(), count);
    if (best.key == kRemoved<T>) break;
    if (count == 0 && keeps_nothing(problem, problem.scores.get<T>(first + best.index))) break;
    const Corners<T> box = read_corners<T>(problem.boxes, first + best.index);
    mine = none;
    for (int64_t i = block_thread(); i < size; i += blockDim.x) {
      if (has_left[i]) continue;
      if (i == best.index) {
        problem.indices.set(image * problem.limit + count, best.index);
        static_cast<T*>(problem.kept_scores)[image * problem.limit + count] = scores[i];
      } else {
        scores[i] *= decay(problem, box, read_corners<T>(problem.boxes, first + i));
      }
      has_left[i] = i == best.index || scores[i] < static_cast<T>(problem.min_score);
      if (!has_left[i]) mine.consider({score_key(scores[i]), int(i)});
    }
  }
  if (block_thread() == 0) problem.counts.set(image, count);
}

template <typename T>
void run(const SoftNms& problem, Stream stream) {
  const int64_t places = problem.images * problem.limit;
  fill_bytes(problem.indices.data, 0xff, places * problem.indices.bytes, stream);
  fill_bytes(problem.kept_scores, 0, places * sizeof(T), stream);
  Arena arena(problem.workspace);
  T* scores = arena.take<T>(problem.images * problem.boxes_per_image);
  uint8_t* has_left = arena.take<uint8_t>(problem.images * problem.boxes_per_image);
  const int threads =
      lesser<int64_t>(round_up(problem.boxes_per_image | 1, kWarpSize), kMostThreads);
  launch(suppress<T>, {problem.images, threads, sizeof(LeastOfWarps<ScoreKey<T>>)}, stream, problem,
         scores, has_left);
}

}  // namespace soft_nms_cuda

template <>
void run_cuda(const SoftNms& problem, Stream stream) {
  using namespace soft_nms_cuda;
  if (problem.in_double)
    run<double>(problem, stream);
  else
    run<float>(problem, stream);
}

}  // namespace xla_ops
