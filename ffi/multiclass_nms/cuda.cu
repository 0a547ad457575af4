// The whole grid reads the scores once, to find each box's best candidate. One block then takes an
// image, a chunk of candidates at a time. The next kChunk candidates all belong to the kChunk boxes
// whose best ones come first, so only those boxes' scores are read again.
//
// The first chunk is usually the only one. With few images, several blocks share the search for it.
#include "multiclass_nms/problem.h"
#include "runtime/block.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace multiclass_nms_cuda {

// Also the threads of a block.
constexpr int kChunk = 512;
constexpr int kBlocksToFillCard = 128;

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
  unsigned kept[kChunk / kWarpSize];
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
  // No test fails without it: a caller that reads its bar from the cleared list only prunes less.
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

// One of several equal parts of some items.
struct Share {
  int number = 0, count = 1;

  __device__ int64_t begin(int64_t items) const { return items * number / count; }
  __device__ int64_t size(int64_t items) const {
    return items * (number + 1) / count - begin(items);
  }
};

// As `first_of`, among the best candidates of an image's boxes.
template <typename T>
__device__ Rank<T> first_boxes(const MulticlassNms& p, const Rank<T>* best, Share share) {
  best += share.begin(p.boxes_per_image);
  return first_of<T>(share.size(p.boxes_per_image), no_rank<T>(),
                     [&](int64_t box) { return best[box]; });
}

template <typename T>
__device__ int box_of(const MulticlassNms& p, Rank<T> rank) {
  return rank.key == kRemoved<T> ? -1 : rank.index / p.class_count;
}

// As `first_of`, among all candidates of the threads' boxes.
template <typename T>
__device__ Rank<T> first_candidates(const MulticlassNms& p, int64_t image, int box, Rank<T> after,
                                    Rank<T> bar, Share share) {
  auto& boxes = shared_memory<Shared<T>>().boxes;
  boxes[block_thread()] = box;
  const int64_t items = int64_t{kChunk} * p.class_count, begin = share.begin(items);
  return first_of<T>(share.size(items), bar, [&](int64_t i) {
    // Neighbouring threads take neighbouring classes, or with classes first, boxes.
    i += begin;
    const int owner = boxes[p.class_step == 1 ? i / p.class_count : i % kChunk];
    const int label = p.class_step == 1 ? i % p.class_count : i / kChunk;
    return owner < 0 ? no_rank<T>() : rank_of<T>(p, image, owner, label, after);
  });
}

// Sorted. Unless they are null, there is one of each for each image.
template <typename T>
struct FirstChunk {
  Rank<T> (*boxes)[kChunk], (*candidates)[kChunk];
};

// `lists` is [images, shares]. It gets the first boxes or, given those, the first candidates.
template <typename T>
__global__ void __launch_bounds__(kChunk, 1)
    search_share(const __grid_constant__ MulticlassNms p, const Rank<T>* best,
                 Rank<T> (*boxes)[kChunk], int shares, Rank<T> (*lists)[kChunk]) {
  const int64_t image = blockIdx.x / shares;
  const Share share{int(blockIdx.x % shares), shares};
  lists[blockIdx.x][block_thread()] =
      boxes ? first_candidates<T>(p, image, box_of<T>(p, boxes[image][block_thread()]), {0, 0},
                                  boxes[image][kChunk - 1], share)
            : first_boxes<T>(p, best + image * p.boxes_per_image, share);
}

using Places = int[kWarpSize][kWarpSize];

// A block places 32 entries of one list. Each warp counts what comes before them in one list.
template <typename T>
__global__ void __launch_bounds__(kWarpSize* kWarpSize)
    merge_shares(const Rank<T> (*lists)[kChunk], int shares, Rank<T> (*merged)[kChunk]) {
  auto& places = shared_memory<Places>();
  Digits<unsigned> block{blockIdx.x};
  const int entry = kWarpSize * block.next(kChunk / kWarpSize) + lane_index();
  const int own = block.next(shares), other = warp_index();
  lists += block.rest * shares;
  const Rank<T> rank = lists[own][entry];
  const auto is_before = [&](int i) {
    return other < own ? !(rank < lists[other][i]) : lists[other][i] < rank;
  };
  int place = places[other][lane_index()] = other == own ? entry : count_leading(kChunk, is_before);
  __syncthreads();
  if (other != 0) return;
  for (int i = 1; i < shares; ++i) place += places[i][lane_index()];
  if (place < kChunk) merged[block.rest][place] = rank;
}

// Nulls if one block is enough for an image, or the workspace has no room for more.
template <typename T>
FirstChunk<T> search_together(const MulticlassNms& p, const Rank<T>* best, Arena& arena,
                              Stream stream) {
  using List = Rank<T>[kChunk];
  const int64_t classes = p.multi_label ? p.class_count : 1;
  const int64_t room = arena.room(3) / int64_t{sizeof(List)} / p.images - 2;
  const int64_t most = lesser<int64_t>(lesser(kBlocksToFillCard / p.images, room), kWarpSize);
  if (most < 2 || p.boxes_per_image * classes <= 8 * kChunk) return {};
  List* lists = arena.take<List>(p.images * most);
  const auto search = [&](List* boxes, int64_t items) {
    const int shares = lesser(ceil_div(items, 2 * kChunk), most);
    List* found = arena.take<List>(p.images);
    launch(search_share<T>, {p.images * shares, kChunk, sizeof(Shared<T>)}, stream, p, best, boxes,
           shares, shares > 1 ? lists : found);
    if (shares > 1)
      launch(merge_shares<T>,
             {p.images * shares * (kChunk / kWarpSize), shares * kWarpSize, sizeof(Places)}, stream,
             lists, shares, found);
    return found;
  };
  List* boxes = search(nullptr, p.boxes_per_image);
  return {boxes, classes > 1 ? search(boxes, kChunk * classes) : boxes};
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
  __syncwarp();
  const auto is_dropped_by = [&](int other) {
    return (p.class_agnostic || shared.labels[other] == label) &&
           iou_of(shared.corners[other], own) > threshold;
  };
  // Each warp in turn settles its own candidates, and the later ones then meet those it keeps.
  for (int warp = 0; warp < kChunk / kWarpSize && count < p.limit; ++warp) {
    if (warp == warp_index()) {
      unsigned kept = __ballot_sync(kAllLanes, is_alive);
      for (unsigned open = kept; open != 0; open &= kept) {
        const int next = pop_lowest(open);
        is_alive = is_alive && !(lane_index() > next && is_dropped_by(warp * kWarpSize + next));
        kept = __ballot_sync(kAllLanes, is_alive);
      }
      const int64_t place = int64_t{count} + __popc(kept & ((1u << lane_index()) - 1));
      if (is_alive && place < p.limit)
        p.indices.set(first + place, box), p.labels.set(first + place, label);
      if (lane_index() == 0) shared.kept[warp] = kept;
      is_alive = false;
    }
    __syncthreads();
    unsigned kept = shared.kept[warp];
    count += lesser(__popc(kept), p.limit - count);
    while (is_alive && kept != 0) is_alive = !is_dropped_by(warp * kWarpSize + pop_lowest(kept));
  }
  return count;
}

template <typename T>
__global__ void __launch_bounds__(kChunk, 1)
    suppress(const __grid_constant__ MulticlassNms p, Rank<T>* best_of_all, FirstChunk<T> found) {
  auto& shared = shared_memory<Shared<T>>();
  const int64_t image = blockIdx.x;
  Rank<T>*best = best_of_all + image * p.boxes_per_image, after{0, 0};
  int count = 0;
  for (int64_t visited = 0; visited < p.max_candidates; visited += kChunk) {
    const bool is_found = visited == 0 && found.boxes;
    Rank<T> mine = is_found ? found.boxes[image][block_thread()] : first_boxes<T>(p, best, {});
    const int box = box_of<T>(p, mine);
    if (is_found)
      mine = found.candidates[image][block_thread()];
    else if (p.multi_label)
      mine = first_candidates<T>(p, image, box, after, shared.list[kChunk - 1], {});
    after = (is_found ? found.candidates[image] : shared.list)[kChunk - 1];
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
    Arena arena(problem.workspace);
    Rank<T>* best = arena.take<Rank<T>>(rows);
    const int lanes = problem.class_step == 1 && problem.class_count >= 8 ? 8 : 1;
    launch(rank_boxes<T>, thread_each(rows * lanes), stream, problem, lanes, best);
    const FirstChunk<T> found = search_together<T>(problem, best, arena, stream);
    launch(suppress<T>, {problem.images, kChunk, sizeof(Shared<T>)}, stream, problem, best, found);
  });
}

}  // namespace xla_ops
