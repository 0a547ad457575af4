// The tiles of tiles.cuh with a warp for each row, and lanes along channels.
#include "roi_align/few_channels.cuh"
#include "roi_align/tiles.cuh"
#include "runtime/layout.cuh"

namespace xla_ops {
namespace roi_align_cuda_backward {

using namespace roi_tiles;

// A warp weighs this many rows and as many columns of one box's bins at once.
constexpr int kBins = kWarpSize / 2;

// What the bins of one box give the tile.
template <typename T>
struct Weights {
  // For kBins rows of bins and then kBins columns: their weight on each of the tile's rows or
  // columns, and a bit for each that has any.
  Pack<T, kSide / 2> of[2 * kBins][2];
  unsigned weighted;
  SampleRange reaching[2];  // All the rows and columns of bins that may reach the tile.
};

template <typename T>
struct Shared {
  BoxList list;
  Weights<T> weights[kWarps];
  T turned[kWarps][kWarpSize][kSide + 1];
};

// By one warp, for the bins from (down, across) among those that reach the tile.
template <typename T>
__device__ void weigh_box(Weights<T>& to, const RoiProblem& problem, const Tile& tile, int index,
                          int down, int across) {
  const Box<T> box = read_box<T>(problem, index);
  const bool is_row = lane_index() < kBins;
  const AxisSamples<T> axis = is_row ? row_samples(problem, box) : column_samples(problem, box);
  const int bins = is_row ? problem.pooled_height : problem.pooled_width;
  const int origin = is_row ? tile.top : tile.left;
  const SampleRange reaching =
      bins <= kBins ? SampleRange{0, bins} : bins_reaching(axis, bins, origin, kSide);
  const int bin = reaching.begin + (is_row ? down : across) + lane_index() % kBins;
  T weights[kSide] = {};
  const bool any = bin < reaching.end && weigh_pixels(weights, axis, bin, origin);
#pragma unroll
  for (int i = 0; i < kSide; ++i)
    to.of[lane_index()][2 * i / kSide].at[i % (kSide / 2)] = weights[i];
  const unsigned weighted = __ballot_sync(kAllLanes, any);
  if (lane_index() == 0) to.weighted = weighted;
  if (lane_index() % kBins == 0) to.reaching[!is_row] = reaching;
}

// To this warp's row. `grad` is at the first bin that was weighed, and at our channels if any.
template <typename S, int kWidth, typename T>
__device__ void add_box(T (&sums)[kSide][kWidth], const Weights<T>& weights, const S* grad,
                        bool has_channels, const RoiProblem& problem) {
  const auto row_weight = [&](int row) {
    return weights.of[row][2 * warp_index() / kSide].at[warp_index() % (kSide / 2)];
  };
  const unsigned all_rows =
      __ballot_sync(kAllLanes, lane_index() < kBins && row_weight(lane_index()) != 0);
  constexpr int kAtOnce = 2;  // The columns whose bins are on their way together.
  for (unsigned columns = all_rows ? weights.weighted >> kBins : 0; columns != 0;) {
    const int first = __ffs(columns) - 1;
    const unsigned some = columns >> first;
    columns &= ~0u << (first + kAtOnce);
    T lines[kAtOnce][kWidth] = {};
    for (unsigned rows = all_rows; rows != 0;) {
      const int row = pop_lowest(rows);
      const S* bin = grad + int64_t{row * problem.pooled_width + first} * problem.channels;
      Pack<S, kWidth> packs[kAtOnce];
#pragma unroll
      for (int j = 0; j < kAtOnce; ++j, bin += problem.channels)
        packs[j] = load_pack_if<kWidth>(has_channels && some >> j & 1, bin);
      const T weight = row_weight(row);
#pragma unroll
      for (int i = 0; i < kAtOnce * kWidth; ++i)
        lines[i / kWidth][i % kWidth] += weight * static_cast<T>(packs[i / kWidth].at[i % kWidth]);
    }
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      if ((some >> j & 1) == 0) continue;
      T of_column[kSide];
#pragma unroll
      for (int x = 0; x < kSide; ++x)
        of_column[x] = weights.of[kBins + first + j][2 * x / kSide].at[x % (kSide / 2)];
      add_weighted(sums, of_column, lines[j]);
    }
  }
}

template <typename S, int kWidth, typename T>
__device__ void write_row(const T (&sums)[kSide][kWidth], Shared<T>& shared,
                          const RoiProblem& problem, const Plan& plan, const Tile& tile) {
  const FeatureMap& map = problem.maps[tile.map];
  const int y = tile.top + warp_index();
  if (y >= map.height) return;
  const int width = lesser(map.width - tile.left, kSide);
  const int channels = problem.channels - tile.first_channel;
  const int64_t pixel = int64_t{y} * map.width + tile.left;
  auto& turned = shared.turned[warp_index()];
  if (problem.channels_last) {
    const int own = lane_index() * kWidth;
    int64_t at = (tile.image * map.pixels() + pixel) * problem.channels + tile.first_channel;
#pragma unroll
    for (int x = 0; x < kSide; ++x, at += problem.channels) {
      if (x >= width) break;
      if (plan.shares == 1) {
        if (own < channels) store_pack(static_cast<S*>(map.data) + at + own, sums[x]);
        continue;
      }
      // Lanes trade channels, so that each atomic touches the fewest sectors.
#pragma unroll
      for (int i = 0; i < kWidth; ++i) turned[lane_index()][i] = sums[x][i];
      __syncwarp();
#pragma unroll 1
      for (int c = lane_index(); c < lesser(channels, kWarpSize * kWidth); c += kWarpSize)
        plan.put<S>(map, at + c, turned[c / kWidth][c % kWidth]);
      __syncwarp();
    }
    return;
  }
  constexpr int kDown = kWarpSize / kSide;
  const int x = lane_index() % kSide, first = lane_index() / kSide;
  const int64_t plane = map.pixels();
  const int64_t origin =
      (tile.image * problem.channels + tile.first_channel + first * kWidth) * plane + pixel + x;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
#pragma unroll
    for (int j = 0; j < kSide; ++j) turned[lane_index()][j] = sums[j][i];
    __syncwarp();
    const int lanes = x < width ? lesser(channels / kWidth, kWarpSize) : 0;
    int64_t at = origin + i * plane;
#pragma unroll 2
    for (int lane = first; lane < lanes; lane += kDown, at += kDown * kWidth * plane)
      plan.put<S>(map, at, turned[lane][x]);
    __syncwarp();
  }
}

// `problem.pooled` has channels last, whatever the maps have.
template <typename S, int kWidth>
__global__ void __launch_bounds__(kThreads, tuned_for_hopper(sizeof(S) == 8 ? 2 : 3))
    roi_align_backward(const __grid_constant__ RoiProblem problem,
                       const __grid_constant__ Plan plan) {
  using T = Compute<S>;
  auto& shared = shared_memory<Shared<T>>();
  const Tile tile(problem, plan);
  const int channel = tile.first_channel + lane_index() * kWidth;
  T sums[kSide][kWidth] = {};
  const bool is_written = tile.for_each_list(problem, plan, shared.list, [&](int count) {
    for (int done = 0; done < count; done += kWarps) {
      const int slots = lesser(count - done, kWarps), *boxes = shared.list.boxes + done;
      int rows = 1, columns = 1;  // The most bins that reach the tile, once they are known.
      for (int down = 0; down < rows; down += kBins) {
        for (int across = 0; across < columns; across += kBins) {
          if (const int slot = warp_index(); slot < slots)
            weigh_box(shared.weights[slot], problem, tile, boxes[slot], down, across);
          __syncthreads();
#pragma unroll 1
          for (int slot = 0; slot < slots; ++slot) {
            const Weights<T>& weights = shared.weights[slot];
            const auto [high, wide] = weights.reaching;
            rows = greater(rows, high.end - high.begin);
            columns = greater(columns, wide.end - wide.begin);
            const int64_t bin =
                int64_t{high.begin + down} * problem.pooled_width + wide.begin + across;
            const S* grad = static_cast<const S*>(problem.pooled) +
                            boxes[slot] * problem.pooled_per_box() + bin * problem.channels;
            add_box(sums, weights, grad + channel, channel < problem.channels, problem);
          }
          __syncthreads();
        }
      }
    }
  });
  if (is_written) write_row<S>(sums, shared, problem, plan, tile);
}

template <typename S, int kWidth>
void launch_backward(const RoiProblem& problem, Arena& arena, Stream stream) {
  using T = Compute<S>;
  launch_tiles<T>(roi_align_backward<S, kWidth>, sizeof(Shared<T>), problem,
                  Plan(problem, kWarpSize * kWidth), arena, stream);
}

}  // namespace roi_align_cuda_backward

template <>
void run_cuda(const RoiAlignBackward& given, Stream stream) {
  using namespace roi_align_cuda_backward;
  if (given.all_images() == 0 || given.channels == 0) return;
  if (given.channels < kFewChannels && !given.deterministic && try_spreading_by_bin(given, stream))
    return;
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
