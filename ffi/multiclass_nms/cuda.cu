// The whole grid reads the scores once, to find each box's best candidate. One block then takes an
// image, a chunk of candidates at a time. The next kChunk candidates all belong to the kChunk boxes
// whose best ones come first, so only those boxes' scores are read again.
#include "multiclass_nms/problem.h"
#include "runtime/block.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace multiclass_nms_cuda {

// Also the threads of a block.
constexpr int kChunk = 512;

template <typename T>
using Rank = Ranked<ScoreKey<T>>;

template <typename T>
__device__ Rank<T> no_rank() {
  return {kRemoved<T>, 0};
}

// Of a candidate that comes after `after`.
template <typename T>
__device__ Rank<T> rank_of(const MulticlassNms& p, int64_t image, int box, int label,
                           Rank<T> after) {
  const T score = p.scores.get<T>(p.score_place(image, box, label));
  const Rank<T> rank{score_key(score), box * p.class_count + label};
  const bool takes_part =
      score > p.score_floor<T>(image) && after < rank && p.is_valid(image, box, label);
  return takes_part ? rank : no_rank<T>();
}

// By `lanes` neighbouring lanes. A box below 0 has none.
template <typename T>
__device__ Rank<T> best_of_box(const MulticlassNms& p, int64_t image, int box, int lanes,
                               Rank<T> after) {
  Rank<T> best = no_rank<T>();
  for (int64_t label = block_thread() % lanes; box >= 0 && label < p.class_count; label += lanes)
    best.consider(rank_of<T>(p, image, box, label, after));
  return least_of_lanes(best, lanes);
}

template <typename T>
__global__ void rank_boxes(const __grid_constant__ MulticlassNms p, int lanes, Rank<T>* best) {
  const int64_t row = grid_thread() / lanes;
  const bool exists = row < p.images * p.boxes_per_image;
  const int box = exists ? row % p.boxes_per_image : -1;
  const Rank<T> rank = best_of_box<T>(p, row / p.boxes_per_image, box, lanes, {0, 0});
  if (exists && block_thread() % lanes == 0) best[row] = rank;
}

template <typename T>
struct Shared {
  Rank<T> list[2 * kChunk];
  int listed;
  int boxes[kChunk];  // Those that the chunk is drawn from, or -1.
  Corners<T> corners[kChunk];
  int labels[kChunk];
  unsigned alive[2][kChunk / kWarpSize];
};

// A bitonic sort of the whole list.
template <typename T>
__device__ void sort_list(Rank<T>* list) {
  for (int run = 2; run <= 2 * kChunk; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      const int i = 2 * block_thread() - block_thread() % gap;
      const Rank<T> a = list[i], b = list[i + gap];
      if ((b < a) == ((i & run) == 0)) list[i] = b, list[i + gap] = a;
      __syncthreads();
    }
  }
}

// Gives each thread one of the first kChunk of `count` ranks, in order. None comes after `bar`.
template <typename T, typename RankAt>
__device__ Rank<T> first_of(int64_t count, Rank<T> bar, RankAt rank_at) {
  auto& shared = shared_memory<Shared<T>>();
  const int thread = block_thread();
  __syncthreads();
  shared.list[thread] = shared.list[kChunk + thread] = no_rank<T>();
  if (thread == 0) shared.listed = 0;
  __syncthreads();
  for (int64_t first = 0; first < count; first += kChunk) {
    const Rank<T> rank = first + thread < count ? rank_at(first + thread) : no_rank<T>();
    int place = 0;
    if (rank.key != kRemoved<T> && !(bar < rank))
      shared.list[place = atomicAdd(&shared.listed, 1)] = rank;
    if (!__syncthreads_or(place >= kChunk)) continue;
    sort_list<T>(shared.list);
    bar = shared.list[kChunk - 1];
    shared.list[kChunk + thread] = no_rank<T>();
    if (thread == 0) shared.listed = kChunk;
    __syncthreads();
  }
  sort_list<T>(shared.list);
  return shared.list[thread];
}

// Visits a chunk, of which this thread has `mine`. Gives the new count.
template <typename T>
__device__ int visit(const MulticlassNms& p, Rank<T> mine, bool is_alive, int count) {
  auto& shared = shared_memory<Shared<T>>();
  const int64_t image = blockIdx.x, first = image * p.limit;
  const int box = mine.index / p.class_count, label = mine.index % p.class_count;
  const Corners<T> own = p.corners<T>(image, box, label);
  const T threshold = p.iou_limit<T>(image);
  for (int i = 0; is_alive && i < count; ++i) {
    const int other = p.labels.get(first + i);
    if (p.class_agnostic || other == label)
      is_alive = !(iou_of(p.corners<T>(image, p.indices.get(first + i), other), own) > threshold);
  }
  shared.corners[block_thread()] = own, shared.labels[block_thread()] = label;
  for (; count < p.limit; ++count) {
    unsigned* alive = shared.alive[count % 2];
    const unsigned of_warp = __ballot_sync(kAllLanes, is_alive);
    if (lane_index() == 0) alive[warp_index()] = of_warp;
    if (!__syncthreads_or(is_alive)) break;
    int warp = 0;
    while (alive[warp] == 0) ++warp;
    const int next = warp * kWarpSize + __ffs(alive[warp]) - 1;
    if (next == block_thread()) {
      p.indices.set(first + count, box), p.labels.set(first + count, label);
      is_alive = false;
    } else if (is_alive && (p.class_agnostic || shared.labels[next] == label)) {
      is_alive = !(iou_of(shared.corners[next], own) > threshold);
    }
  }
  return count;
}

template <typename T>
__global__ void __launch_bounds__(kChunk, 1)
    suppress(const __grid_constant__ MulticlassNms p, Rank<T>* best_of_all) {
  auto& shared = shared_memory<Shared<T>>();
  const int64_t image = blockIdx.x;
  Rank<T>*best = best_of_all + image * p.boxes_per_image, after{0, 0};
  int count = 0;
  for (int64_t visited = 0; visited < p.max_candidates; visited += kChunk) {
    Rank<T> mine =
        first_of<T>(p.boxes_per_image, no_rank<T>(), [&](int64_t box) { return best[box]; });
    const int box = mine.key == kRemoved<T> ? -1 : mine.index / p.class_count;
    if (p.multi_label) {
      shared.boxes[block_thread()] = box;
      const Rank<T> bar = shared.list[kChunk - 1];
      // Neighbouring threads take neighbouring classes, or with classes first, their own box.
      mine = first_of<T>(int64_t{kChunk} * p.class_count, bar, [&](int64_t i) {
        const int owner = p.class_step == 1 ? shared.boxes[i / p.class_count] : box;
        const int label = p.class_step == 1 ? i % p.class_count : i / kChunk;
        return owner < 0 ? no_rank<T>() : rank_of<T>(p, image, owner, label, after);
      });
    }
    after = shared.list[kChunk - 1];
    const bool takes_part = mine.key != kRemoved<T> && visited + block_thread() < p.max_candidates;
    count = visit<T>(p, mine, takes_part, count);
    if (count == p.limit || after.key == kRemoved<T>) break;
    const Rank<T> next = best_of_box<T>(p, image, p.multi_label ? box : -1, 1, after);
    if (box >= 0) best[box] = next;
  }
  if (block_thread() == 0) p.counts.set(image, count);
}

}  // namespace multiclass_nms_cuda

template <>
void run_cuda(const MulticlassNms& problem, Stream stream) {
  using namespace multiclass_nms_cuda;
  for (const IndexBuffer& result : {problem.indices, problem.labels})
    fill_bytes(result.data, 0xff, problem.images * problem.limit * result.bytes, stream);
  const int64_t rows = problem.images * problem.boxes_per_image;
  if (rows == 0 || problem.class_count == 0)
    return fill_bytes(problem.counts.data, 0, problem.images * problem.counts.bytes, stream);
  with_compute_type(problem.scores.dtype, [&]<typename T>() {
    Rank<T>* best = Arena(problem.workspace).take<Rank<T>>(rows);
    const int lanes = problem.class_step == 1 && problem.class_count >= 8 ? 8 : 1;
    launch(rank_boxes<T>, thread_each(rows * lanes), stream, problem, lanes, best);
    launch(suppress<T>, {problem.images, kChunk, sizeof(Shared<T>)}, stream, problem, best);
  });
}

}  // namespace xla_ops
