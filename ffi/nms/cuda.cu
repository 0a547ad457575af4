// Sorted boxes are settled a chunk at a time, by two kernels. `compare` spreads over the card: it
// tests the chunk against the boxes kept so far, and against itself. `settle` then decides the
// chunk in one block and appends what it keeps. Only one chunk's pairs are ever stored.
//
// The host cannot know when the limit is reached. So with a small limit only the first chunks go
// that way. `thin` then drops what their kept boxes cover, and `finish` takes all the rest.
#include "box_iou_rotated/geometry.h"
#include "nms/sort.cuh"
#include "runtime/block.cuh"

namespace xla_ops {
namespace nms_cuda {

constexpr int kChunk = 1024, kWords = kChunk / kWarpSize;
constexpr int kCompareThreads = 256, kFinishThreads = 256, kTile = 64, kMostSlices = 256;

template <typename Real>
struct alignas(16) UprightBox {
  using T = Real;
  static constexpr int kUnrolled = 8;
  Corners<T> box;

  __device__ static UprightBox read(const Nms& problem, int64_t index) {
    return {read_corners<T>(problem.boxes, index)};
  }

  __device__ bool is_dropped_by(const UprightBox& kept, T threshold) const {
    const Corners<T>&a = kept.box, &b = box;
    const bool meet = (a.x1 < b.x2) & (b.x1 < a.x2) & (a.y1 < b.y2) & (b.y1 < a.y2);
    return (meet || threshold < 0) && iou_of(a, b) > threshold;
  }
};

template <typename Real>
struct alignas(16) TurnedBox {
  using T = Real;
  static constexpr int kUnrolled = 1;
  RotatedBox<T> box;

  __device__ static TurnedBox read(const Nms& problem, int64_t index) {
    return {read_rotated_box<T>(problem.boxes, index)};
  }

  __device__ bool is_dropped_by(const TurnedBox& kept, T threshold) const {
    return (may_meet(box, kept.box) || threshold < 0) && rotated_iou(box, kept.box) > threshold;
  }
};

template <typename Real>
struct alignas(16) VolumetricBox {
  using T = Real;
  static constexpr int kUnrolled = 4;
  Cuboid<T> box;

  __device__ static VolumetricBox read(const Nms& problem, int64_t index) {
    return {read_cuboid<T>(problem.boxes, index)};
  }

  __device__ bool is_dropped_by(const VolumetricBox& kept, T threshold) const {
    const Corners<T>&a = kept.box.base, &b = box.base;
    const bool meet = (a.x1 < b.x2) & (b.x1 < a.x2) & (a.y1 < b.y2) & (b.y1 < a.y2) &
                      (kept.box.z1 < box.z2) & (box.z1 < kept.box.z2);
    return (meet || threshold < 0) && iou_of(kept.box, box) > threshold;
  }
};

// For `suppress_by_table`.
template <typename Real>
struct alignas(16) TableEntry {
  using T = Real;
  static constexpr int kUnrolled = 8;
  const bool* row;
  int column;

  __device__ static TableEntry read(const Nms& problem, int64_t index) {
    return {static_cast<const bool*>(problem.boxes.data) + index * problem.boxes_per_image,
            static_cast<int>(index % problem.boxes_per_image)};
  }

  __device__ bool is_dropped_by(const TableEntry& kept, T) const { return kept.row[column]; }
};

// Starts as zero bytes.
struct Progress {
  int kept;
  unsigned dropped[kWords];  // By boxes of earlier chunks, a bit for each box of this one.
};

template <typename Kind, typename T = typename Kind::T>
struct State {
  Order<T> order;
  Progress* progress;  // [images]
  Kind* kept_boxes;    // [images, most_kept]
  uint64_t* kept_labels;
  // [images, kWords, chunk]: for each box of the chunk, the earlier ones that would drop it.
  unsigned* threats;
  int most_kept, chunk;
};

template <typename Kind, typename T = typename Kind::T>
struct Rivals {
  Kind boxes[kTile];
  uint64_t labels[kTile];
};

__device__ uint64_t label_of(const Nms& problem, int64_t index) {
  return problem.classes.data ? problem.classes.get(index) : 0;
}

// A thread's box.
template <typename Kind, typename T = typename Kind::T>
struct Candidate {
  Kind box;
  uint64_t label;
  T threshold;

  __device__ Candidate(const Nms& problem, int64_t image, int64_t index)
      : box(Kind::read(problem, index)),
        label(label_of(problem, index)),
        threshold(problem.iou_limit<T>(image)) {}

  __device__ bool is_dropped_by(const Rivals<Kind>& rivals, int i) const {
    const Kind rival = rivals.boxes[i];
    return box.is_dropped_by(rival, threshold) && rivals.labels[i] == label;
  }

  // By the whole block, with a tile of the kept boxes [begin, end) in every `step`.
  __device__ bool is_dropped_by_kept(const State<Kind>& state, int64_t image, int begin, int end,
                                     int step, Rivals<Kind>& rivals) const {
    const int thread = block_thread();
    bool dropped = false;
    for (int64_t tile = begin; tile < end; tile += step) {
      const int size = lesser<int64_t>(end - tile, kTile);
      if (thread < size) {
        rivals.boxes[thread] = state.kept_boxes[image * state.most_kept + tile + thread];
        rivals.labels[thread] = state.kept_labels[image * state.most_kept + tile + thread];
      }
      __syncthreads();
#pragma unroll Kind::kUnrolled
      for (int i = 0; i < size; ++i) dropped |= is_dropped_by(rivals, i);
      __syncthreads();
    }
    return dropped;
  }

  __device__ void keep(const Nms& problem, const State<Kind>& state, int64_t image, int64_t place,
                       int index) const {
    problem.indices.set(image * problem.limit + place, index);
    state.kept_boxes[image * state.most_kept + place] = box;
    state.kept_labels[image * state.most_kept + place] = label;
  }
};

// A thread has one box of the chunk. The first `words` blocks of each part of the chunk take a
// word of `threats` each, and the other `slices` share the kept boxes.
template <typename Kind, typename T = typename Kind::T>
__global__ void __launch_bounds__(kCompareThreads, sizeof(T) == 8 ? tuned_for_hopper(2) : 2)
    compare(Nms problem, State<Kind> state, int begin, int count, int slices) {
  auto& rivals = shared_memory<Rivals<Kind>>();
  const int words = ceil_div(count, kWarpSize), thread = block_thread();
  Digits<unsigned> block{blockIdx.x};
  const int part = kCompareThreads * block.next(ceil_div(count, kCompareThreads));
  const int job = block.next(words + slices), mine = part + thread;
  const int64_t image = block.rest, first = image * problem.boxes_per_image;
  Progress& progress = state.progress[image];
  const int kept = progress.kept;
  const bool needed =
      job < words ? job * kWarpSize < part + kCompareThreads : (job - words) * kTile < kept;
  if (!needed || kept == state.most_kept || state.order.keys[first + begin + part] == kRemoved<T>)
    return;

  const auto index_of = [&](int place) {
    return first + state.order.indices[first + begin + lesser(place, count - 1)];
  };
  const Candidate<Kind> own(problem, image, index_of(mine));

  if (job < words) {
    if (thread < kWarpSize) {
      const int64_t index = index_of(job * kWarpSize + thread);
      rivals.boxes[thread] = Kind::read(problem, index);
      rivals.labels[thread] = label_of(problem, index);
    }
    __syncthreads();
    unsigned threats = 0;
    for (int i = 0; i < lesser(mine - job * kWarpSize, kWarpSize); ++i) {
      threats |= unsigned{own.is_dropped_by(rivals, i)} << i;
    }
    if (mine < count) state.threats[(image * kWords + job) * state.chunk + mine] = threats;
    return;
  }

  const bool dropped =
      own.is_dropped_by_kept(state, image, (job - words) * kTile, kept, slices * kTile, rivals);
  const unsigned bits = __ballot_sync(kAllLanes, dropped);
  if (lane_index() == 0 && bits != 0) atomicOr(&progress.dropped[mine / kWarpSize], bits);
}

struct Verdicts {
  unsigned kept[kWords], open[kWords];
};

// A box is dropped once one of its threats is kept, and kept once all of them are dropped. Every
// round decides at least the first open box, and real scenes take a handful of rounds.
template <typename Kind, typename T = typename Kind::T>
__global__ void __launch_bounds__(kChunk, 1)
    settle(Nms problem, State<Kind> state, int begin, int count) {
  auto& verdicts = shared_memory<Verdicts>();
  const int mine = block_thread(), word = warp_index();
  const int64_t image = blockIdx.x, first = image * problem.boxes_per_image;
  Progress& progress = state.progress[image];
  const int kept_before = progress.kept;
  if (kept_before == state.most_kept) return;

  bool open = mine < count && state.order.keys[first + begin + mine] != kRemoved<T> &&
              !(progress.dropped[word] >> lane_index() & 1);
  const auto threats = [&](int i) {
    return state.threats[(image * kWords + i) * state.chunk + mine];
  };
  unsigned pending = 0;  // The words with a threat that is still open.
  if (open) {
#pragma unroll 8
    for (int i = 0; i <= word; ++i) pending |= unsigned{threats(i) != 0} << i;
  }
  bool kept = false;
  while (true) {
    if (open && pending == 0) kept = true, open = false;
    const unsigned kept_bits = __ballot_sync(kAllLanes, kept);
    const unsigned open_bits = __ballot_sync(kAllLanes, open);
    if (lane_index() == 0) verdicts.kept[word] = kept_bits, verdicts.open[word] = open_bits;
    if (!__syncthreads_or(open)) break;
    for (unsigned rest = pending; open && rest != 0;) {
      const int i = pop_lowest(rest);
      const unsigned bits = threats(i);
      if (bits & verdicts.kept[i]) open = false;
      if (!(bits & verdicts.open[i])) pending &= ~(1u << i);
    }
    __syncthreads();
  }

  int64_t place = kept_before + __popc(verdicts.kept[word] & ((1u << lane_index()) - 1));
  for (int i = 0; i < word; ++i) place += __popc(verdicts.kept[i]);
  if (kept && place < state.most_kept) {
    const int index = state.order.indices[first + begin + mine];
    Candidate<Kind>(problem, image, first + index).keep(problem, state, image, place, index);
  }
  if (lane_index() == 0) progress.dropped[word] = 0;
  if (mine == static_cast<int>(blockDim.x) - 1) {
    progress.kept = lesser<int64_t>(place + kept, state.most_kept);
    problem.counts.set(image, progress.kept);
  }
}

// Of the boxes from `begin` on, it sets the index of each that a kept one drops to -1.
template <typename Kind, typename T = typename Kind::T>
__global__ void __launch_bounds__(kCompareThreads, 2)
    thin(Nms problem, State<Kind> state, int begin) {
  const int count = problem.boxes_per_image - begin;
  Digits<unsigned> block{blockIdx.x};
  const int part = kCompareThreads * block.next(ceil_div(count, kCompareThreads));
  const int64_t image = block.rest, first = image * problem.boxes_per_image;
  const int kept = state.progress[image].kept;
  if (kept == state.most_kept || state.order.keys[first + begin + part] == kRemoved<T>) return;
  int* indices = state.order.indices + first + begin + part;
  const bool exists = block_thread() < count - part;
  const Candidate<Kind> own(problem, image, first + (exists ? indices[block_thread()] : 0));
  if (own.is_dropped_by_kept(state, image, 0, kept, kTile, shared_memory<Rivals<Kind>>()) && exists)
    indices[block_thread()] = -1;
}

template <typename Kind>
struct Finishing {
  Rivals<Kind> rivals;
  LeastOfWarps<int> least;
};

// A block takes what `thin` has left of an image, and keeps one box at a time.
template <typename Kind, typename T = typename Kind::T>
__global__ void __launch_bounds__(kFinishThreads, 1)
    finish(Nms problem, State<Kind> state, int begin) {
  auto& shared = shared_memory<Finishing<Kind>>();
  const int64_t image = blockIdx.x, first = image * problem.boxes_per_image;
  const int64_t end = first + problem.boxes_per_image;
  const int thinned_by = state.progress[image].kept, thread = block_thread();
  int kept = thinned_by, round = 0;
  // Its key is 0 unless all are dropped.
  const auto first_left = [&](bool dropped) {
    return least_of_block<int>({dropped, thread}, shared.least, round++);
  };
  for (int64_t part = first + begin;
       part < end && kept < state.most_kept && state.order.keys[part] != kRemoved<T>;
       part += kFinishThreads) {
    const bool exists = part + thread < end && state.order.keys[part + thread] != kRemoved<T>;
    const int index = exists ? state.order.indices[part + thread] : -1;
    if (first_left(index < 0).key != 0) continue;
    const Candidate<Kind> own(problem, image, first + greater(index, 0));
    bool dropped = own.is_dropped_by_kept(state, image, thinned_by, kept, kTile, shared.rivals);
    for (dropped |= index < 0; kept < state.most_kept; ++kept) {
      const Ranked<int> next = first_left(dropped);
      if (next.key != 0) break;
      if (next.index == thread) {
        own.keep(problem, state, image, kept, index);
        shared.rivals.boxes[0] = own.box, shared.rivals.labels[0] = own.label;
      }
      __syncthreads();
      dropped = dropped || next.index == thread || own.is_dropped_by(shared.rivals, 0);
    }
  }
  if (thread == 0) problem.counts.set(image, kept);
}

// Whether the limit has probably been reached, and the launches that `finish` saves would take
// longer than one block takes to reach it.
bool finishes_from(int begin, int boxes, int most_kept) {
  return most_kept <= kChunk && begin >= 4 * most_kept &&
         boxes - begin > greater(16 * most_kept, kChunk);
}

template <typename Kind, typename T = typename Kind::T>
void run(const Nms& problem, Stream stream) {
  const int64_t images = problem.images, result_bytes = problem.indices.bytes;
  const int most_kept = lesser(problem.limit, problem.boxes_per_image);
  fill_bytes(problem.indices.data, 0xff, images * problem.limit * result_bytes, stream);
  if (images == 0 || most_kept == 0)
    return fill_bytes(problem.counts.data, 0, images * result_bytes, stream);

  Arena arena(problem.workspace);
  const int chunk = lesser(problem.boxes_per_image, kChunk);
  const State<Kind> state{sort_boxes<T>(problem, arena, stream),
                          arena.take<Progress>(images),
                          arena.take<Kind>(images * most_kept),
                          arena.take<uint64_t>(images * most_kept),
                          arena.take<unsigned>(images * kWords * chunk),
                          most_kept,
                          chunk};
  fill_bytes(state.progress, 0, images * sizeof(Progress), stream);
  for (int begin = 0, count; begin < problem.boxes_per_image; begin += count) {
    if (finishes_from(begin, problem.boxes_per_image, most_kept)) {
      const int64_t blocks = images * ceil_div(problem.boxes_per_image - begin, kCompareThreads);
      launch(thin<Kind>, {blocks, kCompareThreads, sizeof(Rivals<Kind>)}, stream, problem, state,
             begin);
      return launch(finish<Kind>, {images, kFinishThreads, sizeof(Finishing<Kind>)}, stream,
                    problem, state, begin);
    }
    count = lesser(problem.boxes_per_image - begin, kChunk);
    const int words = ceil_div(count, kWarpSize);
    const int slices = lesser<int64_t>(ceil_div(lesser(begin, most_kept), kTile), kMostSlices);
    const int64_t blocks = images * (words + slices) * ceil_div(count, kCompareThreads);
    launch(compare<Kind>, {blocks, kCompareThreads, sizeof(Rivals<Kind>)}, stream, problem, state,
           begin, count, slices);
    launch(settle<Kind>, {images, words * kWarpSize, sizeof(Verdicts)}, stream, problem, state,
           begin, count);
  }
}

}  // namespace nms_cuda

void suppress_by_table(const Nms& problem, Stream stream) {
  using namespace nms_cuda;
  (problem.in_double ? run<TableEntry<double>> : run<TableEntry<float>>)(problem, stream);
}

template <>
void run_cuda(const Nms& problem, Stream stream) {
  using namespace nms_cuda;
  if (problem.form == BoxForm::kVolumetric)
    (problem.in_double ? run<VolumetricBox<double>> : run<VolumetricBox<float>>)(problem, stream);
  else if (problem.form == BoxForm::kRotated)
    (problem.in_double ? run<TurnedBox<double>> : run<TurnedBox<float>>)(problem, stream);
  else
    (problem.in_double ? run<UprightBox<double>> : run<UprightBox<float>>)(problem, stream);
}

}  // namespace xla_ops
