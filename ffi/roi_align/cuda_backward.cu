// A block owns a tile of one gradient map and a run of channels, and keeps their sums in registers:
// a warp for each row, with lanes along channels. It visits the boxes that reach the tile in order
// and writes once, which is repeatable and needs neither atomics nor cleared memory.
//
// Where the tiles are too few to fill a card, the fast form shares each tile's boxes among several
// blocks, which add their sums with atomics.
#include "roi_align/problem.h"
#include "roi_align/taps.cuh"
#include "runtime/layout.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace roi_align_cuda_backward {

constexpr int kSide = 8, kWarps = kSide, kThreads = kWarps * kWarpSize;
// A warp weighs this many rows and as many columns of one box's bins at once.
constexpr int kBins = kWarpSize / 2;
constexpr int kBlocksToFillCard = 1024, kFewestBoxesToShare = 32;

// The tiles that a box may reach.
struct alignas(16) Reach {
  int top, bottom, left, right;
};

// The boxes of one image on one map lie in [~inverted_first, end). Both grow from zero bytes.
struct BoxRange {
  unsigned inverted_first, end;
};

template <typename T>
struct Plan {
  Reach* reaches;
  int64_t* sheets;   // For each box, image * map_count + map, or -1.
  BoxRange* ranges;  // For each sheet.
  int tiles_per_image, shares;
  T* sums[kMaxMaps];  // Where blocks that share a tile add.
};

XLA_OPS_HOST_DEVICE int tiles_along(int extent) {
  return static_cast<int>(ceil_div(extent, kSide));
}

XLA_OPS_HOST_DEVICE int tiles_of(const FeatureMap& map) {
  return tiles_along(map.height) * tiles_along(map.width);
}

template <typename T>
__device__ void tiles_reached(const AxisSamples<T>& axis, int bins, int& first, int& last) {
  // Positions are monotonic in the bin and in the sample, so these two are the extremes.
  const T a = axis.position(0, 0), b = axis.position(bins - 1, axis.grid - 1);
  first = axis.sample_at(lesser(a, b)).low / kSide;
  last = (axis.sample_at(greater(a, b)).low + 1) / kSide;
}

template <typename T>
__global__ void locate_boxes(const __grid_constant__ RoiProblem problem, Plan<T> plan) {
  const int64_t index = grid_thread();
  if (index >= problem.boxes()) return;
  const Box<T> box = read_box<T>(problem, index);
  plan.sheets[index] = -1;
  if (box.kind != BoxKind::kOnMap) return;
  const AxisSamples<T> rows = row_samples(problem, box), columns = column_samples(problem, box);
  if (rows.grid <= 0 || columns.grid <= 0) return;
  Reach reach;
  tiles_reached(rows, problem.pooled_height, reach.top, reach.bottom);
  tiles_reached(columns, problem.pooled_width, reach.left, reach.right);
  const int64_t sheet = box.image * problem.map_count + box.map;
  plan.reaches[index] = reach;
  plan.sheets[index] = sheet;
  atomicMax(&plan.ranges[sheet].inverted_first, ~static_cast<unsigned>(index));
  atomicMax(&plan.ranges[sheet].end, static_cast<unsigned>(index + 1));
}

template <typename T>
struct Shared {
  unsigned found[kWarps];
  int boxes[kThreads];
  // For each of kWarps boxes, kBins rows of bins and then kBins columns: their weight on each of
  // the tile's rows or columns, and a bit for each that has any.
  alignas(16) T weights[kWarps][2 * kBins][kSide];
  unsigned weighted[kWarps];
  T turned[kWarps][kWarpSize][kSide + 1];
};

struct Tile {
  int64_t image;
  int map, row, column;  // Counted in tiles.
};

// Lists in order those of the kThreads boxes from `first` that reach the tile.
template <typename T>
__device__ int list_boxes(Shared<T>& shared, const Plan<T>& plan, Tile tile, int64_t sheet,
                          int64_t first, int64_t end) {
  const int64_t index = first + block_thread();
  bool reaches = index < end && plan.sheets[index] == sheet;
  if (reaches) {
    const Reach reach = plan.reaches[index];
    reaches = reach.top <= tile.row && tile.row <= reach.bottom && reach.left <= tile.column &&
              tile.column <= reach.right;
  }
  const unsigned found = __ballot_sync(kAllLanes, reaches);
  if (lane_index() == 0) shared.found[warp_index()] = found;
  __syncthreads();
  int count = 0, place = __popc(found & ((1u << lane_index()) - 1));
  for (int warp = 0; warp < kWarps; ++warp) {
    if (warp == warp_index()) place += count;
    count += __popc(shared.found[warp]);
  }
  if (reaches) shared.boxes[place] = static_cast<int>(index);
  __syncthreads();
  return count;
}

// One warp fills its entry of `weights`, for the bins from (top, left).
template <typename T>
__device__ void weigh_box(Shared<T>& shared, const RoiProblem& problem, Tile tile, int index,
                          int top, int left) {
  const Box<T> box = read_box<T>(problem, index);
  const bool is_row = lane_index() < kBins;
  const AxisSamples<T> axis = is_row ? row_samples(problem, box) : column_samples(problem, box);
  const int bin = (is_row ? top : left) + lane_index() % kBins;
  const int origin = kSide * (is_row ? tile.row : tile.column);
  T(&weights)[kSide] = shared.weights[warp_index()][lane_index()];
  for (T& weight : weights) weight = 0;
  bool any = false;
  if (bin < (is_row ? problem.pooled_height : problem.pooled_width)) {
    const T from = static_cast<T>(origin);
    const SampleRange range = axis.grid <= 4 ? SampleRange{0, axis.grid}
                                             : axis.samples_between(bin, from - 1, from + kSide);
    visit_taps(axis, bin, range, [&](int pixel, T weight) {
      if (pixel < origin || pixel - origin >= kSide) return;
      weights[pixel - origin] += weight;
      any = true;
    });
  }
  const unsigned weighted = __ballot_sync(kAllLanes, any);
  if (lane_index() == 0) shared.weighted[warp_index()] = weighted;
}

// Adds entry `slot` of `weights` to this warp's row. `grad` is at its first bin and our channels.
template <typename S, int kWidth, typename T>
__device__ void add_box(T (&sums)[kSide][kWidth], const Shared<T>& shared, int slot, const S* grad,
                        const RoiProblem& problem) {
  const unsigned weighted = shared.weighted[slot];
  for (unsigned rows = weighted % (1u << kBins); rows != 0;) {
    const int row = pop_lowest(rows);
    const T row_weight = shared.weights[slot][row][warp_index()];
    if (row_weight == 0) continue;
    for (unsigned columns = weighted >> kBins; columns != 0;) {
      const int column = pop_lowest(columns);
      const Pack<S, kWidth> pack =
          load_pack<kWidth>(grad + int64_t{row * problem.pooled_width + column} * problem.channels);
      T terms[kWidth];
#pragma unroll
      for (int i = 0; i < kWidth; ++i) terms[i] = row_weight * static_cast<T>(pack.at[i]);
#pragma unroll
      for (int x = 0; x < kSide; ++x) {
        const T weight = shared.weights[slot][kBins + column][x];
        if (weight == 0) continue;  // Or an infinite gradient would leak as NaN.
#pragma unroll
        for (int i = 0; i < kWidth; ++i) sums[x][i] += weight * terms[i];
      }
    }
  }
}

template <typename S, int kWidth, typename T>
__device__ void write_row(const T (&sums)[kSide][kWidth], Shared<T>& shared,
                          const RoiProblem& problem, const Plan<T>& plan, Tile tile,
                          int first_channel) {
  const FeatureMap& map = problem.maps[tile.map];
  const int y = tile.row * kSide + warp_index(), left = tile.column * kSide;
  if (y >= map.height) return;
  const int width = lesser(map.width - left, kSide);
  const int64_t pixel = int64_t{y} * map.width + left;
  S* gradient = static_cast<S*>(map.data);
  auto& turned = shared.turned[warp_index()];
  if (problem.channels_last) {
    const int channels = problem.channels - first_channel, own = lane_index() * kWidth;
#pragma unroll
    for (int x = 0; x < kSide; ++x) {
      if (x >= width) break;
      const int64_t at = (tile.image * map.pixels() + pixel + x) * problem.channels + first_channel;
      if (plan.shares == 1) {
        if (own < channels) store_pack(gradient + at + own, sums[x]);
        continue;
      }
      // Lanes trade channels, so that each atomic touches the fewest sectors.
#pragma unroll
      for (int i = 0; i < kWidth; ++i) turned[lane_index()][i] = sums[x][i];
      __syncwarp();
      for (int c = lane_index(); c < lesser(channels, kWarpSize * kWidth); c += kWarpSize)
        atomicAdd(plan.sums[tile.map] + at + c, turned[c / kWidth][c % kWidth]);
      __syncwarp();
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
#pragma unroll
    for (int x = 0; x < kSide; ++x) turned[lane_index()][x] = sums[x][i];
    __syncwarp();
    const int x = lane_index() % kSide;
    for (int lane = lane_index() / kSide; lane < kWarpSize; lane += kWarpSize / kSide) {
      const int channel = first_channel + lane * kWidth + i;
      if (x >= width || channel >= problem.channels) break;
      const int64_t at = (tile.image * problem.channels + channel) * map.pixels() + pixel + x;
      if (plan.shares == 1)
        gradient[at] = S(turned[lane][x]);
      else
        atomicAdd(plan.sums[tile.map] + at, turned[lane][x]);
    }
    __syncwarp();
  }
}

// `problem.pooled` has channels last, whatever the maps have.
template <typename S, int kWidth>
__global__ void __launch_bounds__(kThreads, 2)
    roi_align_backward(const __grid_constant__ RoiProblem problem,
                       const __grid_constant__ Plan<Compute<S>> plan) {
  using T = Compute<S>;
  auto& shared = shared_memory<Shared<T>>();
  Digits<unsigned> block{blockIdx.x};
  const int share = block.next(plan.shares);
  int place = block.next(plan.tiles_per_image), map = 0;
  const int first_channel =
      kWarpSize * kWidth * block.next(ceil_div(problem.channels, kWarpSize * kWidth));
  while (place >= tiles_of(problem.maps[map])) place -= tiles_of(problem.maps[map++]);
  const int across = tiles_along(problem.maps[map].width);
  const Tile tile{block.rest, map, place / across, place % across};

  const int64_t sheet = tile.image * problem.map_count + map;
  const BoxRange range = plan.ranges[sheet];
  const int64_t begin = lesser(~range.inverted_first, range.end);
  const int64_t each = ceil_div(range.end - begin, plan.shares);
  const int64_t end = lesser<int64_t>(begin + (share + 1) * each, range.end);

  const int channel = first_channel + lane_index() * kWidth;
  T sums[kSide][kWidth] = {};
  for (int64_t first = begin + share * each; first < end; first += kThreads) {
    const int count = list_boxes(shared, plan, tile, sheet, first, end);
    for (int done = 0; done < count; done += kWarps) {
      const int slots = lesser(count - done, kWarps);
      for (int top = 0; top < problem.pooled_height; top += kBins) {
        for (int left = 0; left < problem.pooled_width; left += kBins) {
          if (warp_index() < slots) {
            weigh_box(shared, problem, tile, shared.boxes[done + warp_index()], top, left);
          }
          __syncthreads();
          const int64_t corner =
              int64_t{top * problem.pooled_width + left} * problem.channels + channel;
          for (int slot = 0; slot < slots && channel < problem.channels; ++slot) {
            const int64_t at = shared.boxes[done + slot] * problem.pooled_per_box() + corner;
            add_box(sums, shared, slot, static_cast<const S*>(problem.pooled) + at, problem);
          }
          __syncthreads();
        }
      }
    }
  }
  write_row<S>(sums, shared, problem, plan, tile, first_channel);
}

template <typename S, int kWidth>
void launch_backward(const RoiProblem& problem, Arena& arena, Stream stream) {
  using T = Compute<S>;
  const int64_t sheets = problem.all_images() * problem.map_count;
  Plan<T> plan{arena.take<Reach>(problem.boxes()), arena.take<int64_t>(problem.boxes()),
               arena.take<BoxRange>(sheets)};
  fill_bytes(plan.ranges, 0, sheets * sizeof(BoxRange), stream);
  launch(locate_boxes<T>, thread_each(problem.boxes()), stream, problem, plan);

  int64_t tiles = 0;
  for (int i = 0; i < problem.map_count; ++i) tiles += tiles_of(problem.maps[i]);
  const int64_t blocks =
      problem.all_images() * tiles * ceil_div(problem.channels, kWarpSize * kWidth);
  const int64_t shares = lesser(kBlocksToFillCard / blocks,
                                problem.boxes() / problem.all_images() / kFewestBoxesToShare);
  plan.tiles_per_image = static_cast<int>(tiles);
  plan.shares = problem.deterministic ? 1 : static_cast<int>(greater<int64_t>(shares, 1));

  ScatterTarget targets[kMaxMaps];
  Scatter<T> scatters[kMaxMaps];
  const int shared_maps = plan.shares > 1 ? problem.map_count : 0;
  for (int i = 0; i < shared_maps; ++i) {
    const FeatureMap& map = problem.maps[i];
    targets[i] = {problem.dtype, map.data, problem.all_images() * problem.channels * map.pixels()};
    scatters[i] = begin_scatter<T>(targets[i], arena, stream);
    plan.sums[i] = scatters[i].sums;
  }
  launch(roi_align_backward<S, kWidth>, {blocks * plan.shares, kThreads, sizeof(Shared<T>)}, stream,
         problem, plan);
  for (int i = 0; i < shared_maps; ++i) finish_scatter(targets[i], scatters[i], stream);
}

}  // namespace roi_align_cuda_backward

template <>
void run_cuda(const RoiAlignBackward& given, Stream stream) {
  using namespace roi_align_cuda_backward;
  if (given.all_images() == 0 || given.channels == 0) return;
  RoiProblem problem = given;
  Arena arena(problem.workspace);
  with_float_type(problem.dtype, [&]<typename S>() {
    if (!problem.channels_last) {
      problem.pooled = with_channels_last(problem.dtype, problem.pooled, problem.boxes(),
                                          problem.channels, problem.bins(), arena, stream);
    }
    constexpr int kWidth = 16 / sizeof(Compute<S>), kBytes = kWidth * sizeof(S);
    bool packed = problem.channels % kWidth == 0 && is_aligned(problem.pooled, kBytes);
    for (int i = 0; i < problem.map_count; ++i) packed &= is_aligned(problem.maps[i].data, kBytes);
    if (packed)
      launch_backward<S, kWidth>(problem, arena, stream);
    else
      launch_backward<S, 1>(problem, arena, stream);
  });
}

}  // namespace xla_ops
